/* The MPI adapter: each call is a span, and what a thread computes between two calls is a fragment.
 *
 * In the graph a call is a wait: its edges from the ranks that it needed, and then the rest of its time, the transfer.
 * A thread that has neither units nor the kernel's events gets its phases and its work from here.
 */
#include "analysis/model/mpi.h"

#include "analysis/model/os.h"
#include "base/alloc.h"

static const term_t terms[] = {
    {"MPI_Init", ROLE_MPI_INIT},     {"MPI_Init_thread", ROLE_MPI_INIT}, {"MPI_Finalize", ROLE_MPI_FINALIZE},
    {"MPI_Test", ROLE_MPI_POLL},     {"MPI_Testall", ROLE_MPI_POLL},     {"MPI_Testany", ROLE_MPI_POLL},
    {"MPI_Testsome", ROLE_MPI_POLL}, {"MPI_Iprobe", ROLE_MPI_POLL},      {"MPI_Improbe", ROLE_MPI_POLL},
    {"MPI_Win_test", ROLE_MPI_POLL}, {"MPI_Parrived", ROLE_MPI_POLL},    {"MPI_Request_get_status", ROLE_MPI_POLL},
    {"MPI_", ROLE_MPI_CALL},         {"mpi.poll_ns", ROLE_MPI_POLLING},  {0}};

const interpreter_t mpi_interpreter = {"adapter.mpi", terms, .gaps_are_waits = false};

rank_state_t *rank_of(run_state_t *run)
{
    rank_state_t **const slot = VECTOR_AT(&run->model->ranks, run->index);
    if (!*slot) {
        *slot = xcalloc(1, sizeof **slot);
        **slot = (rank_state_t){.run = run->run, .number = NO_RANK, .since = run->start, .is_timed = true};
    }
    /* A live stream tells these some time after MPI_Init, and a bare file never does. */
    if ((*slot)->number == NO_RANK && ((*slot)->looks++ < 1024 || (*slot)->looks % 1024 == 0)) {
        (*slot)->number = (uint32_t)input_run_now(run->model->input, run->run).rank;
        run->has_messages = input_run_has(run->model->input, run->run, "adapter.mpi.messages");
        run->model->totals.has_messages |= run->has_messages;
    }
    return *slot;
}

const rank_totals_t *model_rank(const model_t *model, const run_t *run)
{
    return run->index < model->ranks.count && model->ranks.items[run->index] ? &model->ranks.items[run->index]->totals
                                                                             : NULL;
}

/* A rank is in MPI while any of its threads is. `polled_ns` of the time since the last update was in polls. */
static void update(const model_t *model, rank_state_t *rank, uint64_t polled_ns)
{
    const uint64_t ns = rank->is_timed ? elapsed(rank->since, model->now) : 0;
    const uint64_t inside = rank->depth ? ns : min_u64(ns, polled_ns);
    rank->totals.mpi_ns += inside;
    rank->useful_ns += ns - inside;
    rank->ideal_ns += ns - inside;
    rank->since = max_u64(rank->since, model->now);
}

void mpi_catch_up(run_state_t *run)
{
    rank_state_t *const rank = run->index < run->model->ranks.count ? run->model->ranks.items[run->index] : NULL;
    if (rank && rank->depth)
        update(run->model, rank, 0);
}

uint32_t mpi_task(run_state_t *run, const thread_t *thread)
{
    if (thread->vp)
        vp_split(run->model, thread->vp);
    return thread->os ? os_cause(run->model, thread->os) : thread->vp ? thread->vp->task : thread->startup_task;
}

stamp_t stamp_now(run_state_t *run, const thread_t *thread)
{
    model_t *const model = run->model;
    const uint32_t cause = mpi_task(run, thread);
    const stamp_t stamp = {rank_of(run), model->now, rank_of(run)->ideal_ns, cause ? task_new(model) : 0};
    task_edge(model, &(step_t){.kind = EDGE_MESSAGE, .task = stamp.task, .cause = cause, .waited = true});
    return stamp;
}

void call_needs(model_t *model, const thread_t *thread, stamp_t stamp, wait_kind_t kind)
{
    if (stamp.rank && thread->call && thread->call->is_open)
        VECTOR_PUSH(&thread->call->needs, (need_t){stamp, kind});
    else
        task_release(model, stamp.task);
}

static void spend(model_t *model, thread_t *thread, phase_t phase, uint64_t start, uint64_t ns)
{
    if (ns && model->options.on_phase)
        model->options.on_phase(model->options.context, &thread->lane, phase, start, start + ns, 0);
}

static void compute(model_t *model, thread_t *thread, uint32_t label, uint64_t start, uint64_t ns, uint64_t off_ns)
{
    spend(model, thread, PHASE_WORK, start, ns - off_ns);
    spend(model, thread, PHASE_OFF_CPU, start + ns - off_ns, off_ns);
    task_run(model, thread->startup_task, SEGMENT_WORK, label, thread->lane.index, ns - off_ns);
    task_run(model, thread->startup_task, SEGMENT_OFF_CPU, label, thread->lane.index, off_ns);
}

/* Returns by how much the CPU time has fallen behind since the last reading. */
static uint64_t read_cpu(const model_t *model, mpi_call_t *call, const event_t *event)
{
    if (!has_cpu_reading(model, event))
        return 0;
    const cpu_clock_t last = call->cpu;
    call->cpu = (cpu_clock_t){true, event->ts, event->counters[model->cpu_counter]};
    return last.is_known ? elapsed(elapsed(last.ns, call->cpu.ns), elapsed(last.ts, event->ts)) : 0;
}

static void become_rank(run_state_t *run, thread_t *thread)
{
    thread_advance(run, thread, NULL, 0);
    thread->is_rank = thread->lane.schedules = true;
    thread->call->ended_at = run->model->now;
    task_release(run->model, thread->startup_task);
    thread->startup_task = task_new(run->model);
    task_begin(run->model, thread->startup_task);
}

static void close_call(run_state_t *run, thread_t *thread)
{
    mpi_call_t *const call = thread->call;
    rank_of(run)->depth -= call->is_open && !call->is_poll;
    for (size_t i = 0; i < call->needs.count; i++)
        task_release(run->model, call->needs.items[i].stamp.task);
    call->needs.count = 0;
    call->sampled = (deed_t){0};
    call->told_to = run->model->now;
    call->blocked_ns = thread->os ? thread->os->blocked_ns : 0;
    call->is_open = thread->is_in_mpi = false;
    call->ended_at = run->model->now;
    if (thread->vp && thread->phase == PHASE_SPIN)
        thread_enter(run, thread, PHASE_WORK);
}

void mpi_abandon_call(run_state_t *run, thread_t *thread)
{
    mpi_call_t *const call = thread->call;
    if (!call)
        return;
    if (thread->is_rank) {
        const uint64_t since = call->is_open ? call->start : call->ended_at;
        spend(run->model, thread, PHASE_UNKNOWN, since, elapsed(since, run->model->now));
        task_wait(run->model, thread->startup_task, SEGMENT_UNKNOWN, 0);
    }
    rank_state_t *const rank = rank_of(run);
    if ((call->is_open || thread->doubted) && rank->is_timed) {
        rank->totals.unknown_ns += elapsed(rank->since, run->model->now);
        rank->since = max_u64(rank->since, run->model->now);
    }
    matching_end_call(run, thread);
    close_call(run, thread);
}

void mpi_stop_being_rank(run_state_t *run, thread_t *thread)
{
    model_t *const model = run->model;
    if (thread->call->is_open || !rank_of(run)->is_timed) {
        task_note(model, thread->startup_task, STEP_FINISH, 0);
        mpi_abandon_call(run, thread);
    } else {
        compute(model, thread, unit_label(run, 0, 0), thread->call->ended_at,
                elapsed(thread->call->ended_at, model->now), 0);
        task_note(model, thread->startup_task, STEP_FINISH, 0);
    }
    task_note(model, thread->startup_task, STEP_LABEL, 0);
    thread->is_rank = false;
    thread->since = model->now;
}

uint32_t mpi_split(run_state_t *run, thread_t *thread, const event_t *event)
{
    mpi_call_t *const call = thread->call;
    if (!call->is_open) {
        const uint64_t ns = elapsed(call->ended_at, run->model->now);
        compute(run->model, thread, LABEL_PENDING, call->ended_at, ns, min_u64(ns, read_cpu(run->model, call, event)));
        call->ended_at += ns;
    }
    return thread->startup_task;
}

/* The time since the last sample or call went in `deed`, waits for a core included. What was blocked has no sample. */
static void tell_deeds(const thread_t *thread, deed_t deed)
{
    mpi_call_t *const call = thread->call;
    rank_state_t *const rank = rank_of(thread->run);
    const uint64_t now = thread->run->model->now, ns = elapsed(call->told_to, now);
    const uint64_t blocked_ns = thread->os ? min_u64(ns, elapsed(call->blocked_ns, thread->os->blocked_ns)) : 0;
    const uint32_t sleep = thread->os ? thread->os->slept_in : 0;
    rank_did(rank, (deed_t){call->told_to + blocked_ns, blocked_ns, sleep, sleep, rank});
    rank_did(rank, (deed_t){now, ns - blocked_ns, deed.key, deed.label, rank});
    call->told_to = now;
    call->blocked_ns += blocked_ns;
}

void mpi_begin_call(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    rank_state_t *const rank = rank_of(run);
    if (!thread->call)
        thread->call = xcalloc(1, sizeof *thread->call);
    mpi_call_t *const call = thread->call;
    if (call->is_open)
        mpi_abandon_call(run, thread);
    if (run->has_messages && !thread->is_rank && !thread->is_covered && !run_saw(run, TT_WORK_START))
        become_rank(run, thread);
    call->role = role_of(model, event->name);
    call->label = unit_label(run, event->site, event->name);
    const uint64_t ns = call->ended_at ? elapsed(call->ended_at, model->now) : 0, off_ns = read_cpu(model, call, event);
    if (thread->is_rank)
        compute(model, thread, call->label, model->now - ns, ns, min_u64(ns, off_ns));
    if (thread->is_rank && model->options.keeps_spans)
        task_note(model, thread->startup_task, STEP_LABEL, call->label);
    if (run->has_messages && call->ended_at)
        tell_deeds(thread, call->sampled.origin ? call->sampled : (deed_t){.key = call->label, .label = call->label});
    call->ready_ns = thread->os ? thread->os->ready_ns : 0;
    update(model, rank, 0);
    rank->is_timed &= call->role != ROLE_MPI_INIT && call->role != ROLE_MPI_FINALIZE;
    call->is_open = true;
    call->is_poll = call->role == ROLE_MPI_POLL;
    call->start = model->now;
    call->polled_ns = NOT_MEASURED;
    rank->depth += !call->is_poll;
    if (call->is_poll || !run->has_messages)
        return;
    thread_advance(run, thread, event, 0);
    mpi_task(run, thread);
    thread->is_in_mpi = true;
    if (thread->vp)
        thread_enter(run, thread, PHASE_SPIN);
}

void mpi_take_polling(const thread_t *thread, const event_t *event)
{
    if (thread->call)
        thread->call->polled_ns = event->arg;
}

void mpi_take_sample(const thread_t *thread, uint32_t label, const char *function)
{
    if (!thread->call || thread->is_in_mpi)
        return;
    thread->call->sampled =
        (deed_t){.key = function ? (uintptr_t)function : label, .label = label, .origin = rank_of(thread->run)};
    tell_deeds(thread, thread->call->sampled);
}

/* Returns the need that came last; or NULL. */
static const need_t *add_edges(run_state_t *run, const thread_t *thread, uint32_t task)
{
    model_t *const model = run->model;
    rank_state_t *const rank = rank_of(run);
    const need_t *last = NULL;
    for (size_t i = 0; i < thread->call->needs.count; i++) {
        const need_t *const need = &thread->call->needs.items[i];
        last = !last || need->stamp.ts > last->stamp.ts ? need : last;
        rank->ideal_ns = max_u64(rank->ideal_ns, rank->is_timed ? need->stamp.ideal_ns : 0);
        model->totals.dependencies += is_within(model);
        task_edge(model, &(step_t){.kind = EDGE_MESSAGE,
                                   .task = task,
                                   .cause = need->stamp.task,
                                   .waited = task && need->stamp.ts > task_at(model, task)->clock,
                                   .is_preemptive = true,
                                   .label = thread->call->label});
    }
    return last;
}

/* A series of polls has computing in it, which is taken to be spread evenly. */
static void add_call(run_state_t *run, thread_t *thread, const event_t *event, uint64_t mpi_ns, uint64_t off_ns)
{
    model_t *const model = run->model;
    rank_state_t *const rank = rank_of(run);
    const mpi_call_t *const call = thread->call;
    const uint64_t ns = elapsed(call->start, model->now);
    if (thread->is_rank) {
        compute(model, thread, call->label, call->start, ns - mpi_ns, 0);
        spend(model, thread, PHASE_IDLE, model->now - mpi_ns, mpi_ns);
    } else if (thread->is_in_mpi) {
        thread_advance(run, thread, event, 0);
    }
    const uint32_t task = !thread->is_in_mpi || !thread->vp ? mpi_task(run, thread) : thread->vp->task;
    const need_t *const last = add_edges(run, thread, task);
    const uint64_t rest_ns = task ? elapsed(task_at(model, task)->clock, model->now) : 0;
    if (thread->is_in_mpi && thread->os) { /* a rank can lack a core when its message comes */
        const uint64_t ready_ns = elapsed(call->ready_ns, thread->os->ready_ns);
        const uint64_t running_ns = elapsed(thread->os->switched_in_at, model->now);
        task_run(model, task, SEGMENT_READY, call->label, 0, min_u64(ready_ns, elapsed(running_ns, rest_ns)));
    } else if (last) {
        task_run(model, task, SEGMENT_OFF_CPU, call->label, thread->lane.index, min_u64(off_ns, rest_ns));
    }
    task_wait(model, task, SEGMENT_BLOCKED, call->label);
    const uint64_t late_ns = last && rank->is_timed ? min_u64(ns, elapsed(call->start, last->stamp.ts)) : 0;
    const uint64_t wait_ns = mpi_ns == ns ? late_ns : (uint64_t)((double)late_ns / (double)ns * (double)mpi_ns);
    if (wait_ns)
        charge_wait(model, rank, call->label, last, call->start, wait_ns);
    if (wait_ns && model->options.on_wait) {
        const uint64_t end = call->start + late_ns;
        model->options.on_wait(model->options.context,
                               &(ended_wait_t){WAITER_RANK, thread->lane.index, call->label, 0, end - wait_ns, end, 0,
                                               last->stamp.rank->number});
    }
    if (rank->is_timed)
        rank_did(rank, (deed_t){model->now, ns - late_ns, call->label, call->label, rank});
    rank->met_at = last ? model->now : rank->met_at;
}

void mpi_end_call(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    mpi_call_t *const call = thread->call;
    if (!call || !call->is_open)
        return;
    rank_state_t *const rank = rank_of(run);
    const uint64_t mpi_ns = min_u64(elapsed(call->start, model->now), call->is_poll ? call->polled_ns : NOT_MEASURED);
    update(model, rank, call->is_poll ? mpi_ns : 0);
    const uint64_t off_ns = read_cpu(model, call, event);
    matching_end_call(run, thread);
    if (run->has_messages)
        add_call(run, thread, event, mpi_ns, off_ns);
    if (call->role == ROLE_MPI_INIT) {
        rank->is_timed = true;
        rank->useful_ns = rank->ideal_ns = 0;
        rank->met_at = model->now;
    }
    rank->totals.chained_ns = rank->ideal_ns - rank->useful_ns;
    close_call(run, thread);
}

void mpi_free_call(thread_t *thread)
{
    if (!thread->call)
        return;
    VECTOR_FREE(&thread->call->needs);
    VECTOR_FREE(&thread->call->sends);
    free(thread->call);
}

void mpi_end_fragment(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event)
{
    if (!owner->fragment)
        return;
    piece_t piece = {.kind = PIECE_FRAGMENT, .from_site = owner->fragment->span.site};
    piece_report(run, thread, owner->meter, &owner->fragment->start, event, &piece);
    span_release(run->model, owner->fragment);
    owner->fragment = NULL;
}

void mpi_start_fragment(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event)
{
    if (!run->model->options.on_piece)
        return;
    if (!owner->fragment)
        owner->fragment = span_new(run->model);
    owner->fragment->span.site = event->site;
    meter_read(run, thread, owner->meter, event, &owner->fragment->start);
}
