/* Follows a unit from the assigner's choice, through its work, to the handling of its request. */
#include "analysis/model/state.h"

#include "base/alloc.h"

/* Deeper than this, the units are taken never to end. */
enum { MOST_NESTED_UNITS = 1 << 14 };

static open_unit_t *new_unit(model_t *model)
{
    open_unit_t *const open =
        model->spare_units.count ? model->spare_units.items[--model->spare_units.count] : xcalloc(1, sizeof *open);
    for (size_t i = 0; i < POINT_COUNT; i++) {
        point_t *const point = &open->unit.points[i];
        point->ts = point->core = point->has = 0;
    }
    open->unit.assigner_ns = open->unit.guard_ns = open->unit.handler_ns = NOT_MEASURED;
    return open;
}

static void release(model_t *model, open_unit_t **open)
{
    if (*open)
        VECTOR_PUSH(&model->spare_units, *open);
    *open = NULL;
}

void units_release(run_state_t *run, vp_t *vp)
{
    release(run->model, &vp->unit);
    release(run->model, &vp->next);
}

void unit_settle(run_state_t *run, vp_t *vp)
{
    if (!vp->unit || vp->thread)
        return;
    model_t *const model = run->model;
    if (vp->unit->within && model->options.on_unit)
        model->options.on_unit(model->options.context, &vp->unit->unit);
    release(model, &vp->unit);
    if (vp->exited)
        VECTOR_PUSH(&run->leaving, vp->id);
    if (vp->exited || vp->blocked_at != NOT_MEASURED || vp->unblocked_at != NOT_MEASURED || !records_waits(run))
        return;
    vp->ready_at = vp->handler_end.has ? vp->handler_end.ts : vp->ended_at;
    vp_set_ready(run, vp, true);
}

void unit_settle_last(run_state_t *run, thread_t *thread)
{
    vp_t *const vp = thread->ended_vp ? map_find(&run->vps, thread->ended_vp, 0) : NULL;
    if (vp)
        unit_settle(run, vp);
    thread->ended_vp = 0;
}

void unit_assigned(run_state_t *run, thread_t *thread, const event_t *event)
{
    if (event->vp) {
        vp_t *const vp = vp_get(run, event->vp);
        release(run->model, &vp->next);
        vp->next = new_unit(run->model);
        unit_t *const unit = &vp->next->unit;
        point_set(&unit->points[POINT_ASSIGNER_END], run->model, event);
        if (thread->assigner_start.has) {
            unit->points[POINT_ASSIGNER_START] = thread->assigner_start;
            unit->assigner_ns =
                elapsed(thread->assigner_start.ts + thread->stall_ns - thread->search_stall_ns, run->model->now);
        }
    }
    thread->assigner_start.has = 0;
}

static vp_t *pop(thread_t *thread)
{
    vp_t *const vp = thread->vp;
    thread->vp = vp->unit->outer;
    thread->depth--;
    vp->thread = NULL;
    return vp;
}

void units_abandon(run_state_t *run, thread_t *thread, const vp_t *keep)
{
    if (thread->vp == keep)
        return;
    thread_enter(run, thread, PHASE_UNKNOWN);
    while (thread->vp != keep) {
        vp_t *const vp = pop(thread);
        run->model->totals.unpaired_units += is_within(run->model);
        meter_pause(run, thread, vp, false, NULL);
        task_note(run->model, vp->task, STEP_LABEL, 0);
        release(run->model, &vp->unit);
        vp_forget_waits(vp);
        vp->last_site = vp->last_label = 0;
    }
}

/* A unit whose events name no VP still needs one, which no program's can be mistaken for. */
static uint64_t vp_id(const thread_t *thread, const event_t *event, uint32_t depth)
{
    return event->vp ? event->vp : ~(thread->key << 16 | depth);
}

static void note_waits(run_state_t *run, unit_t *unit, vp_t *vp)
{
    const uint64_t now = run->model->now;
    unit->blocked_at = vp->blocked_at;
    unit->unblocked_at = vp->unblocked_at;
    unit->ready_ns = vp->ready_at == NOT_MEASURED ? NOT_MEASURED : elapsed(vp->ready_at, now);
    unit->blocked_ns = vp_end_wait(run, vp);
    if (unit->blocked_ns == NOT_MEASURED && vp->ended_at != NOT_MEASURED && vp->ready_at != NOT_MEASURED)
        unit->blocked_ns = 0;
}

static segment_kind_t last_wait(const vp_t *vp)
{
    if (vp->ready_at != NOT_MEASURED)
        return SEGMENT_READY;
    return vp->blocked_at != NOT_MEASURED ? SEGMENT_BLOCKED : SEGMENT_UNKNOWN;
}

void unit_start(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    vp_t *const vp = vp_get(run, vp_id(thread, event, thread->depth));
    if (vp->thread)
        units_abandon(run, vp->thread, vp->unit->outer);
    if (thread->depth == MOST_NESTED_UNITS)
        units_abandon(run, thread, NULL);
    thread_advance(run, thread, event, 0);
    unit_settle_last(run, thread);
    unit_settle(run, vp);
    if (vp->losses_when_suspended != run->losses)
        vp_forget_waits(vp);

    open_unit_t *const open = vp->next ? vp->next : new_unit(model);
    unit_t *const unit = &open->unit;
    unit->run = run->run;
    unit->vp = event->vp;
    unit->number = event->has & HAS_UNIT ? event->unit : TT_NO_UNIT;
    unit->began = event->ts;
    unit->tid = event->tid;
    unit->depth = thread->depth;
    unit->site = unit->request = 0;
    unit->previous_site = vp->last_site;
    unit->unfinished = false;
    unit->clipped = model->early;
    unit->work_ns = unit->off_cpu_ns = unit->alone_ns = 0;
    unit->between_ns = thread_end_gap(run, thread);
    note_waits(run, unit, vp);
    if (vp->handler_end.has)
        unit->points[POINT_PREVIOUS_HANDLER_END] = vp->handler_end;
    point_set(&unit->points[POINT_WORK_START], model, event);
    open->outer = thread->vp;
    unit->lane = vp->lane = thread->lane.index;
    open->is_split = false;
    open->written_work_ns = open->written_off_cpu_ns = open->written_to = 0;
    open->within = !model->late;
    open->was_idle = thread->phase == PHASE_IDLE;

    if (open->outer)
        meter_pause(run, thread, open->outer, true, event);
    vp_starts_unit(run, thread, vp, last_wait(vp));
    thread->waiting_vp = vp->waits_on = 0;
    vp->lock = 0;
    meter_resume(run, thread, vp, event);
    meter_read(run, thread, vp->owner.meter, event, &open->start);
    if (vp->waker.vp && is_within(model) && model->options.on_wake)
        model->options.on_wake(model->options.context, unit, &vp->waker);
    vp->waker.vp = 0;
    vp_set_ready(run, vp, false);
    vp_forget_waits(vp);
    vp->handler_end.has = 0;
    vp->next = NULL;
    vp->unit = open;
    vp->thread = thread;
    thread->vp = vp;
    thread->depth++;
    thread_enter(run, thread, PHASE_WORK);
    if (model->options.on_step)
        aside_whose(run, thread);
}

/* Ends the thread's innermost unit. `own` is the thread's event that does so, if there is one. */
static vp_t *close_unit(run_state_t *run, thread_t *thread, const event_t *own, bool can_be_last)
{
    model_t *const model = run->model;
    vp_t *const vp = thread->vp;
    open_unit_t *const open = vp->unit;
    unit_t *const unit = &open->unit;
    thread_advance(run, thread, own, unit->site);
    unit->label = unit_label(run, unit->site, unit->request);
    unit->clipped |= model->late;
    open->within &= !model->early;
    meter_since(vp->owner.meter, &open->start, unit->clipped ? NULL : own, &unit->counters);
    if (own && model->options.on_piece)
        piece_report(run, thread, vp->owner.meter, &open->start, own,
                     &(piece_t){PIECE_UNIT, .from_site = unit->previous_site});
    meter_pause(run, thread, vp, false, own);
    vp_ends_unit(run, vp, can_be_last && open->within);
    if (!thread->cpu.is_known)
        unit->off_cpu_ns = NOT_MEASURED;
    pop(thread);
    vp->last_site = unit->site;
    vp->last_label = unit->label;
    vp->last_role = role_of(model, unit->request);
    vp->ended_at = model->now;
    vp->losses_when_suspended = run->losses;
    if (vp->blocked_at != NOT_MEASURED)
        vp->blocked_at = model->now;
    if (vp->ready_at != NOT_MEASURED)
        vp->ready_at = model->now;
    thread_begin_gap(run, thread);
    thread_enter(run, thread,
                 vp->last_role == ROLE_SPIN && !thread->vp                ? PHASE_SPIN
                 : open->was_idle || (run->gaps_are_waits && !thread->vp) ? PHASE_IDLE
                 : thread->vp                                             ? PHASE_WORK
                                                                          : PHASE_BETWEEN);
    if (thread->vp) {
        vp_regains_thread(run, thread->vp, vp);
        meter_resume(run, thread, thread->vp, own);
    }
    return vp;
}

static bool is_same_unit(const vp_t *vp, const event_t *event)
{
    const uint64_t number = vp->unit->unit.number;
    return number == TT_NO_UNIT || !(event->has & HAS_UNIT) || number == event->unit;
}

void unit_end(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    vp_t *const vp = !event->vp && thread->vp ? thread->vp : vp_get(run, vp_id(thread, event, 0));
    if (!run->is_described)
        infer_interpreter(run, event->name);
    unit_settle_last(run, thread);
    if (vp->thread && !is_same_unit(vp, event))
        units_abandon(run, vp->thread, vp->unit->outer);
    if (!vp->thread && model->is_carrying) /* a snapshot has only the end of a blocked VP's last unit */
        unit_start(run, thread, event);
    if (!vp->thread) {
        model->totals.unpaired_units += is_within(model);
        thread_enter(run, thread, PHASE_UNKNOWN);
        thread_advance(run, thread, event, 0);
        thread_enter(run, thread, thread->vp ? PHASE_WORK : PHASE_BETWEEN);
        unit_settle(run, vp);
        vp_set_ready(run, vp, false);
        vp_forget_waits(vp);
        vp->last_site = event->site;
        vp->last_label = unit_label(run, event->site, event->name);
        vp->last_role = role_of(model, event->name);
        vp->losses_when_suspended = run->losses;
        return;
    }

    thread_t *const host = vp->thread;
    units_abandon(run, host, vp);
    vp->unit->unit.site = event->site;
    vp->unit->unit.request = event->name;
    point_set(&vp->unit->unit.points[POINT_WORK_END], model, event);
    close_unit(run, host, host == thread ? event : NULL, host == thread);
    host->ended_vp = vp->id;
    if (run->threads_are_vps && interpreter_of(model, event->name) == &pthread_interpreter) {
        host->waiting_vp = vp->id;
        vp->waits_on = host->key;
    }
}

void units_cut_off(run_state_t *run, thread_t *thread, const vp_t *keep, bool can_be_last)
{
    unit_settle_last(run, thread);
    while (thread->vp != keep) {
        unit_t *const unit = &thread->vp->unit->unit;
        unit->unfinished = true;
        unit->points[POINT_WORK_END].ts = run->model->now;
        unit_settle(run, close_unit(run, thread, NULL, can_be_last));
        if (thread->os) /* it runs on, as the same task */
            os_inherit(run->model, thread->os);
    }
}

void unit_handling(run_state_t *run, const thread_t *thread, const event_t *event, point_name_t point)
{
    model_t *const model = run->model;
    vp_t *const vp = event->vp ? map_find(&run->vps, event->vp, 0) : NULL;
    if (!vp || !vp->unit || vp->thread || !is_same_unit(vp, event))
        return;
    open_unit_t *const open = vp->unit;
    const point_t *const before = &open->unit.points[point - 1];
    point_set(&open->unit.points[point], model, event);
    const uint64_t ns = before->has && is_within(model)
                            ? elapsed(before->ts + thread->stall_ns - open->handling_stall_ns, model->now)
                            : NOT_MEASURED;
    open->handling_stall_ns = thread->stall_ns;
    if (point == POINT_HANDLER_START)
        open->unit.guard_ns = ns;
    if (point != POINT_HANDLER_END)
        return;
    open->unit.handler_ns = ns;
    vp->handler_end = open->unit.points[point];
    if (vp->unblocked_at == NOT_MEASURED)
        vp_wait(run, vp, SEGMENT_SCHEDULER);
    unit_settle(run, vp);
}
