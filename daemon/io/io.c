#include "daemon/io/io.h"

#include "daemon/log.h"
#include "daemon/options.h"

#include <errno.h>
#include <string.h>

static const io_backend_t *backend;
static const char *fallback_reason;

void io_init(void)
{
    backend = options.io == IO_PLAIN ? io_plain_backend() : io_uring_backend();
    if (backend)
        return;
    fallback_reason = strerrordesc_np(errno);
    if (options.io == IO_URING)
        log_fatal("io_uring is not available: %s. Leave out --io to use ordinary calls.", fallback_reason);
    log_note("io_uring is not available (%s): falling back to ordinary calls", fallback_reason);
    backend = io_plain_backend();
}

const char *io_backend_name(void)
{
    return backend->name;
}

const char *io_fallback_reason(void)
{
    return fallback_reason;
}

void io_submit(io_op_t *op, io_request_t request)
{
    op->request = request;
    op->pending = true;
    op->cancelled = false;
    backend->submit(op);
}

void io_cancel(io_op_t *op)
{
    if (op->pending && !op->cancelled) {
        op->cancelled = true;
        backend->cancel(op);
    }
}

void io_complete(io_op_t *op, int result)
{
    op->pending = false;
    op->done(op->owner, result);
}

void io_wait(uint64_t timeout_ns)
{
    backend->wait(timeout_ns);
}
