#include "base/alloc.h"
#include "daemon/io/io.h"
#include "shm/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>

static void submit(io_op_t *op)
{
    op->next = op->io->queued;
    op->io->queued = op;
}

static void cancel(io_op_t *op)
{
    (void)op; /* the next wait sees its flag */
}

static int perform(const io_request_t *request, short ready)
{
    ssize_t result = ready;
    if (request->kind == IO_ACCEPT)
        result = accept4(request->fd, NULL, NULL, SOCK_CLOEXEC);
    else if (request->kind == IO_SEND)
        result = send(request->fd, request->data, request->length, MSG_NOSIGNAL | MSG_DONTWAIT);
    else if (request->kind == IO_WRITE)
        result = pwritev2(request->fd, &(struct iovec){(void *)request->data, request->length}, 1,
                          (off_t)request->offset, request->write_flags);
    return result < 0 ? -errno : (int)result;
}

static void wait_for_completions(io_t *io, uint64_t timeout_ns)
{
    io_op_t *op = io->queued;
    io->queued = NULL;
    size_t count = 0;
    for (const io_op_t *counted = op; counted; counted = counted->next)
        count++;
    struct pollfd *const polls = xcalloc(count, sizeof *polls);
    struct pollfd *entry = polls;
    for (const io_op_t *polled = op; polled; polled = polled->next) {
        const io_kind_t kind = polled->request.kind;
        *entry++ = (struct pollfd){polled->request.fd, kind == IO_SEND || kind == IO_WRITE ? POLLOUT : POLLIN, 0};
        timeout_ns = polled->cancelled ? 0 : timeout_ns;
    }
    ppoll(polls, count, &(struct timespec){(time_t)(timeout_ns / TT_NS_PER_S), (long)(timeout_ns % TT_NS_PER_S)}, NULL);
    for (entry = polls; op; entry++) {
        io_op_t *const next = op->next;
        const int result = op->cancelled    ? -ECANCELED
                           : entry->revents ? perform(&op->request, entry->revents)
                                            : -EAGAIN;
        if (result == -EAGAIN)
            submit(op);
        else
            io_complete(op, result);
        op = next;
    }
    free(polls);
}

void io_use_plain(io_t *io)
{
    static const io_backend_t backend = {"plain", submit, cancel, wait_for_completions};
    io->backend = &backend;
}
