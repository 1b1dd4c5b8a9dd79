/* Making a request, and what a handler can do about one. The master's side is in core.c. */
#include "runtime/sched/idle.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/timers.h"
#include "runtime/sched/vp.h"

#include <errno.h>

/* A VP that polls through calls that never have to wait would hold its core for ever. */
static __attribute__((cold, noinline)) bool renew_fast_calls(core_t *core)
{
    const bool core_is_wanted = ready_count(core) > 0 || has_timers(core) || core->filled > 1 || has_assigners();
    core->fast_calls_left = core_is_wanted ? 0 : tt_runtime.fast_calls;
    return !core_is_wanted;
}

ALWAYS_INLINE bool spend_fast_call(core_t *core)
{
    if (LIKELY(core->fast_calls_left > 0)) {
        core->fast_calls_left--;
        return true;
    }
    return tt_runtime.fast_calls > 0 && renew_fast_calls(core);
}

uint64_t tt_fast_path(int may_yield)
{
    const tt_vp_t *const vp = tt_current;
    if (UNLIKELY(!vp))
        return 0;
    return (may_yield ? spend_fast_call(vp->core) : tt_runtime.fast_calls > 0) ? vp->id : 0;
}

/* Apart from tt_request(), so that only a call that does suspend has to save every register. */
static __attribute__((noinline)) int suspend(tt_vp_t *vp)
{
    vp_end_unit(vp, false);
    vp_begin_unit(vp);
    return vp->result;
}

static __attribute__((noinline)) int try_in_place(tt_vp_t *vp)
{
    core_t *const core = vp->core;
    const guards_t guards = guards_take(vp->request.object, vp->request.other);
    const int result = vp->type->handler(&vp->request);
    guards_release(guards);
    if (vp->state == VP_WAITING) {
        vp->state = VP_ACTIVE;
        return suspend(vp);
    }
    if (core->woken) {
        ready_publish(core, vp->type->flags & TT_REQUEST_DEPTH_FIRST);
        share_work();
    }
    return result;
}

int tt_request(tt_request_type_t *type, void *object, void *other, void *data, const void *site)
{
    tt_vp_t *const vp = tt_current;
    if (UNLIKELY(!vp))
        return EPERM;
    vp_set_request(vp, type, object, other, data, site);
    return type->flags & TT_REQUEST_SUSPENDS || !spend_fast_call(vp->core) ? suspend(vp) : try_in_place(vp);
}

int tt_wait_until(const tt_request_t *request, tt_queue_t *queue, uint64_t deadline_ns)
{
    tt_vp_t *const vp = request->vp;
    if (vp->state == VP_ACTIVE) {
        vp->state = VP_WAITING;
        vp->wait_queue = queue;
        vp->deadline = deadline_ns;
    }
    return 0;
}

int tt_wait(const tt_request_t *request, tt_queue_t *queue)
{
    return tt_wait_until(request, queue, NEVER);
}

const tt_request_t *tt_wake(const tt_request_t *request, tt_queue_t *queue, int result)
{
    tt_vp_t *const vp = queue_pop(queue);
    if (!vp)
        return NULL;
    if (UNLIKELY(vp->timer.core))
        tt_timer_cancel(vp);
    vp->result = result;
    RECORD_EFFECT(TT_UNBLOCK, vp->id, vp->unit, 0, NULL, request->vp->id);
    ready_later(request->vp->core, vp);
    return &vp->request;
}

void tt_depend(const tt_request_t *request, uint64_t vp_id)
{
    const tt_vp_t *const vp = request->vp;
    if (vp_id != vp->id)
        RECORD_EFFECT(TT_DEPEND, vp->id, vp->unit, request_name(vp->type), NULL, vp_id);
}

int tt_depend_wanted(void)
{
    return tt_wanted(TT_DEPEND);
}
