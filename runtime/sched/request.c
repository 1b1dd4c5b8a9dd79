/* Making a request, and what a handler can do about one. The master's side is in core.c. */
#include "runtime/sched/idle.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/timers.h"
#include "runtime/sched/vp.h"

#include <errno.h>

#define KNOWN_FLAGS_OF_REQUEST (TT_REQUEST_SUSPENDS | TT_REQUEST_DEPTH_FIRST)

static bool has_work_waiting(const core_t *core)
{
    return ready_count(core) > 0 || has_timers(core);
}

/* With no core idle, the work behind another core's long unit has only tt_balance(), which runs between units. */
static bool others_may_need_help(void)
{
    for (unsigned i = 0; i < tt_runtime.core_count; i++) {
        if (has_work_waiting(&tt_runtime.cores[i]))
            return idle_core_count() == 0;
    }
    return false;
}

/* A VP that polls through calls that never have to wait would hold its core for ever. */
ALWAYS_INLINE bool renew_fast_calls(core_t *core)
{
    const bool core_is_wanted = has_work_waiting(core) || core->filled > 1 || has_assigners() || others_may_need_help();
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

/* A handler that says to wait need not run again in the master, if the VP takes its guards there with it. But no other
 * slot's unit may come in between, and the responder events must enclose a handler. */
ALWAYS_INLINE bool can_keep_verdict(const core_t *core)
{
    return tt_runtime.slot_count == 1 && (!tt_wanted(TT_APP_RESPONDER_START) || core->may_skip);
}

ALWAYS_INLINE void publish_woken(core_t *core, bool depth_first, bool alone)
{
    if (UNLIKELY(depth_first || has_assigners())) {
        tt_ready_publish(core, (outcome_t){NULL, depth_first});
    } else {
        if (!alone)
            spin_acquire(&core->ready.lock);
        push_woken(core, &core->ready.line);
        ready_unlock(core);
    }
    if (!alone)
        share_work();
}

ALWAYS_INLINE int try_in_place(tt_vp_t *vp, bool alone)
{
    const guards_t guards = guards_take(vp->request.object, vp->request.other, alone);
    const int result = vp_handle(vp);
    if (vp->state != VP_WAITING) {
        guards_release(guards);
        if (vp->core->woken)
            publish_woken(vp->core, vp->type->flags & TT_REQUEST_DEPTH_FIRST, alone);
        return result;
    }
    if (LIKELY(can_keep_verdict(vp->core))) {
        vp->core->held = guards;
    } else {
        guards_release(guards);
        vp->state = VP_ACTIVE;
    }
    return suspend(vp);
}

static __attribute__((noinline)) int try_alone(tt_vp_t *vp)
{
    return try_in_place(vp, true);
}

static __attribute__((noinline)) int try_with_guards(tt_vp_t *vp)
{
    return try_in_place(vp, false);
}

int tt_request(tt_request_type_t *type, void *object, void *other, void *data, const void *site)
{
    tt_vp_t *const vp = tt_current;
    if (UNLIKELY(!vp))
        return EPERM;
    vp_set_request(vp, type, object, other, data, site);
    if (type->flags & ~(uint64_t)TT_REQUEST_DEPTH_FIRST)
        return type->flags & ~(uint64_t)KNOWN_FLAGS_OF_REQUEST ? EINVAL : suspend(vp);
    if (!spend_fast_call(vp->core))
        return suspend(vp);
    return tt_runtime.alone ? try_alone(vp) : try_with_guards(vp);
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

static __attribute__((noinline)) const tt_request_t *finish_waking(tt_vp_t *vp, const tt_vp_t *waker)
{
    if (vp->timer.core)
        tt_timer_cancel(vp);
    RECORD_ON(waker->core, TT_UNBLOCK, vp->id, vp->unit, 0, NULL, waker->id);
    return &vp->request;
}

const tt_request_t *tt_wake(const tt_request_t *request, tt_queue_t *queue, int result)
{
    tt_vp_t *const vp = queue_pop(queue);
    if (!vp)
        return NULL;
    vp->result = result;
    ready_later(request->vp->core, vp);
    return UNLIKELY(vp->timer.core || tt_wanted(TT_UNBLOCK)) ? finish_waking(vp, request->vp) : &vp->request;
}

void tt_depend(const tt_request_t *request, uint64_t vp_id)
{
    const tt_vp_t *const vp = request->vp;
    if (vp_id != vp->id)
        RECORD(TT_DEPEND, vp->id, vp->unit, request_name(vp->type), NULL, vp_id);
}

int tt_depend_wanted(void)
{
    return tt_wanted(TT_DEPEND);
}
