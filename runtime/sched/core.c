/* A core runs one unit of the VP in each slot. Its master then answers their requests, and fills the slots again. */
#include "runtime/sched/core.h"

#include "runtime/sched/idle.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/timers.h"
#include "runtime/sched/vp.h"

_Thread_local tt_vp_t *tt_current;

WEAK exceptions_t *__cxa_get_globals(void);

enum { RESPONDER_EVENTS = 4, ASSIGNER_EVENTS = 3 }; /* in a pass with one slot */

ALWAYS_INLINE void run_unit(core_t *core, tt_vp_t *vp)
{
    vp->core = core;
    core->fast_calls_left = tt_runtime.fast_calls;
    tt_current = vp;
    context_switch(&core->context, &vp->context);
    tt_current = NULL;
}

ALWAYS_INLINE void make_wait(core_t *core, tt_vp_t *vp)
{
    if (vp->wait_queue)
        queue_push(vp->wait_queue, vp);
    if (UNLIKELY(vp->deadline != NEVER))
        tt_timer_add(core, vp);
}

/* Once the guards are free, another core may wake a waiting VP or release a kept one; with no guards, once its timer is
 * set. So nothing here reads the VP after that. `in_full` is a constant: whether the responder events may be wanted. */
ALWAYS_INLINE outcome_t respond(core_t *core, tt_vp_t *vp, bool in_full, bool alone)
{
    tt_request_type_t *const type = vp->type;
    if (in_full)
        RECORD_REQUEST(TT_APP_RESPONDER_INVOCATION_START, vp, 0);
    const bool is_answered = vp->state == VP_WAITING;
    const guards_t guards =
        is_answered && !alone ? core->held : guards_take(vp->request.object, vp->request.other, alone);
    if (in_full)
        RECORD_REQUEST(TT_APP_RESPONDER_START, vp, 0);
    if (vp->state == VP_ENDING) {
        RECORD_ON(core, TT_VP_EXIT, vp->id, vp->unit - 1, 0, NULL, 0);
        context_discard(&vp->context);
    }
    if (!is_answered)
        vp->result = vp_handle(vp);
    const vp_state_t state = vp->state;
    if (state == VP_WAITING)
        RECORD_REQUEST(TT_BLOCK, vp, (uintptr_t)vp->request.object);
    if (in_full)
        RECORD_REQUEST(TT_APP_RESPONDER_END, vp, 0);
    if (state == VP_WAITING)
        make_wait(core, vp);
    else if (state == VP_ENDING)
        pool_give(core, vp);
    guards_release(guards);
    return (outcome_t){state == VP_ACTIVE ? vp : NULL, type->flags & TT_REQUEST_DEPTH_FIRST};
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

static void answer_in_full(core_t *core, tt_vp_t *vp)
{
    tt_ready_publish(core, respond(core, vp, true, tt_runtime.alone));
}

static __attribute__((noinline)) void run_slots(core_t *core)
{
    for (unsigned slot = 0; slot < core->filled; slot++) {
        context_leave(&core->context, &core->slots[slot]->context, false);
        run_unit(core, core->slots[slot]);
        context_arrive(&core->context, NULL);
        RECORD_REQUEST(TT_HW_RESPONDER_INVOCATION_START, core->slots[slot], 0);
    }
    for (unsigned slot = 0; slot < core->filled; slot++)
        answer_in_full(core, core->slots[slot]);
}

/* Finishes a pass of the usual kind: with no timers, assigners or turn for fairness, and a VP in the core's own
 * queues. For any other it returns NULL, and leaves the choice to fill_slots(). */
ALWAYS_INLINE tt_vp_t *assign_as_usual(core_t *core, outcome_t outcome, bool yields, bool alone)
{
    const unsigned passes = passes_of(core) + 1;
    if (UNLIKELY(passes % FAIRNESS_PERIOD == 0) || UNLIKELY(has_timers(core)) || UNLIKELY(has_assigners())) {
        tt_ready_publish(core, outcome);
        return NULL;
    }
    atomic_store_explicit(&core->ready.passes, passes, memory_order_relaxed);
    tt_vp_t *const vp = yields ? ready_rotate(core, outcome.again, alone) : ready_exchange(core, outcome, alone);
    if (!alone && ready_count(core) > 0)
        share_work();
    return vp;
}

ALWAYS_INLINE bool only_yields(const tt_vp_t *vp)
{
    return !vp->type->handler && vp->type->flags == TT_REQUEST_SUSPENDS && vp->state == VP_ACTIVE;
}

/* run_slots() for one slot, but it goes on for as long as the passes are usual and need no responder events. Those
 * that would only be dropped are counted instead. */
ALWAYS_INLINE void run_one_slot(core_t *core, bool alone)
{
    for (tt_vp_t *vp = core->slots[0]; LIKELY(vp);) {
        run_unit(core, vp);
        const bool in_full = tt_wanted(TT_HW_RESPONDER_INVOCATION_START);
        if (UNLIKELY(in_full) && !core->skipped) {
            RECORD_REQUEST(TT_HW_RESPONDER_INVOCATION_START, vp, 0);
            answer_in_full(core, vp);
            return;
        }
        if (only_yields(vp)) {
            vp->result = 0;
            vp = assign_as_usual(core, (outcome_t){vp, false}, true, alone);
        } else {
            vp = assign_as_usual(core, respond(core, vp, false, alone), false, alone);
        }
        if (UNLIKELY(in_full))
            core->skipped += vp ? RESPONDER_EVENTS + ASSIGNER_EVENTS : RESPONDER_EVENTS;
    }
    if (UNLIKELY(core->skipped))
        tt_end_skipping_(core->skipped);
    core->skipped = 0;
    core->may_skip = false;
}

static __attribute__((noinline)) void run_one_slot_alone(core_t *core)
{
    run_one_slot(core, true);
}

static __attribute__((noinline)) void run_one_slot_with_locks(core_t *core)
{
    run_one_slot(core, false);
}

void tt_core_loop(core_t *core)
{
    context_adopt_thread(&core->context);
    core->float_mode = arch_float_mode();
    core->exceptions = __cxa_get_globals ? __cxa_get_globals() : NULL;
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
        if (!runs_one_slot())
            run_slots(core);
        else if (tt_runtime.alone)
            run_one_slot_alone(core);
        else
            run_one_slot_with_locks(core);
    }
    RECORD_CORE(TT_TIMESTAMP_END, 0);
}
