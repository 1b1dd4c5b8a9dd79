#include "base/alloc.h"
#include "daemon/io/io.h"
#include "daemon/io/log.h"
#include "shm/clock.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define SUBMISSIONS 256
#define COMPLETIONS 8192

static bool is_passing(int error)
{
    return error == -EINTR || error == -EAGAIN || error == -EBUSY || error == -ETIME;
}

static struct io_uring_sqe *next_entry(struct io_uring *ring)
{
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(ring))) {
        const int result = io_uring_submit(ring);
        if (result < 0 && !is_passing(result))
            log_fatal("io_uring failed: %s", strerror(-result));
    }
    return entry;
}

static void submit(io_op_t *op)
{
    const io_request_t *const request = &op->request;
    struct io_uring_sqe *const entry = next_entry(op->io->ring);
    switch (request->kind) {
    case IO_READABLE:
        io_uring_prep_poll_add(entry, request->fd, POLLIN);
        break;
    case IO_ACCEPT:
        io_uring_prep_accept(entry, request->fd, NULL, NULL, SOCK_CLOEXEC);
        break;
    case IO_SEND:
        io_uring_prep_send(entry, request->fd, request->data, request->length, MSG_NOSIGNAL);
        break;
    case IO_WRITE:
        io_uring_prep_write(entry, request->fd, request->data, request->length, request->offset);
        entry->rw_flags = request->write_flags;
        break;
    }
    io_uring_sqe_set_data(entry, op);
}

static void cancel(io_op_t *op)
{
    struct io_uring_sqe *const entry = next_entry(op->io->ring);
    io_uring_prep_cancel(entry, op, 0);
    io_uring_sqe_set_data(entry, NULL);
}

static void wait_for_completions(io_t *io, uint64_t timeout_ns)
{
    struct io_uring *const ring = io->ring;
    struct __kernel_timespec timeout = {(int64_t)(timeout_ns / TT_NS_PER_S), (long long)(timeout_ns % TT_NS_PER_S)};
    struct io_uring_cqe *completion = NULL;
    const int waited = io_uring_submit_and_wait_timeout(ring, &completion, 1, &timeout, NULL);
    if (waited < 0 && !is_passing(waited))
        log_fatal("io_uring failed: %s", strerror(-waited));
    for (int turn = 0; turn < COMPLETIONS && io_uring_peek_cqe(ring, &completion) == 0; turn++) {
        io_op_t *const op = io_uring_cqe_get_data(completion);
        const int result = completion->res;
        io_uring_cqe_seen(ring, completion);
        if (op)
            io_complete(op, result);
    }
    /* The next step of a write should not have to wait for a round of encoding. */
    if (io_uring_sq_ready(ring))
        io_uring_submit(ring);
}

bool io_use_uring(io_t *io)
{
    static const io_backend_t backend = {"io_uring", submit, cancel, wait_for_completions};
    struct io_uring_params params = {.flags = IORING_SETUP_CQSIZE, .cq_entries = COMPLETIONS};
    struct io_uring *const ring = xcalloc(1, sizeof *ring);
    int error = -io_uring_queue_init_params(SUBMISSIONS, ring, &params);
    /* Linux 5.12: timed waits, no lost completions, and workers that share our limits and credentials. */
    const uint32_t needed = IORING_FEAT_EXT_ARG | IORING_FEAT_NODROP | IORING_FEAT_NATIVE_WORKERS;
    if (!error && (params.features & needed) != needed) {
        io_uring_queue_exit(ring);
        error = ENOSYS;
    }
    if (error)
        free(ring);
    else
        *io = (io_t){.backend = &backend, .ring = ring};
    errno = error;
    return !error;
}
