/* The interpreter of a scheduler's events: what each type does to its thread and its VP. */
#include "analysis/model/state.h"

/* A scheduler names its requests as it likes. */
role_t scheduler_role(const char *name)
{
    if (strstr(name, "sleep"))
        return ROLE_SLEEP;
    if (strstr(name, "cond"))
        return ROLE_CONDITION;
    if (strstr(name, "join"))
        return ROLE_JOIN;
    const bool is_lock =
        strstr(name, "lock") || strstr(name, "mutex") || strstr(name, "critical") || strstr(name, "atomic");
    return is_lock && !strstr(name, "block") && !strstr(name, "clock") ? ROLE_LOCK : ROLE_OTHER;
}

void scheduler_finish_thread(run_state_t *run, thread_t *thread)
{
    if (!thread->doubted)
        mpi_catch_up(run);
    if (thread->is_rank)
        mpi_stop_being_rank(run, thread);
    mpi_abandon_call(run, thread);
    if (thread->doubted)
        units_abandon(run, thread, NULL);
    units_cut_off(run, thread, NULL, true);
    if (thread->doubted || (thread->phase == PHASE_BETWEEN && !thread->looping))
        thread_enter(run, thread, PHASE_UNKNOWN);
    thread_advance(run, thread, NULL, 0);
    spans_abandon(run->model, &thread->owner);
    os_detach(run->model, thread);
}

void scheduler_take_loss(run_state_t *run, const event_t *event)
{
    count_idle_ready(run);
    run->ready = 0;
    run->losses++;
    openmp_finish(run);
    barriers_forget(run);
    if (run->has_messages)
        mpi_stop_matching(run->model);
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
    mpi_abandon_call(run, thread);
    thread->doubted = false;
    const bool in_unit = event->type == TT_WORK_END || tt_type_is(event->type, TT_TRAIT_USER);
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
    if (tt_type_is(event->type, TT_TRAIT_RESPONDER))
        thread->ended_vp = 0;
    else
        unit_settle_last(run, thread);
    /* A search that fails does not end idleness. */
    if (thread->phase != PHASE_IDLE || tt_type_is(event->type, TT_TRAIT_RESPONDER))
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

static void become_ready(run_state_t *run, thread_t *thread, vp_t *vp, const event_t *event)
{
    vp->losses_when_suspended = vp->blocked_at == NOT_MEASURED ? run->losses : vp->losses_when_suspended;
    const edge_kind_t kind = event->type == TT_VP_CREATE ? EDGE_CREATE : EDGE_WAKE;
    vp_wakes(run, thread, vp, kind, event->arg);
    if (event->arg && event->arg != vp->id && is_within(run->model))
        vp->waker = (waker_t){event->arg, event->ts, kind};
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

static void on_block(run_state_t *run, thread_t *thread, vp_t *vp, const event_t *event)
{
    if (vp->last_role == ROLE_CONDITION && run->threads_are_vps &&
        labels_meaning(&run->model->labels, vp->last_label)->is_python_lock)
        vp->last_role = ROLE_LOCK;
    vp->lock = role_takes_lock(vp->last_role) ? lock_at(run, event->arg, event->site) : 0;
    lock_blocks(run->model, vp);
    if (vp->lock && run->threads_are_vps)
        run->model->locks.items[vp->lock].is_python_lock =
            labels_meaning(&run->model->labels, vp->last_label)->is_python_lock;
    /* Its waker can have been quicker. */
    if (vp->unblocked_at != NOT_MEASURED)
        return;
    vp->blocked_at = run->model->now;
    vp->losses_when_suspended = run->losses;
    vp->ready_at = NOT_MEASURED;
    if (!vp->thread)
        vp_wait(run, vp, SEGMENT_SCHEDULER);
    if (vp->lock)
        aside_lock(run->model, ASIDE_WANTS, vp, vp->lock, 0);
    barrier_block(run, thread, vp, event->arg);
    on_suspension(run, thread, vp);
}

static void on_exit_of(run_state_t *run, thread_t *thread, vp_t *vp)
{
    const bool is_thread = pthread_ends_thread(run, thread, vp);
    vp->exited = true;
    /* The process is exiting while this VP runs elsewhere. */
    if (run->threads_are_vps && !run->has_workers &&
        (vp->thread ? vp->thread != thread : vp->last_role != ROLE_THREAD_EXIT && vp->last_role != ROLE_PROCESS_EXIT))
        task_note(run->model, vp->task, STEP_BYSTANDER, 0);
    if (vp->thread && vp->thread != thread)
        units_cut_off(run, vp->thread, vp->unit->outer, false);
    barrier_end_task(run, thread, vp);
    vp_end_wait(run, vp);
    vp_forget_waits(vp);
    if (!vp->unit)
        VECTOR_PUSH(&run->leaving, vp->id);
    on_suspension(run, thread, vp);
    if (is_thread) {
        scheduler_finish_thread(run, thread);
        run->thread_has_ended = true;
    }
}

static void on_vp_event(run_state_t *run, thread_t *thread, const event_t *event)
{
    if (!event->vp)
        return;

    vp_t *const vp = vp_get(run, event->vp);
    if (event->type == TT_VP_CREATE) {
        vp->created = true;
        if (!vp->last_site && event->site) {
            vp->last_site = event->site;
            vp->last_label = unit_label(run, event->site, 0);
        }
        become_ready(run, thread, vp, event);
    } else if (event->type == TT_UNBLOCK) {
        vp->unblocked_at = run->model->now;
        become_ready(run, thread, vp, event);
        if (vp->barrier)
            barrier_leave(run, thread, vp);
    } else if (event->type == TT_DEPEND) {
        vp_depends(run, vp, event->arg);
    } else if (event->type == TT_LOCK_ACQUIRE || event->type == TT_LOCK_RELEASE) {
        lock_take_event(run, vp, event);
    } else if (event->type == TT_BLOCK) {
        on_block(run, thread, vp, event);
    } else {
        on_exit_of(run, thread, vp);
    }
}

static void report_mark(const model_t *model, const thread_t *thread, const event_t *event)
{
    const span_t *const span = model->options.on_mark && is_within(model) ? span_around(thread) : NULL;
    if (span)
        model->options.on_mark(model->options.context, span, event);
}

static void on_mark(run_state_t *run, thread_t *thread, const event_t *event)
{
    const role_t role = role_of(run->model, event->name);
    if (role == ROLE_STARTUP) {
        run->gaps_are_waits = true;
        thread->startup_ts = event->ts;
        thread->startup_ns = event->arg;
        thread->startup_name = event->name;
    } else if (role == ROLE_STARTUP_CPU) {
        thread->startup_cpu_ns = event->arg;
    } else {
        span_saw_mark(run->model, span_around(thread), event->name);
        report_mark(run->model, thread, event);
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
    case TT_LOCK_ACQUIRE:
    case TT_LOCK_RELEASE:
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
    case TT_MARK:
        on_mark(run, thread, event);
        break;
    case TT_VALUE:
        if (role_of(run->model, event->name) == ROLE_MPI_POLLING)
            mpi_take_polling(thread, event);
        break;
    case TT_STALL:
        thread_advance(run, thread, event, 0);
        report_mark(run->model, thread, event);
        break;
    default:
        if (tt_type_is(event->type, TT_TRAIT_MESSAGE))
            mpi_take_message(run, thread, event);
        break;
    }
}

/* Whether the event's own handling accounts for the time up to it. */
static bool moves_on_by_itself(tt_event_type_t type)
{
    return tt_type_is(type, TT_TRAIT_PHASE) && type != TT_IDLE_START && type != TT_IDLE_END;
}

void scheduler_take(run_state_t *run, const event_t *event)
{
    model_t *const model = run->model;
    thread_t *const thread = thread_of(run, event);
    thread->lane.schedules |= tt_type_is(event->type, TT_TRAIT_PHASE);
    if (thread->is_rank && tt_type_is(event->type, TT_TRAIT_SCHEDULER))
        mpi_stop_being_rank(run, thread);
    if (thread->startup_ns && tt_type_is(event->type, TT_TRAIT_SCHEDULER))
        pthread_add_startup(run, thread);
    if (thread->doubted)
        resolve_doubt(run, thread, event);
    if (has_cpu_reading(model, event) && !moves_on_by_itself(event->type))
        thread_advance(run, thread, event, 0);
    if (model->options.on_piece)
        odometer_advance(model, thread, event);
    if (thread->os)
        os_advance(model, thread->os);
    if (!run->has_tasks || !tt_type_is(event->type, TT_TRAIT_USER) || !openmp_take_loop(run, thread, event))
        on_thread_event(run, thread, event);
    if (run->has_tasks)
        openmp_follow(run, thread, event);
    thread->last_event_at = model->now;
    if (run->thread_has_ended)
        thread_remove(run, thread);
    else if (thread->os)
        os_follow(model, thread, false);
    if (model->options.on_step && (event->type == TT_BEGIN || event->type == TT_END))
        aside_whose(run, thread);
    run->thread_has_ended = false;
}
