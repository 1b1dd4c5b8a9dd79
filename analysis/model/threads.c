/* Splits each thread's time into phases. */
#include "analysis/model/state.h"

/* CPU time is read at least this often while events flow, so a longer stretch without a reading was not watched. */
enum { UNWATCHED_NS = 1000000 };

static void spend(run_state_t *run, thread_t *thread, phase_t phase, uint64_t ns, uint32_t site)
{
    if (!ns)
        return;
    const model_options_t *const options = &run->model->options;
    if (options->on_phase && !thread->is_covered && !thread->is_rank)
        options->on_phase(options->context, &thread->lane, phase, thread->since, thread->since + ns, site);
    thread->since += ns;
    if (phase == PHASE_WORK) {
        thread->vp->unit->unit.work_ns += ns;
        thread->work_ns += ns;
        return;
    }
    if (phase == PHASE_OFF_CPU) {
        thread->vp->unit->unit.off_cpu_ns += ns;
        thread->off_cpu_ns += ns;
        return;
    }
    thread->excused_ns += ns;
    if (phase == PHASE_STALL)
        thread->stall_ns += ns;
    else if (phase == PHASE_UNKNOWN)
        thread->between_ns = NOT_MEASURED;
    else if ((phase != PHASE_IDLE || run->gaps_are_waits) && thread->between_ns != NOT_MEASURED)
        thread->between_ns += ns;
}

static thread_t *find_thread(run_state_t *run, const event_t *event, uint64_t key)
{
    thread_t *const thread = map_get(&run->threads, key, 0);
    if (thread->lane.run)
        return thread;
    thread->run = run;
    thread->key = key;
    thread->lane = (lane_t){.run = run->run,
                            .index = run->model->lanes,
                            .tid = event->tid,
                            .core = event->has & HAS_CORE ? event->core : NO_CORE};
    thread->phase = PHASE_UNKNOWN;
    const bool is_startup = event->type == TT_MARK && role_of(run->model, event->name) == ROLE_STARTUP;
    thread->since = run->threads_are_vps || is_startup || run->has_forgotten_threads ? run->model->now : run->start;
    thread->between_ns = thread->startup_cpu_ns = NOT_MEASURED;
    thread->lane.first_ts = thread->since;
    os_attach(run->model, thread);
    run->model->lanes += !thread->is_covered;
    if (run->model->options.on_lane)
        run->model->options.on_lane(run->model->options.context, &thread->lane);
    return thread;
}

thread_t *thread_of(run_state_t *run, const event_t *event)
{
    const uint64_t key = event->has & HAS_TID ? event->tid : UINT64_C(1) << 32 | event->core;
    thread_t **const recent = &run->recent[event->core % RECENT_THREADS];
    if (!*recent || (*recent)->key != key) {
        if (*recent && (*recent)->lane.core == event->core && event->has & HAS_CORE)
            (*recent)->was_displaced = true;
        *recent = find_thread(run, event, key);
    }
    thread_t *const thread = *recent;
    thread->is_recent = true;
    if (thread->lane.core != event->core && event->has & HAS_CORE) {
        thread->lane.moved |= thread->lane.schedules && thread->lane.core != NO_CORE;
        thread->lane.core = event->core;
    }
    return thread;
}

/* How much of the `ns` of work that `event` closes was spent off the CPU. A unit's first edge after a pause has a
 * reading, so all that the thread's CPU time fell behind by belongs to this last stretch, but for what came outside
 * units. */
static uint64_t off_cpu(const thread_t *thread, const event_t *event, uint64_t cpu_ns, uint64_t ns)
{
    if (!thread->cpu.is_known || cpu_ns < thread->cpu.ns)
        return 0;
    const uint64_t passed = elapsed(thread->cpu.ts, event->ts);
    const uint64_t off = elapsed(cpu_ns - thread->cpu.ns + thread->excused_ns, passed);
    return min_u64(off + thread->overcounted_ns, ns);
}

/* Where the window cuts a stretch, nothing says in which part the thread was off the CPU: share it out evenly. */
static uint64_t off_cpu_within(const model_t *model, const thread_t *thread, const event_t *event, uint64_t ns)
{
    const uint64_t cpu_ns = event->counters[model->cpu_counter];
    if (!model->late && thread->cpu.ts >= model->options.window.from)
        return off_cpu(thread, event, cpu_ns, ns);
    const uint64_t passed = elapsed(thread->cpu.ts, event->ts);
    if (!passed)
        return 0;
    return min_u64(ns, (uint64_t)((double)off_cpu(thread, event, cpu_ns, passed) / (double)passed * (double)ns));
}

static uint64_t count_alone(run_state_t *run)
{
    run->alone_ns += run->in_units == 1 ? elapsed(run->alone_to, run->model->now) : 0;
    run->alone_to = max_u64(run->alone_to, run->model->now);
    return run->alone_ns;
}

void thread_advance(run_state_t *run, thread_t *thread, const event_t *event, uint32_t site)
{
    model_t *const model = run->model;
    uint64_t ns = elapsed(thread->since, model->now), stall = 0, off = 0;
    if (event && event->type == TT_STALL) {
        /* It is timed before it is stamped, so it can seem to start before the event that it follows. */
        const uint64_t began = max_u64(elapsed(event->arg, event->ts), max_u64(thread->since, thread->last_event_at));
        stall = elapsed(began, model->now);
        ns -= stall;
    }
    const bool has_cpu = event && has_cpu_reading(model, event);
    phase_t phase = thread->phase;
    if (thread->is_covered) {
        const uint64_t cpu_ns = thread->os ? os_cpu_ns(model, thread->os) : thread->cpu.ns + ns;
        off = phase == PHASE_WORK ? elapsed(cpu_ns - thread->cpu.ns, ns) : 0;
        thread->cpu.ns = cpu_ns;
        model->totals.covered_stall_ns += stall;
    } else if (phase == PHASE_WORK && has_cpu) {
        thread->excused_ns += stall;
        off = off_cpu_within(model, thread, event, ns);
    } else if (phase == PHASE_WORK && thread->cpu.is_known && event && event->type == TT_STALL) {
        ns = 0; /* left to the next reading, which will say how much of it was work */
    } else if (phase == PHASE_WORK && !event && thread->cpu.is_known && ns > UNWATCHED_NS) {
        phase = PHASE_UNKNOWN;
    } else if (phase == PHASE_WORK && thread->cpu.is_known && ns > UNWATCHED_NS && run->gaps_are_waits) {
        off = ns - UNWATCHED_NS / 10; /* it was preempted after it had seen that no reading was due */
        thread->excused_ns += off;
    }
    if (thread->unread.count && (ns || !stall))
        vp_settle_unread(model, thread, ns + stall, phase == PHASE_WORK ? ns - off : 0, off);
    if (phase == PHASE_WORK && ns) {
        const uint64_t alone_ns = count_alone(run);
        thread->vp->unit->unit.alone_ns += alone_ns - thread->alone_mark;
        thread->alone_mark = alone_ns;
    }
    if (phase == PHASE_SPIN && has_cpu && thread->cpu.is_known) { /* a spinner can be preempted too */
        const uint64_t spun = min_u64(ns, elapsed(thread->cpu.ns, event->counters[model->cpu_counter]));
        spend(run, thread, PHASE_IDLE, ns - spun, 0);
        ns = spun;
    }
    spend(run, thread, phase, ns - off, site);
    spend(run, thread, PHASE_OFF_CPU, off, site);
    spend(run, thread, PHASE_STALL, stall, 0);
    if (has_cpu && !thread->is_covered) {
        const uint64_t used = elapsed(thread->cpu.ns, event->counters[model->cpu_counter]);
        thread->overcounted_ns =
            thread->cpu.is_known ? elapsed(used, thread->overcounted_ns + thread->work_ns - thread->work_ns_when_read)
                                 : 0;
        model->totals.read_cpu_ns += thread->cpu.is_known ? used : 0;
        model->totals.read_work_ns += thread->cpu.is_known ? thread->work_ns - thread->work_ns_when_read : 0;
        thread->work_ns_when_read = thread->work_ns;
        thread->cpu.is_known = model->totals.has_cpu_time = true;
        thread->cpu.ts = event->ts;
        thread->cpu.ns = event->counters[model->cpu_counter];
        thread->excused_ns = 0;
    }
}

void thread_enter(run_state_t *run, thread_t *thread, phase_t phase)
{
    if ((thread->phase == PHASE_IDLE) != (phase == PHASE_IDLE)) {
        count_idle_ready(run);
        run->idle = phase == PHASE_IDLE ? run->idle + 1 : run->idle - 1;
    }
    if ((thread->phase == PHASE_WORK) != (phase == PHASE_WORK)) {
        count_idle_ready(run);
        thread->alone_mark = count_alone(run);
        run->in_units = phase == PHASE_WORK ? run->in_units + 1 : run->in_units - 1;
        if (thread->unread.count)
            vp_settle_unread(run->model, thread, 0, 0, 0);
    }
    thread->phase = phase;
}

void thread_begin_gap(run_state_t *run, thread_t *thread)
{
    count_idle_ready(run);
    thread->between_ns = 0;
    thread->starved_mark = run->starved_ns;
    thread->was_displaced = false;
}

uint64_t thread_end_gap(run_state_t *run, const thread_t *thread)
{
    if (thread->vp || run->threads_are_vps)
        return NOT_MEASURED;
    if (!run->gaps_are_waits || thread->between_ns == NOT_MEASURED)
        return thread->between_ns;
    /* No event tells an adapter's idle time from its overhead. Waiting for work or for a core is no overhead. */
    if (thread->was_displaced) {
        run->model->totals.displaced_gaps += is_within(run->model);
        return NOT_MEASURED;
    }
    count_idle_ready(run);
    return elapsed(run->starved_ns - thread->starved_mark, thread->between_ns);
}

void thread_free(model_t *model, thread_t *thread)
{
    vp_settle_unread(model, thread, 0, 0, 0);
    VECTOR_FREE(&thread->unread);
    mpi_free_call(thread);
    task_release(model, thread->startup_task);
    task_release(model, thread->last_task);
}

void thread_remove(run_state_t *run, thread_t *thread)
{
    thread_enter(run, thread, PHASE_UNKNOWN);
    thread_free(run->model, thread);
    memset(run->recent, 0, sizeof run->recent);
    map_remove(&run->threads, thread->key, 0);
}
