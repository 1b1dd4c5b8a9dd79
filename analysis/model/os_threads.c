/* A thread's time on and off the CPU, as phases of its lane and as segments of the task that it runs.
 *
 * That task is the thread's own, unless a scheduler or an adapter says that it is in a VP's unit. So a unit gets the
 * kernel's exact CPU time, its samples, and the waits that no adapter sees. A scheduler's loop belongs to no task.
 */
#include "analysis/model/os.h"

static bool is_runnable(os_state_t state)
{
    return state == OS_RUNNING || state == OS_RUNNABLE;
}

os_thread_t *os_add(kernel_t *kernel, uint32_t tid, process_t *process)
{
    model_t *const model = kernel->run->model;
    os_thread_t *const os = map_get(&kernel->threads, tid, 0);
    *os = (os_thread_t){.lane = {.run = kernel->run->run,
                                 .index = model->lanes++,
                                 .tid = tid,
                                 .core = NO_CORE,
                                 .moved = true,
                                 .schedules = true,
                                 .pid = process->pid,
                                 .program = process->program,
                                 .first_ts = model->now},
                        .kernel = kernel,
                        .process = process,
                        .since = model->now,
                        .stopped_at = model->now,
                        .activity = PHASE_WORK,
                        .own_task = task_new(model),
                        .ready_label = process->label};
    os->task = task_hold(model, os->own_task);
    process->threads++;
    return os;
}

void os_remove(model_t *model, os_thread_t *os)
{
    os_enter(model, os, OS_UNKNOWN);
    if (os->twin)
        os->twin->os = NULL;
    task_release(model, os->task);
    task_release(model, os->own_task);
    if (!--os->process->threads)
        process_free(model, os->kernel, os->process);
    map_remove(&os->kernel->threads, os->lane.tid, 0);
}

static void spend(model_t *model, os_thread_t *os, phase_t phase, uint64_t ns)
{
    if (ns && model->options.on_phase)
        model->options.on_phase(model->options.context, &os->lane, phase, os->since, os->since + ns, 0);
    os->since += ns;
}

/* The kernel does not know when a hypervisor takes its CPU away, but the next sample is then overdue. */
static uint64_t stolen_ns(const model_t *model, const os_thread_t *os)
{
    const uint64_t period_ns = os->kernel->period_ns, due = os->sampled_at + period_ns + period_ns / 4;
    return os->kernel->is_punctual ? elapsed(max_u64(due, os->since), model->now) : 0;
}

static void run_on_cpu(model_t *model, os_thread_t *os, uint32_t task, uint64_t ns)
{
    const uint64_t stolen = stolen_ns(model, os);
    ns -= stolen;
    const uint64_t spun = os->activity == PHASE_WORK ? min_u64(ns, os->spin_ns) : 0;
    os->cpu_ns += ns;
    os->spin_ns -= spun;
    spend(model, os, os->activity, ns - spun);
    spend(model, os, PHASE_SPIN, spun);
    task_run(model, task, SEGMENT_WORK, os->in_unit ? LABEL_PENDING : os->process->label, os->lane.index, ns - spun);
    task_run(model, task, SEGMENT_SPINNING, os->ready_label, os->lane.index, spun);
    spend(model, os, os->activity == PHASE_IDLE ? PHASE_IDLE : PHASE_OFF_CPU, stolen);
    task_run(model, task, SEGMENT_READY, os->process->label, os->lane.index, stolen);
    task_wait(model, task, SEGMENT_UNKNOWN, 0);
}

void os_advance(model_t *model, os_thread_t *os)
{
    const uint64_t ns = os ? elapsed(os->since, model->now) : 0;
    if (!ns)
        return;
    const uint32_t task = os->in_call || os->in_mpi ? 0 : os->task;
    os->ready_ns += os->state == OS_RUNNABLE ? ns : 0;
    os->blocked_ns += os->state == OS_BLOCKED ? ns : 0;
    if (os->state == OS_RUNNING) {
        run_on_cpu(model, os, task, ns);
    } else if (os->state == OS_RUNNABLE) {
        spend(model, os, os->activity == PHASE_IDLE ? PHASE_IDLE : PHASE_OFF_CPU, ns);
        task_wait(model, task, SEGMENT_READY, os->ready_label);
    } else if (os->state == OS_BLOCKED) {
        spend(model, os, PHASE_IDLE, ns);
    } else {
        spend(model, os, PHASE_UNKNOWN, ns);
        task_wait(model, task, SEGMENT_UNKNOWN, 0);
    }
}

void os_enter(model_t *model, os_thread_t *os, os_state_t state)
{
    os_advance(model, os);
    if (os->state == OS_BLOCKED && state != OS_BLOCKED && model->options.on_wait && model->now > os->stopped_at)
        model->options.on_wait(model->options.context,
                               &(ended_wait_t){WAITER_KERNEL, os->lane.index, os->block_label, os->lock, os->stopped_at,
                                               model->now, 0, os->waker ? os->waker - 1 : NO_WAKER});
    if (state != os->state && model->options.on_state)
        model->options.on_state(
            model->options.context,
            &(state_change_t){&os->lane, state, model->now, os->waker ? os->waker - 1 : NO_WAKER, os->block_label});
    os->waker = os->lock = 0;
    os->kernel->runnable += (uint32_t)is_runnable(state) - is_runnable(os->state);
    os->sampled_at = state == OS_RUNNING && os->state != OS_RUNNING ? model->now : os->sampled_at;
    os->state = state;
    os->spin_signs = state == OS_BLOCKED ? 0 : os->spin_signs;
    os_count_worker(os);
}

uint64_t os_cpu_ns(model_t *model, os_thread_t *os)
{
    os_advance(model, os);
    return os->cpu_ns;
}

uint32_t os_cause(model_t *model, os_thread_t *os)
{
    os_advance(model, os);
    return os->task ? os->task : os->process->last_unit ? os->process->last_unit : os->own_task;
}

static const vp_t *waiting_vp(const os_thread_t *os)
{
    return os->in_call && os->twin ? map_find(&os->twin->run->vps, os->twin->waiting_vp, 0) : NULL;
}

role_t os_wait_role(model_t *model, const os_thread_t *os)
{
    const vp_t *const vp = waiting_vp(os);
    return labels_meaning(&model->labels, vp ? vp->last_label : os->block_label)->role;
}

void os_wake(model_t *model, os_thread_t *os, edge_kind_t kind, uint32_t cause, const os_thread_t *waker)
{
    const bool waited = os->state == OS_BLOCKED;
    const vp_t *const vp = waiting_vp(os);
    os->waker = waker ? 1 + waker->lane.index : os->waker;
    if (waited && !vp && !os->in_call && !os->in_mpi && kind == EDGE_WAKE && role_takes_lock(os_wait_role(model, os)))
        os->lock = lock_waited_in(model, os->block_label);
    os_enter(model, os, waited ? OS_RUNNABLE : os->state);
    if (os->in_mpi || (os->in_call && (os->is_explained || !waited)))
        return;
    step_t edge = {.kind = (uint8_t)kind,
                   .task = os->task,
                   .cause = cause,
                   .waited = waited,
                   .is_preemptive = true,
                   .keeps_order = vp && vp->is_holder_unknown,
                   .label = vp ? vp->last_label : os->ready_label};
    if (kind == EDGE_WAKE && waited)
        edge.kind = (uint8_t)edge_kind_for(os_wait_role(model, os));
    if (edge.kind == EDGE_LOCK)
        edge.lock = vp ? vp->lock : lock_waited_in(model, os->block_label);
    if (edge.kind == EDGE_LOCK && !vp)
        lock_waited(model, edge.lock, os->block_label, elapsed(os->stopped_at, model->now));
    if (edge.kind == EDGE_LOCK && !vp && waker && waker->last_sample && waker->sampled_at > os->stopped_at)
        lock_sampled(model, edge.lock, waker->last_sample, os->kernel->period_ns);
    if (kind == EDGE_WAKE && waited && !vp && os_wait_role(model, os) == ROLE_BARRIER) /* it waits for both */
        task_edge(model, &(step_t){.kind = EDGE_ARRIVAL,
                                   .task = cause,
                                   .cause = os->task,
                                   .is_preemptive = true,
                                   .label = os->ready_label});
    os->is_explained = waited;
    model->totals.dependencies += is_within(model);
    task_edge(model, &edge);
    if (os->state == OS_RUNNING)
        task_wait(model, os->task, SEGMENT_READY, os->ready_label);
}

os_thread_t *os_waiting_as(const run_state_t *run, const vp_t *vp)
{
    const thread_t *const thread = vp->waits_on ? map_find(&run->threads, vp->waits_on, 0) : NULL;
    return thread && thread->os && thread->os->in_call && thread->waiting_vp == vp->id ? thread->os : NULL;
}

bool os_explain_wait(model_t *model, os_thread_t *os, bool has_waker)
{
    const bool was_explained = os->is_explained;
    os->is_explained = true;
    if (has_waker && os->state == OS_BLOCKED)
        os_enter(model, os, OS_RUNNABLE);
    return was_explained;
}

void os_attach(model_t *model, thread_t *thread)
{
    for (size_t i = 0; i < model->kernels.count && !thread->os; i++) {
        const kernel_t *const kernel = model->kernels.items[i];
        if (strcmp(kernel->run->job, thread->run->job) == 0)
            thread->os = map_find(&kernel->threads, thread->lane.tid, 0);
    }
    if (!thread->os)
        return;
    if (thread->os->twin) /* from before an exec */
        thread->os->twin->os = NULL;
    thread->os->twin = thread;
    thread->is_covered = true;
    thread->lane.index = thread->os->lane.index;
    thread->since = model->now;
    thread->cpu = (cpu_clock_t){true, model->now, os_cpu_ns(model, thread->os)};
    model->totals.has_cpu_time = true;
}

static void run_own_task(model_t *model, os_thread_t *os, uint32_t after)
{
    if (after != os->own_task) {
        task_edge(model, &(step_t){.kind = EDGE_CREATE, .task = os->own_task, .cause = after, .waited = true});
        task_wait(model, os->own_task, SEGMENT_SCHEDULER, 0);
    }
    task_assign(model, &os->task, os->own_task);
}

void os_inherit(model_t *model, os_thread_t *os)
{
    if (os->task)
        task_assign(model, &os->own_task, os->task);
    if (os->in_call && os->state == OS_BLOCKED) /* the adapter has accounted for the wait so far */
        os->stopped_at = model->now;
    os->in_unit = os->in_call = false;
}

void os_follow(model_t *model, const thread_t *thread, bool is_leaving)
{
    os_thread_t *const os = thread->os;
    const vp_t *const waiting =
        thread->waiting_vp && !is_leaving ? map_find(&thread->run->vps, thread->waiting_vp, 0) : NULL;
    const vp_t *const vp = thread->vp ? thread->vp : waiting;
    const bool is_scheduling = !vp && !is_leaving && thread->run->has_workers && thread->phase != PHASE_UNKNOWN &&
                               (thread->looping || thread->phase != PHASE_BETWEEN);
    os_advance(model, os);
    os_see_spin(model, os, false);
    if (os->in_unit && os->task)
        task_assign(model, &os->process->last_unit, os->task);
    if (vp)
        task_assign(model, &os->task, vp->task);
    else if (os->in_call) /* the VP was the thread */
        os_inherit(model, os);
    else if (is_scheduling)
        task_assign(model, &os->task, 0);
    else
        run_own_task(model, os, os_cause(model, os));
    os->is_explained &= os->in_call;
    os->in_unit = thread->vp != NULL;
    os->in_call = vp && !thread->vp;
    os->in_mpi = thread->is_in_mpi;
    os->activity = os->in_mpi || (os->in_call && vp && vp->last_role == ROLE_SPIN) ? PHASE_SPIN
                   : !is_scheduling                                                ? PHASE_WORK
                   : thread->phase == PHASE_BETWEEN                                ? PHASE_LOOP
                                                                                   : thread->phase;
    os->lane.is_worker |= thread->lane.is_worker;
}

void os_detach(model_t *model, thread_t *thread)
{
    if (!thread->os)
        return;
    os_follow(model, thread, true);
    thread->os->twin = NULL;
    thread->os = NULL;
}
