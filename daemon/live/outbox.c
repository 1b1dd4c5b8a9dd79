#include "daemon/live/outbox.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES ((size_t)256 << 10)

struct page {
    page_t *next;
    size_t size, filled, sent;
    char bytes[];
};

static void drop_first(outbox_t *outbox)
{
    page_t *const page = outbox->first;
    outbox->first = page->next;
    outbox->last = outbox->first ? outbox->last : NULL;
    if (!outbox->all->spare && page->size == PAGE_BYTES)
        outbox->all->spare = page;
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
    outbox->all->queued -= bytes;
    outbox_send(outbox);
}

void outbox_init(outbox_t *outbox, outboxes_t *all, int fd)
{
    *outbox = (outbox_t){.all = all, .fd = fd, .op = {.io = all->io, .done = sent, .owner = outbox}};
}

void outbox_free(outbox_t *outbox)
{
    outbox->all->queued -= outbox->queued;
    while (outbox->first)
        drop_first(outbox);
}

char *outbox_reserve(outbox_t *outbox, size_t most)
{
    if (!outbox->last || outbox->last->size - outbox->last->filled < most) {
        const size_t size = max_u64(most, PAGE_BYTES);
        page_t *page = size == PAGE_BYTES ? outbox->all->spare : NULL;
        if (page)
            outbox->all->spare = NULL;
        else
            page = xcalloc(1, sizeof *page + size);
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
    outbox->all->queued += bytes;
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
