/* Keeps a state for each run, and sends each event to the part that it concerns. */
#include "cli/model/state.h"

#include "cli/util/alloc.h"

/* A VP that may have ended unseen is remembered until at least this many newer ones have come. */
enum { REMEMBERED_VPS = 20000 };

model_t *model_new(const input_t *input, const model_options_t *options)
{
    model_t *const model = xcalloc(1, sizeof *model);
    model->input = input;
    model->options = *options;
    model->cpu_counter = -1;
    model->chains = chains_new(options->place_path);
    return model;
}

static run_state_t *start_run(model_t *model, const run_t *source)
{
    run_state_t *const run = xcalloc(1, sizeof *run);
    run->model = model;
    run->run = source;
    run->threads = MAP_OF(thread_t);
    run->vps = MAP_OF(vp_t);
    run->start = run->end = run->counted_to = model->now;
    run->sweep_at = REMEMBERED_VPS;
    return run;
}

static void release_vp(run_state_t *run, vp_t *vp)
{
    unit_settle(run, vp);
    vp_end_wait(run, vp);
    vp_set_ready(run, vp, false);
    units_release(run, vp);
    spans_abandon(run->model, &vp->spans);
}

static void finish_thread(run_state_t *run, thread_t *thread)
{
    if (thread->doubted)
        units_abandon(run, thread, NULL);
    units_cut_off(run, thread, NULL, true);
    if (thread->doubted || (thread->phase == PHASE_BETWEEN && !thread->looping))
        thread_enter(run, thread, PHASE_UNKNOWN);
    thread_advance(run, thread, NULL, 0);
    spans_abandon(run->model, &thread->spans);
}

static void finish_run(model_t *model, run_state_t *run)
{
    model->now = run->end;
    model->early = run->all_early;
    model->late = run->passed_window;
    count_idle_ready(run);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));)
        finish_thread(run, entry->value);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));)
        release_vp(run, entry->value);
    model->runs.items[run->run->index] = NULL;
    map_free(&run->threads);
    map_free(&run->vps);
    VECTOR_FREE(&run->loss_position);
    VECTOR_FREE(&run->leaving);
    VECTOR_FREE(&run->epitaphs);
    free(run);
}

static void remove_vp(run_state_t *run, vp_t *vp)
{
    release_vp(run, vp);
    map_remove(&run->vps, vp->id, 0);
}

static void remove_exited_vps(run_state_t *run)
{
    while (run->leaving.count) {
        vp_t *const vp = map_find(&run->vps, run->leaving.items[--run->leaving.count], 0);
        if (vp && !vp->unit) {
            path_exit(run, vp);
            remove_vp(run, vp);
        }
    }
}

static bool may_have_ended(const run_state_t *run, const vp_t *vp)
{
    if (vp->thread)
        return false;
    if (vp->exited || vp->losses != run->losses || run->run->missing)
        return true;
    return !(vp->created && run_saw(run, TT_VP_EXIT)) && vp->blocked_at == NOT_MEASURED && !vp->spans.count &&
           !(vp->created && vp->ended_at == NOT_MEASURED);
}

static void sweep_vps(run_state_t *run)
{
    VECTOR(vp_t *) stale = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));) {
        vp_t *const vp = entry->value;
        if (vp->generation != run->generation && may_have_ended(run, vp))
            VECTOR_PUSH(&stale, vp);
    }
    for (size_t i = 0; i < stale.count; i++)
        remove_vp(run, stale.items[i]);
    VECTOR_FREE(&stale);
    run->generation++;
    run->sweep_at = run->vps.count + greater(REMEMBERED_VPS, run->vps.count / 4);
}

static void on_lost(run_state_t *run, const event_t *event)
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
        finish_thread(run, thread);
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

static bool has_annotation(const run_t *run, const char *key)
{
    return cJSON_HasObjectItem(cJSON_GetObjectItemCaseSensitive(run->info, "annotations"), key);
}

static run_state_t *enter(model_t *model, const event_t *event)
{
    const window_t window = model->options.window;
    model->early = event->ts < window.from;
    model->late = event->ts > window.to;
    model->now = model->early ? window.from : model->late ? window.to : event->ts;
    run_state_t **const slot = VECTOR_AT(&model->runs, event->run->index);
    if (!*slot)
        *slot = start_run(model, event->run);
    run_state_t *const run = *slot;
    run->end = greater(run->end, model->now);
    run->all_early = model->early;
    run->passed_window |= model->late;
    run->position++;
    if (!run_saw(run, event->type)) {
        run->seen |= UINT64_C(1) << event->type;
        model->totals.seen |= run->seen;
        run->threads_are_vps = has_annotation(event->run, "adapter.pthread");
        run->gaps_are_waits = run->threads_are_vps || has_annotation(event->run, "adapter.openmp");
    }
    if (counters_of(event) >> model->counter_count) {
        model->counter_count = input_counter_count(model->input);
        model->cpu_counter = input_counter(model->input, "task-clock");
    }
    model->totals.start = model->begun ? lesser(model->totals.start, model->now) : model->now;
    model->totals.end = greater(model->totals.end, model->now);
    model->begun = true;
    return run;
}

void model_feed(model_t *model, const event_t *event)
{
    run_state_t *const run = enter(model, event);
    model_totals_t *const totals = &model->totals;
    if (event->type <= TT_STALL) {
        totals->events += is_within(model);
        thread_t *const thread = thread_of(run, event);
        thread->lane.schedules |= is_scheduling(event->type);
        if (thread->doubted)
            resolve_doubt(run, thread, event);
        if (model->cpu_counter >= 0 && event->has & HAS_COUNTER(model->cpu_counter) && event->type >= TT_STEAL)
            thread_advance(run, thread, event, 0);
        on_thread_event(run, thread, event);
        remove_exited_vps(run);
        if (run->vps.count >= run->sweep_at)
            sweep_vps(run);
        if (chains_are_due(&model->chains))
            path_compact(model);
    } else if (event->type == TT_LOST) {
        totals->lost += is_within(model) ? event->arg : 0;
        on_lost(run, event);
    } else if (event->type == TT_HOST_STEAL) {
        totals->host_steal_ns += is_within(model) ? event->arg : 0;
    } else if (event->type == TT_RUN_END) {
        finish_run(model, run);
    }
}

void model_catch_up(model_t *model)
{
    for (size_t i = 0; i < model->runs.count; i++) {
        run_state_t *const run = model->runs.items[i];
        for (const map_entry_t *entry = NULL; run && (entry = map_next(&run->threads, entry));) {
            thread_t *const thread = entry->value;
            model->now = run->end;
            /* The others are short, or only their closing event says what they were. */
            if (thread->phase == PHASE_IDLE || (thread->phase == PHASE_WORK && !thread->has_cpu && !thread->doubted))
                thread_advance(run, thread, NULL, 0);
        }
    }
}

void model_finish(model_t *model)
{
    for (size_t i = 0; i < model->runs.count; i++)
        if (model->runs.items[i])
            finish_run(model, model->runs.items[i]);
}

void model_free(model_t *model)
{
    model->options = (model_options_t){.window = model->options.window};
    model_finish(model);
    for (size_t i = 0; i < model->spare_units.count; i++)
        free(model->spare_units.items[i]);
    for (size_t i = 0; i < model->spare_spans.count; i++)
        free(model->spare_spans.items[i]);
    VECTOR_FREE(&model->spare_units);
    VECTOR_FREE(&model->spare_spans);
    VECTOR_FREE(&model->runs);
    chains_free(&model->chains);
    free(model);
}

const model_totals_t *model_totals(const model_t *model)
{
    return &model->totals;
}

const chain_t *model_path(const model_t *model, link_visitor_t *visit, void *context)
{
    if (visit)
        chain_visit(&model->chains, &model->path, visit, context);
    return &model->path;
}
