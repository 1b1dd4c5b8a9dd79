/* Keeps a state for each run, and lets go of the VPs and runs that have ended. */
#include "analysis/model/state.h"

#include "analysis/model/interpreter.h"
#include "base/alloc.h"

/* A VP that may have ended unseen is remembered until at least this many newer ones have come. */
enum { REMEMBERED_VPS = 20000 };

model_t *model_new(const input_t *input, const model_options_t *options)
{
    model_t *const model = xcalloc(1, sizeof *model);
    model->input = input;
    model->options = *options;
    model->cpu_counter = -1;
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
    spans_abandon(run->model, &vp->owner);
    task_release(run->model, vp->task);
}

static void finish_run(model_t *model, run_state_t *run)
{
    model->now = run->end;
    model->early = run->all_early;
    model->late = run->passed_window;
    count_idle_ready(run);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));)
        scheduler_finish_thread(run, entry->value);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));)
        release_vp(run, entry->value);
    model->runs.items[run->run->index] = NULL;
    map_free(&run->threads);
    map_free(&run->vps);
    VECTOR_FREE(&run->loss_position);
    VECTOR_FREE(&run->leaving);
    for (size_t i = 0; i < run->tombstones.count; i++)
        task_release(model, run->tombstones.items[i].task);
    VECTOR_FREE(&run->tombstones);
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
            vp_leave_tombstone(run, vp);
            remove_vp(run, vp);
        }
    }
}

static bool may_have_ended(const run_state_t *run, const vp_t *vp, bool is_filtered)
{
    if (vp->thread)
        return false;
    if (vp->exited || vp->losses != run->losses || is_filtered)
        return true;
    return !(vp->created && run_saw(run, TT_VP_EXIT)) && vp->blocked_at == NOT_MEASURED && !vp->owner.count &&
           !(vp->created && vp->ended_at == NOT_MEASURED);
}

static void sweep_vps(run_state_t *run)
{
    const bool is_filtered = input_run_now(run->model->input, run->run).missing;
    VECTOR(vp_t *) stale = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));) {
        vp_t *const vp = entry->value;
        if (vp->generation != run->generation && may_have_ended(run, vp, is_filtered))
            VECTOR_PUSH(&stale, vp);
    }
    for (size_t i = 0; i < stale.count; i++)
        remove_vp(run, stale.items[i]);
    VECTOR_FREE(&stale);
    run->generation++;
    run->sweep_at = run->vps.count + max_u64(REMEMBERED_VPS, run->vps.count / 4);
}

/* An adapter says that it is there before its first event, which need not be the run's. */
static void choose_interpreters(run_state_t *run)
{
    for (const interpreter_t *const *each = interpreters; *each; each++) {
        if (input_run_has(run->model->input, run->run, (*each)->annotation)) {
            run->gaps_are_waits |= (*each)->gaps_are_waits;
            run->threads_are_vps |= (*each)->threads_are_vps;
        }
    }
}

static run_state_t *enter(model_t *model, const event_t *event)
{
    const window_t window = model->options.window;
    model->early = event->ts < window.from;
    model->late = event->ts > window.to;
    model->now = model->early ? window.from : model->late ? window.to : event->ts;
    const uint32_t index = run_index(&model->latest_run, event->run);
    run_state_t **const slot = VECTOR_AT(&model->runs, index);
    if (!*slot)
        *slot = start_run(model, event->run);
    run_state_t *const run = *slot;
    if (run->joining)
        run->start = model->now;
    run->joining = false;
    run->end = max_u64(run->end, model->now);
    run->all_early = model->early;
    run->passed_window |= model->late;
    run->position++;
    if (!run_saw(run, event->type)) {
        run->seen |= UINT64_C(1) << event->type;
        model->totals.seen |= run->seen;
        choose_interpreters(run);
    }
    if (counters_of(event) >> model->counter_count) {
        model->counter_count = input_counter_count(model->input);
        model->cpu_counter = input_counter(model->input, "task-clock");
    }
    model->totals.start = model->begun ? min_u64(model->totals.start, model->now) : model->now;
    model->totals.end = max_u64(model->totals.end, model->now);
    model->begun = true;
    return run;
}

bool model_is_joining(model_t *model, const event_t *event)
{
    return event->type == TT_LOST && event->has & HAS_SEQ && event->seq == 0 &&
           strcmp(input_name(model->input, event->name), "reader") == 0;
}

static void note_joining(model_t *model, run_state_t *run, const event_t *event)
{
    model->totals.before_joining += is_within(model) ? event->arg : 0;
    run->joining = !run->threads.count;
    model->begun = model->lanes != 0;
}

void model_feed(model_t *model, const event_t *event)
{
    run_state_t *const run = enter(model, event);
    model_totals_t *const totals = &model->totals;
    if (tt_type_is(event->type, TT_TRAIT_RECORDED)) {
        totals->events += is_within(model);
        scheduler_take(run, event);
        remove_exited_vps(run);
        if (run->vps.count >= run->sweep_at)
            sweep_vps(run);
    } else if (event->type == TT_LOST) {
        totals->lost += is_within(model) ? event->arg : 0;
        scheduler_take_loss(run, event);
        if (model_is_joining(model, event))
            note_joining(model, run, event);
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
            if (thread->phase == PHASE_IDLE ||
                (thread->phase == PHASE_WORK && !thread->cpu.is_known && !thread->doubted))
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
    VECTOR_FREE(&model->roles);
    VECTOR_FREE(&model->tasks);
    VECTOR_FREE(&model->spare_tasks);
    free(model);
}

const model_totals_t *model_totals(const model_t *model)
{
    return &model->totals;
}

role_t model_role(model_t *model, uint32_t name)
{
    return role_of(model, name);
}
