/* Keeps a state for each run, and lets go of the VPs and runs that have ended. */
#include "analysis/model/state.h"

#include "base/alloc.h"

/* A VP or a thread that may have ended unseen is remembered until at least this many newer ones have come. */
enum { REMEMBERED_VPS = 20000 };

model_t *model_new(const input_t *input, const model_options_t *options)
{
    model_t *const model = xcalloc(1, sizeof *model);
    model->input = input;
    model->options = *options;
    model->options.window = input_window(input, options->window);
    model->is_carrying = model->totals.is_snapshot = input_is_snapshot(input);
    model->cpu_counter = -1;
    model->labels.input = (input_t *)input;
    model->lock_numbers = MAP_OF(uint32_t);
    model->openmp = (openmp_t){MAP_OF(region_sums_t), MAP_OF(openmp_loop_t)};
    return model;
}

static run_state_t *start_run(model_t *model, const run_t *source)
{
    run_state_t *const run = xcalloc(1, sizeof *run);
    run->model = model;
    run->run = source;
    run->index = source->index;
    run->job = input_run_text(model->input, source, "job.id");
    run->threads = MAP_OF(thread_t);
    run->vps = MAP_OF(vp_t);
    run->start = run->end = run->counted_to = model->now;
    run->sweep_at = run->sweep_threads_at = REMEMBERED_VPS;
    return run;
}

static void release_vp(run_state_t *run, vp_t *vp)
{
    locks_release_all(run, vp);
    task_assign(run->model, &vp->round, 0);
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
    model->is_cutting = model->totals.is_snapshot;
    if (model->options.on_step)
        asides_finish(run);
    if (model->options.on_step || model->is_cutting)
        spans_report_unfinished(run);
    count_idle_ready(run);
    openmp_finish(run);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));)
        scheduler_finish_thread(run, entry->value);
    if (run->kernel)
        kernel_finish(run);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));)
        release_vp(run, entry->value);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));)
        thread_free(model, entry->value);
    model->runs.items[run->index] = NULL;
    free(run->job);
    barriers_forget(run);
    map_free(&run->holds);
    map_free(&run->threads);
    map_free(&run->vps);
    VECTOR_FREE(&run->loss_position);
    VECTOR_FREE(&run->leaving);
    for (size_t i = 0; i < run->tombstones.count; i++)
        task_release(model, run->tombstones.items[i].task);
    VECTOR_FREE(&run->tombstones);
    free(run);
    model->is_cutting = false;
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
            locks_release_all(run, vp);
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

static void use_interpreter(run_state_t *run, const interpreter_t *interpreter)
{
    run->gaps_are_waits |= interpreter && interpreter->gaps_are_waits;
    run->threads_are_vps |= interpreter && interpreter->threads_are_vps;
    run->has_tasks |= interpreter && interpreter->has_tasks;
    run->has_workers = run->has_tasks || !run->threads_are_vps;
}

void infer_interpreter(run_state_t *run, uint32_t name)
{
    use_interpreter(run, interpreter_of(run->model, name));
    model_totals_t *const totals = &run->model->totals;
    *(run->gaps_are_waits ? &totals->has_adapter : &totals->has_scheduler) = true;
    totals->has_tasks |= run->has_workers;
}

/* An adapter says that it is there before its first event, which need not be the run's. */
static void read_facts(run_state_t *run)
{
    const input_t *const input = run->model->input;
    const run_t facts = input_run_now(input, run->run);
    run->is_kernel = facts.is_kernel;
    run->is_described = facts.info != NULL;
    for (const interpreter_t *const *each = interpreters; *each; each++)
        use_interpreter(run, input_run_has(input, run->run, (*each)->annotation) ? *each : NULL);
    if (run->is_described && run_saw(run, TT_WORK_START))
        infer_interpreter(run, 0);
}

/* Only the pthread adapter tells when a thread ends. */
static void sweep_threads(run_state_t *run)
{
    VECTOR(thread_t *) stale = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));) {
        thread_t *const thread = entry->value;
        if (!thread->is_recent && !thread->vp && !thread->owner.count && !thread->waiting_vp && !thread->os &&
            !thread->is_rank)
            VECTOR_PUSH(&stale, thread);
        thread->is_recent = false;
    }
    for (size_t i = 0; i < stale.count; i++) {
        scheduler_finish_thread(run, stale.items[i]);
        thread_remove(run, stale.items[i]);
    }
    run->has_forgotten_threads |= stale.count > 0;
    VECTOR_FREE(&stale);
    run->sweep_threads_at = run->threads.count + max_u64(REMEMBERED_VPS, run->threads.count / 4);
}

/* What a snapshot carries over of a thread can come before what it has of the same thread from the kernel. */
static __attribute__((noinline)) void stop_carrying(model_t *model)
{
    model->is_carrying = false;
    for (size_t i = 0; i < model->runs.count; i++) {
        const run_state_t *const run = model->runs.items[i];
        for (const map_entry_t *entry = NULL; run && (entry = map_next(&run->threads, entry));) {
            thread_t *const thread = entry->value;
            if (!thread->os)
                os_attach(model, thread);
            if (thread->os)
                os_follow(model, thread, false);
            if (thread->os && model->options.on_step)
                aside_whose(thread->run, thread);
        }
    }
}

static run_state_t *enter(model_t *model, const event_t *event)
{
    const window_t window = model->options.window;
    if (model->is_carrying && event->ts > window.from)
        stop_carrying(model);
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
    if (model->late && !run->passed_window && run->kernel)
        kernel_cut_off(run);
    run->passed_window |= model->late;
    run->position++;
    if (!run_saw(run, event->type)) {
        run->seen |= UINT64_C(1) << event->type;
        model->totals.seen |= run->seen;
        read_facts(run);
        run->program = event->type == TT_RUN_START ? event->name : run->program;
    }
    if (counters_of(event) >> model->counter_count) {
        model->counter_count = input_counter_count(model->input);
        model->cpu_counter = input_counter(model->input, "task-clock");
    }
    return run;
}

static void extend_wall_time(model_t *model)
{
    model->totals.start = model->begun ? min_u64(model->totals.start, model->now) : model->now;
    model->totals.end = max_u64(model->totals.end, model->now);
    model->begun = true;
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
    /* The recorder starts before the job and ends after it, so only what it saw of a thread counts. */
    if (!run->is_kernel || tt_type_is(event->type, TT_TRAIT_PROGRAM))
        extend_wall_time(model);
    if (tt_type_is(event->type, TT_TRAIT_KERNEL)) {
        totals->events += is_within(model);
        if (kernel_take(run, event))
            extend_wall_time(model);
    } else if (tt_type_is(event->type, TT_TRAIT_RECORDED)) {
        totals->events += is_within(model);
        scheduler_take(run, event);
        remove_exited_vps(run);
        if (run->vps.count >= run->sweep_at)
            sweep_vps(run);
        if (run->threads.count >= run->sweep_threads_at)
            sweep_threads(run);
    } else if (event->type == TT_LOST) {
        totals->lost += is_within(model) ? event->arg : 0;
        scheduler_take_loss(run, event);
        if (run->kernel)
            kernel_take_loss(run, event);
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
        if (run) {
            model->now = run->end;
            mpi_catch_up(run);
        }
        if (run && run->kernel)
            kernel_catch_up(run);
        for (const map_entry_t *entry = NULL; run && (entry = map_next(&run->threads, entry));) {
            thread_t *const thread = entry->value;
            model->now = run->end;
            /* The others are short, or only their closing event says what they were. */
            if (thread->phase == PHASE_IDLE ||
                (thread->phase == PHASE_WORK && !thread->cpu.is_known && !thread->doubted))
                thread_advance(run, thread, NULL, 0);
        }
    }
    tasks_drain(model, 0);
}

void model_finish(model_t *model)
{
    for (size_t i = 0; i < model->runs.count; i++)
        if (model->runs.items[i])
            finish_run(model, model->runs.items[i]);
    mpi_finish_matching(model);
    tasks_drain(model, 0);
    model->totals.is_attached = model->serves;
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
    VECTOR_FREE(&model->label_memos);
    VECTOR_FREE(&model->name_sources);
    VECTOR_FREE(&model->mark_counts);
    VECTOR_FREE(&model->open_counts);
    VECTOR_FREE(&model->kernels);
    for (size_t i = 0; i < model->ranks.count; i++)
        free(model->ranks.items[i]);
    VECTOR_FREE(&model->ranks);
    VECTOR_FREE(&model->locks);
    VECTOR_FREE(&model->queue.steps);
    map_free(&model->lock_numbers);
    map_free(&model->openmp.regions);
    map_free(&model->openmp.loops);
    VECTOR_FREE(&model->schedules);
    labels_free(&model->labels);
    VECTOR_FREE(&model->tasks);
    VECTOR_FREE(&model->spare_tasks);
    free(model);
}

const model_totals_t *model_totals(const model_t *model)
{
    return &model->totals;
}

labels_t *model_labels(model_t *model)
{
    return &model->labels;
}

uint32_t model_lock_limit(const model_t *model)
{
    return (uint32_t)model->locks.count;
}

const lock_t *model_lock(const model_t *model, uint32_t lock)
{
    return &model->locks.items[lock];
}

role_t model_role(model_t *model, uint32_t name)
{
    return role_of(model, name);
}
