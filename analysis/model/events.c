/* What each type of event does to its thread and its VP. */
#include "analysis/model/state.h"

void events_finish_thread(run_state_t *run, thread_t *thread)
{
    if (thread->doubted)
        units_abandon(run, thread, NULL);
    units_cut_off(run, thread, NULL, true);
    if (thread->doubted || (thread->phase == PHASE_BETWEEN && !thread->looping))
        thread_enter(run, thread, PHASE_UNKNOWN);
    thread_advance(run, thread, NULL, 0);
    spans_abandon(run->model, &thread->spans);
}

void events_take_loss(run_state_t *run, const event_t *event)
{
    count_idle_ready(run);
    run->ready = 0;
    run->losses++;
    if (event->has & HAS_CORE)
        *VECTOR_AT(&run->loss_position, event->core) = run->position;
    else
        run->loss_anywhere = run->position;
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));) {
        thread_t *const thread = entry->value;
        if (event->has & HAS_CORE && thread->lane.core != event->core)
            continue;
        thread->doubted = true;
        thread->assigner_start.has = 0;
        if (thread->phase != PHASE_WORK)
            thread_enter(run, thread, PHASE_UNKNOWN);
    }
}

/* After a loss, a unit is still the thread's only if the next event says so. */
static void resolve_doubt(run_state_t *run, thread_t *thread, const event_t *event)
{
    thread->doubted = false;
    const bool in_unit = event->type == TT_WORK_END || (event->type >= TT_BEGIN && event->type <= TT_VALUE);
    if (thread->vp && in_unit && event->vp == thread->vp->id && event->has & HAS_UNIT &&
        event->unit == thread->vp->unit->unit.number)
        return;
    units_abandon(run, thread, NULL);
}

static phase_t resting_phase(const thread_t *thread)
{
    return thread->vp ? PHASE_WORK : PHASE_BETWEEN;
}

/* One of the eight events of the master. They show that the time since the last unit was the loop's. */
static void on_master(run_state_t *run, thread_t *thread, const event_t *event, phase_t phase)
{
    if (thread->phase == PHASE_BETWEEN)
        thread_enter(run, thread, PHASE_LOOP);
    thread_advance(run, thread, event, 0);
    thread->looping = true;
    if (event->type <= TT_APP_RESPONDER_END)
        thread->ended_vp = 0;
    else
        unit_settle_last(run, thread);
    /* A search that fails does not end idleness. */
    if (thread->phase != PHASE_IDLE || event->type <= TT_APP_RESPONDER_END)
        thread_enter(run, thread, phase == PHASE_LOOP && thread->vp ? PHASE_WORK : phase);
}

static void on_loop(run_state_t *run, thread_t *thread, const event_t *event, phase_t phase)
{
    /* Where the master is recorded, a stretch with neither it nor a unit in it was the loop's. */
    if (thread->phase == PHASE_BETWEEN && !thread->ended_vp && run_saw(run, TT_ASSIGNER_START))
        thread_enter(run, thread, PHASE_LOOP);
    thread_advance(run, thread, event, 0);
    unit_settle_last(run, thread);
    thread->looping = event->type != TT_TIMESTAMP_END;
    thread_enter(run, thread, phase);
}

static void become_ready(run_state_t *run, vp_t *vp, const event_t *event)
{
    vp->losses_when_suspended = vp->blocked_at == NOT_MEASURED ? run->losses : vp->losses_when_suspended;
    path_wake(run, vp, event->arg);
    vp->ready_at = run->model->now;
    vp_set_ready(run, vp, !vp->thread);
}

/* The VP will not run for now, so there is no need to wait for a handler that this scheduler never records. */
static void on_suspension(run_state_t *run, thread_t *thread, vp_t *vp)
{
    vp_set_ready(run, vp, false);
    if (thread->ended_vp == vp->id && !run_saw(run, TT_APP_RESPONDER_END))
        unit_settle_last(run, thread);
}

static void on_block(run_state_t *run, thread_t *thread, vp_t *vp)
{

    /* Its waker can have been quicker. */
    if (vp->unblocked_at != NOT_MEASURED)
        return;
    vp->blocked_at = run->model->now;
    vp->losses_when_suspended = run->losses;
    vp->ready_at = NOT_MEASURED;
    if (!vp->thread)
        path_wait(run, vp, LINK_SCHEDULER);
    on_suspension(run, thread, vp);
}

static void on_exit_of(run_state_t *run, thread_t *thread, vp_t *vp)
{
    const bool is_thread = run->threads_are_vps && thread->ended_vp == vp->id && !thread->vp &&
                           strcmp(input_name(run->model->input, thread->ended_request), "pthread.exit") == 0;
    vp->exited = true;
    /* The process is exiting while this VP runs elsewhere. */
    if (vp->thread && vp->thread != thread)
        units_cut_off(run, vp->thread, vp->unit->outer, false);
    vp_end_wait(run, vp);
    vp_forget_waits(vp);
    if (!vp->unit)
        VECTOR_PUSH(&run->leaving, vp->id);
    on_suspension(run, thread, vp);
    if (is_thread) {
        events_finish_thread(run, thread);
        thread_remove(run, thread);
    }
}

static void on_vp_event(run_state_t *run, thread_t *thread, const event_t *event)
{
    if (!event->vp)
        return;

    vp_t *const vp = vp_get(run, event->vp);
    if (event->type == TT_VP_CREATE) {
        vp->created = true;
        vp->past.last_site = vp->past.last_site ? vp->past.last_site : event->site;
        become_ready(run, vp, event);
    } else if (event->type == TT_UNBLOCK) {
        vp->unblocked_at = run->model->now;
        become_ready(run, vp, event);
    } else if (event->type == TT_DEPEND) {
        path_depend(run, vp, event->arg);
    } else if (event->type == TT_BLOCK) {
        on_block(run, thread, vp);
    } else {
        on_exit_of(run, thread, vp);
    }
}

static void on_thread_event(run_state_t *run, thread_t *thread, const event_t *event)
{
    switch (event->type) {
    case TT_WORK_START:
        unit_start(run, thread, event);
        break;
    case TT_WORK_END:
        unit_end(run, thread, event);
        break;
    case TT_TIMESTAMP_START:
    case TT_IDLE_END:
        on_loop(run, thread, event, resting_phase(thread));
        break;
    case TT_TIMESTAMP_END:
        on_loop(run, thread, event, thread->vp ? PHASE_WORK : PHASE_UNKNOWN);
        break;
    case TT_IDLE_START:
        on_loop(run, thread, event, PHASE_IDLE);
        break;
    case TT_HW_RESPONDER_INVOCATION_START:
    case TT_ASSIGNER_INVOCATION_START:
    case TT_NEXT_ASSIGNER_START:
        on_master(run, thread, event, PHASE_LOOP);
        break;
    case TT_APP_RESPONDER_INVOCATION_START:
        on_master(run, thread, event, PHASE_GUARD);
        unit_handling(run, thread, event, POINT_REQUEST_READ);
        break;
    case TT_APP_RESPONDER_START:
        on_master(run, thread, event, PHASE_HANDLER);
        unit_handling(run, thread, event, POINT_HANDLER_START);
        break;
    case TT_APP_RESPONDER_END:
        on_master(run, thread, event, PHASE_LOOP);
        unit_handling(run, thread, event, POINT_HANDLER_END);
        break;
    case TT_ASSIGNER_START:
        on_master(run, thread, event, PHASE_ASSIGNER);
        point_set(&thread->assigner_start, run->model, event);
        thread->search_stall_ns = thread->stall_ns;
        break;
    case TT_ASSIGNER_END:
        on_master(run, thread, event, PHASE_LOOP);
        unit_assigned(run, thread, event);
        break;
    case TT_VP_CREATE:
    case TT_VP_EXIT:
    case TT_BLOCK:
    case TT_UNBLOCK:
    case TT_DEPEND:
        on_vp_event(run, thread, event);
        break;
    case TT_STEAL:
        run->model->totals.steals += is_within(run->model);
        break;
    case TT_BEGIN:
        span_begin(run, thread, event);
        break;
    case TT_END:
        span_end(run, thread, event);
        break;
    case TT_STALL:
        thread_advance(run, thread, event, 0);
        break;
    default:
        break;
    }
}

static bool is_scheduling(tt_event_type_t type)
{
    return type <= TT_ASSIGNER_END || type == TT_IDLE_START || type == TT_IDLE_END;
}

void events_take(run_state_t *run, const event_t *event)
{
    const model_t *const model = run->model;
    thread_t *const thread = thread_of(run, event);
    thread->lane.schedules |= is_scheduling(event->type);
    if (thread->doubted)
        resolve_doubt(run, thread, event);
    if (model->cpu_counter >= 0 && event->has & HAS_COUNTER(model->cpu_counter) && event->type >= TT_STEAL)
        thread_advance(run, thread, event, 0);
    on_thread_event(run, thread, event);
}
