#include <errno.h>
#include <ticktrail/thread.h>

static int handle_wait(const tt_request_t *request)
{
    tt_barrier_t *const barrier = request->object;
    if (barrier->count_ == 0)
        return EINVAL;
    if (barrier->waiters_.length + 1 < barrier->count_)
        return tt_wait(request, &barrier->waiters_);
    while (barrier->waiters_.length > 0)
        tt_wake(request, &barrier->waiters_, 0);
    return TT_BARRIER_SERIAL_THREAD;
}

int(tt_barrier_wait)(tt_barrier_t *barrier)
{
    static tt_request_type_t type = {.name = "thread.barrier_wait", .handler = handle_wait};
    return tt_request(&type, barrier, NULL, NULL, TT_CALLER);
}

int tt_barrier_init(tt_barrier_t *barrier, const tt_barrierattr_t *attr, unsigned count)
{
    (void)attr;
    if (count == 0)
        return EINVAL;
    *barrier = (tt_barrier_t){.count_ = count};
    return 0;
}

int tt_barrier_destroy(tt_barrier_t *barrier)
{
    return barrier->waiters_.length > 0 ? EBUSY : 0;
}

int tt_barrierattr_init(tt_barrierattr_t *attr)
{
    *attr = (tt_barrierattr_t){{0}};
    return 0;
}

int tt_barrierattr_destroy(tt_barrierattr_t *attr)
{
    (void)attr;
    return 0;
}
