/* Splits each thread's time into phases. */
#include "analysis/model/state.h"

/* CPU time is read at least this often while events flow, so a longer stretch without a reading was not watched. */
enum { UNWATCHED_NS = 1000000 };

static void spend(run_state_t *run, thread_t *thread, phase_t phase, uint64_t ns, uint32_t site)
{
    if (!ns)
        return;
    const model_options_t *const options = &run->model->options;
    if (options->on_phase)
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
    thread->key = key;
    thread->lane = (lane_t){
        run->run, run->model->lanes++, event->tid, event->has & HAS_CORE ? event->core : NO_CORE, false, false};
    thread->phase = PHASE_UNKNOWN;
    thread->since = run->threads_are_vps ? run->model->now : run->start;
    thread->between_ns = thread->polled_ns = NOT_MEASURED;
    return thread;
}

thread_t *thread_of(run_state_t *run, const event_t *event)
{
    const uint64_t key = event->has & HAS_TID ? event->tid : UINT64_C(1) << 32 | event->core;
    thread_t **const recent = &run->recent[event->core % RECENT_THREADS];
    if (!*recent || (*recent)->key != key)
        *recent = find_thread(run, event, key);
    thread_t *const thread = *recent;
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
    return min_u64(off, ns);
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

void thread_advance(run_state_t *run, thread_t *thread, const event_t *event, uint32_t site)
{
    model_t *const model = run->model;
    uint64_t ns = elapsed(thread->since, model->now), stall = 0, off = 0;
    if (event && event->type == TT_STALL) {
        const uint64_t began = max_u64(elapsed(event->arg, event->ts), thread->since);
        stall = elapsed(began, model->now);
        ns -= stall;
    }
    const bool has_cpu = event && has_cpu_reading(model, event);
    phase_t phase = thread->phase;
    if (phase == PHASE_WORK && has_cpu) {
        thread->excused_ns += stall;
        off = off_cpu_within(model, thread, event, ns);
    } else if (phase == PHASE_WORK && thread->cpu.is_known && event && event->type == TT_STALL) {
        ns = 0; /* left to the next reading, which will say how much of it was work */
    } else if (phase == PHASE_WORK && !event && thread->cpu.is_known && ns > UNWATCHED_NS) {
        phase = PHASE_UNKNOWN;
    }
    spend(run, thread, phase, ns - off, site);
    spend(run, thread, PHASE_OFF_CPU, off, site);
    spend(run, thread, PHASE_STALL, stall, 0);
    if (has_cpu) {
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
    thread->phase = phase;
}

void thread_remove(run_state_t *run, thread_t *thread)
{
    thread_enter(run, thread, PHASE_UNKNOWN);
    memset(run->recent, 0, sizeof run->recent);
    map_remove(&run->threads, thread->key, 0);
}
