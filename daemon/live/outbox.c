#include "daemon/live/outbox.h"

#include "daemon/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES ((size_t)256 << 10)

struct page {
    page_t *next;
    size_t size, filled, sent;
    char bytes[];
};

static uint64_t total_queued;
static page_t *spare; /* saves a steady stream from allocating */

static void drop_first(outbox_t *outbox)
{
    page_t *const page = outbox->first;
    outbox->first = page->next;
    outbox->last = outbox->first ? outbox->last : NULL;
    if (!spare && page->size == PAGE_BYTES)
        spare = page;
    else
        free(page);
}

static void sent(void *owner, int result)
{
    outbox_t *const outbox = owner;
    if (result < 0 && result != -EINTR && result != -EAGAIN) {
        outbox->broken = true;
        return;
    }
    const size_t bytes = result > 0 ? (size_t)result : 0;
    outbox->first->sent += bytes;
    outbox->queued -= bytes;
    total_queued -= bytes;
    outbox_send(outbox);
}

void outbox_init(outbox_t *outbox, int fd)
{
    *outbox = (outbox_t){.fd = fd, .op = {.done = sent, .owner = outbox}};
}

void outbox_free(outbox_t *outbox)
{
    total_queued -= outbox->queued;
    while (outbox->first)
        drop_first(outbox);
}

char *outbox_reserve(outbox_t *outbox, size_t most)
{
    if (!outbox->last || outbox->last->size - outbox->last->filled < most) {
        const size_t size = most > PAGE_BYTES ? most : PAGE_BYTES;
        page_t *const page = spare && size == PAGE_BYTES ? spare : allocate(sizeof *page + size);
        spare = page == spare ? NULL : spare;
        *page = (page_t){.size = size};
        *(outbox->last ? &outbox->last->next : &outbox->first) = page;
        outbox->last = page;
    }
    return outbox->last->bytes + outbox->last->filled;
}

void outbox_filled(outbox_t *outbox, const char *end)
{
    const size_t bytes = (size_t)(end - outbox->last->bytes) - outbox->last->filled;
    outbox->last->filled += bytes;
    outbox->queued += bytes;
    total_queued += bytes;
}

void outbox_put_line(outbox_t *outbox, const char *text)
{
    outbox_filled(outbox, stpcpy(stpcpy(outbox_reserve(outbox, strlen(text) + 2), text), "\n"));
}

void outbox_send(outbox_t *outbox)
{
    if (outbox->op.pending || outbox->broken)
        return;
    while (outbox->first && outbox->first->sent == outbox->first->filled)
        drop_first(outbox);
    const page_t *const page = outbox->first;
    if (page)
        io_submit(&outbox->op, (io_request_t){.kind = IO_SEND,
                                              .fd = outbox->fd,
                                              .data = page->bytes + page->sent,
                                              .length = (uint32_t)(page->filled - page->sent)});
}

uint64_t outbox_total_queued(void)
{
    return total_queued;
}
