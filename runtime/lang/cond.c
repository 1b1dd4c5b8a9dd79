/* Condition variables. A woken VP locks the mutex again by itself, so any wait for it shows as thread.mutex_lock. */
#include "runtime/lang/deadline.h"
#include "runtime/lang/mutex.h"

#include <errno.h>

_Static_assert(CLOCK_REALTIME == 0, "TT_COND_INITIALIZER gives the default clock");

typedef struct {
    uint64_t deadline;
    unsigned relocks;
} wait_t;

static int handle_wait(const tt_request_t *request)
{
    tt_cond_t *const cond = request->object;
    wait_t *const wait = request->data;
    if (!tt_mutex_give_up(request, request->other, &wait->relocks))
        return EPERM;
    return tt_wait_until(request, &cond->waiters_, wait->deadline);
}

static int wait_on(tt_request_type_t *type, tt_cond_t *cond, tt_mutex_t *mutex, uint64_t deadline, const void *site)
{
    wait_t wait = {deadline, 0};
    tt_mutex_end_hold(mutex);
    const int result = tt_request(type, cond, mutex, &wait, site);
    if (result != EPERM)
        tt_mutex_take_back(mutex, wait.relocks, site);
    return result;
}

int(tt_cond_wait)(tt_cond_t *cond, tt_mutex_t *mutex)
{
    static tt_request_type_t type = {.name = "thread.cond_wait", .handler = handle_wait, .flags = TT_REQUEST_SUSPENDS};
    return wait_on(&type, cond, mutex, NO_DEADLINE, TT_CALLER);
}

int(tt_cond_timedwait)(tt_cond_t *cond, tt_mutex_t *mutex, const struct timespec *time)
{
    static tt_request_type_t type = {
        .name = "thread.cond_timedwait", .handler = handle_wait, .flags = TT_REQUEST_SUSPENDS};
    uint64_t deadline = 0;
    return tt_deadline_at(cond->clock_, time, &deadline) ? wait_on(&type, cond, mutex, deadline, TT_CALLER) : EINVAL;
}

static int handle_signal(const tt_request_t *request)
{
    tt_cond_t *const cond = request->object;
    tt_wake(request, &cond->waiters_, 0);
    return 0;
}

int(tt_cond_signal)(tt_cond_t *cond)
{
    static tt_request_type_t type = {.name = "thread.cond_signal", .handler = handle_signal};
    return tt_request(&type, cond, NULL, NULL, TT_CALLER);
}

static int handle_broadcast(const tt_request_t *request)
{
    tt_cond_t *const cond = request->object;
    while (cond->waiters_.length > 0)
        tt_wake(request, &cond->waiters_, 0);
    return 0;
}

int(tt_cond_broadcast)(tt_cond_t *cond)
{
    static tt_request_type_t type = {.name = "thread.cond_broadcast", .handler = handle_broadcast};
    return tt_request(&type, cond, NULL, NULL, TT_CALLER);
}

int tt_cond_init(tt_cond_t *cond, const tt_condattr_t *attr)
{
    *cond = (tt_cond_t){.clock_ = attr ? attr->clock_ : CLOCK_REALTIME};
    return 0;
}

int tt_cond_destroy(tt_cond_t *cond)
{
    return cond->waiters_.length > 0 ? EBUSY : 0;
}

int tt_condattr_init(tt_condattr_t *attr)
{
    *attr = (tt_condattr_t){.clock_ = CLOCK_REALTIME};
    return 0;
}

int tt_condattr_destroy(tt_condattr_t *attr)
{
    (void)attr;
    return 0;
}

int tt_condattr_setclock(tt_condattr_t *attr, clockid_t clock)
{
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
        return EINVAL;
    attr->clock_ = clock;
    return 0;
}

int tt_condattr_getclock(const tt_condattr_t *attr, clockid_t *clock)
{
    *clock = attr->clock_;
    return 0;
}
