#include "daemon/io/io.h"

#include "daemon/io/log.h"

#include <errno.h>
#include <string.h>

void io_init(io_t *io, io_choice_t choice)
{
    io_use_plain(io);
    if (choice == IO_PLAIN || io_use_uring(io))
        return;
    io->fallback_reason = strerror(errno);
    if (choice == IO_URING)
        log_fatal("io_uring is not available: %s. Leave out --io to use ordinary calls.", io->fallback_reason);
    log_note("io_uring is not available (%s): falling back to ordinary calls", io->fallback_reason);
}

void io_submit(io_op_t *op, io_request_t request)
{
    op->request = request;
    op->pending = true;
    op->cancelled = false;
    op->io->backend->submit(op);
}

void io_cancel(io_op_t *op)
{
    if (op->pending && !op->cancelled) {
        op->cancelled = true;
        op->io->backend->cancel(op);
    }
}

void io_complete(io_op_t *op, int result)
{
    op->pending = false;
    op->done(op->owner, result);
}

void io_wait(io_t *io, uint64_t timeout_ns)
{
    io->backend->wait(io, timeout_ns);
}
