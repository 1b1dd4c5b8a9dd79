/* A core runs one unit of the VP in each slot. Its master then answers their requests, and fills the slots again. */
#include "runtime/sched/core.h"

#include "runtime/sched/events.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/timers.h"

_Thread_local tt_vp_t *tt_current;

ALWAYS_INLINE void run_unit(core_t *core, tt_vp_t *vp)
{
    vp->core = core;
    core->fast_calls_left = tt_runtime.fast_calls;
    tt_current = vp;
    context_leave(&core->context, &vp->context, false);
    context_arrive(&core->context, NULL);
    tt_current = NULL;
    RECORD_REQUEST(TT_HW_RESPONDER_INVOCATION_START, vp, 0);
}

/* Once the guards are free, another core may wake a waiting VP or release a kept one. So everything about the VP is
 * done and recorded before then. */
ALWAYS_INLINE void respond(core_t *core, tt_vp_t *vp)
{
    RECORD_REQUEST(TT_APP_RESPONDER_INVOCATION_START, vp, 0);
    const guards_t guards = guards_take(vp->request.object, vp->request.other);
    RECORD_REQUEST(TT_APP_RESPONDER_START, vp, 0);
    if (vp->state == VP_ENDING) {
        RECORD(TT_VP_EXIT, vp->id, vp->unit - 1, 0, NULL, 0);
        context_discard(&vp->context);
    }
    const bool depth_first = vp->type->flags & TT_REQUEST_DEPTH_FIRST;
    vp->result = vp->type->handler(&vp->request);
    const vp_state_t state = vp->state;
    if (state == VP_WAITING)
        RECORD_REQUEST(TT_BLOCK, vp, (uintptr_t)vp->request.object);
    RECORD_REQUEST(TT_APP_RESPONDER_END, vp, 0);

    if (state == VP_ACTIVE) {
        ready_again_later(core, vp, depth_first);
    } else if (state == VP_WAITING) {
        if (vp->wait_queue)
            queue_push(vp->wait_queue, vp);
        if (vp->deadline != NEVER)
            tt_timer_add(core, vp);
    } else if (state == VP_ENDING) {
        pool_give(core, vp);
    }
    guards_release(guards);
    if (core->woken)
        ready_publish(core, depth_first);
}

/* A VP in a slot cannot be stolen. So later slots take only what idle cores would not, and never steal. */
ALWAYS_INLINE tt_vp_t *find_work(core_t *core, unsigned slot)
{
    tt_vp_t *vp = NULL;
    if (UNLIKELY(has_assigners()))
        vp = tt_assigners_ask(core, slot);
    else if (slot == 0 || ready_count(core) > idle_core_count())
        vp = ready_take(core);
    return vp || slot > 0 ? vp : tt_steal(core);
}

/* `found` is a VP that the core came upon while idle, or NULL. */
ALWAYS_INLINE void fill_slots(core_t *core, tt_vp_t *found)
{
    unsigned slot = 0;
    do {
        RECORD_CORE(slot == 0 ? TT_ASSIGNER_INVOCATION_START : TT_NEXT_ASSIGNER_START, 0);
        RECORD_CORE(TT_ASSIGNER_START, 0);
        tt_vp_t *const vp = slot == 0 && found ? found : find_work(core, slot);
        RECORD(TT_ASSIGNER_END, vp ? vp->id : 0, vp ? vp->unit : TT_NO_UNIT, 0, NULL, slot);
        if (!vp)
            break;
        core->slots[slot++] = vp;
    } while (UNLIKELY(slot < tt_runtime.slot_count));
    core->filled = slot;
}

ALWAYS_INLINE void begin_pass(core_t *core)
{
    const unsigned passes = passes_of(core) + 1;
    atomic_store_explicit(&core->ready.passes, passes, memory_order_relaxed);
    timers_poll(core, core);
    if (UNLIKELY(passes % FAIRNESS_PERIOD == 0) && !tt_runtime.alone)
        tt_balance(core);
}

/* The units to come may be long. */
ALWAYS_INLINE void share_the_rest(const core_t *core)
{
    if (tt_runtime.alone)
        return;
    if (ready_count(core) > 0)
        share_work();
    else if (UNLIKELY(has_timers(core)))
        tt_share_timers(core);
}

void tt_core_loop(core_t *core)
{
    context_adopt_thread(&core->context);
    RECORD_CORE(TT_TIMESTAMP_START, 0);
    for (tt_vp_t *found = NULL;;) {
        begin_pass(core);
        fill_slots(core, found);
        found = NULL;
        if (UNLIKELY(core->filled == 0)) {
            found = tt_idle(core);
            if (!found)
                break;
            continue;
        }
        share_the_rest(core);
        for (unsigned slot = 0; slot < core->filled; slot++)
            run_unit(core, core->slots[slot]);
        for (unsigned slot = 0; slot < core->filled; slot++)
            respond(core, core->slots[slot]);
    }
    RECORD_CORE(TT_TIMESTAMP_END, 0);
}
