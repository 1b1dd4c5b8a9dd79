/* The interpreter of the kernel's events.
 *
 *            switch_in               switch_out
 *   runnable ---------> running ---------------------> blocked
 *      ^  ^----------------' preempted                    |
 *      '---------------------------------- wakeup --------'
 *
 * A blocked thread can also be switched in with no wakeup: a timer, a device, a task outside the job or the end of one
 * within it has woken it. A wakeup can come just before the switch_out that it ends. After a loss, any event can.
 */
#include "analysis/model/os.h"

#include "base/alloc.h"
#include "base/parse.h"

#include <math.h>

enum { EARLY_WAKEUP_NS = 50000, YIELD_NS = 30000, DEFAULT_PERIOD_NS = 1000000 };

/* Of the numbers for frames that no line has defined yet, how many may be skipped. */
#define MOST_SKIPPED_FRAMES (UINT64_C(1) << 24)

static const term_t terms[] = {{"preempted", ROLE_PREEMPTED}, {"process", ROLE_PROCESS}, {0}};

const interpreter_t kernel_interpreter = {"kernel", terms, .gaps_are_waits = false};

static uint64_t annotated_count(const run_state_t *run, const char *path)
{
    char *const text = input_run_text(run->model->input, run->run, path);
    uint64_t count = 0;
    const bool is_count = tt_parse_count(text, &count);
    free(text);
    return is_count && count < UINT32_MAX ? count : 0;
}

static void choose_processes(kernel_t *kernel, const input_t *input)
{
    for (size_t i = 0; i < input_run_count(input); i++) {
        const run_t *const run = input_run(input, i);
        char *const job = input_run_text(input, run, "job.id");
        if (!input_run_now(input, run).is_kernel && strcmp(job, kernel->run->job) == 0)
            VECTOR_PUSH(&kernel->wanted, (uint32_t)fmin(fmax(input_run_number(input, run, "pid"), 0), UINT32_MAX));
        free(job);
    }
}

static kernel_t *kernel_of(run_state_t *run)
{
    if (run->kernel)
        return run->kernel;
    model_t *const model = run->model;
    kernel_t *const kernel = run->kernel = xcalloc(1, sizeof *kernel);
    char *const level = input_run_text(model->input, run->run, "annotations.kernel");
    *kernel = (kernel_t){run, MAP_OF(os_thread_t), MAP_OF(process_t),
                         .period_ns = annotated_count(run, "annotations.kernel.period_ns"),
                         .sees_wakers = strcmp(level, "user") != 0};
    free(level);
    kernel->period_ns = kernel->period_ns ? kernel->period_ns : DEFAULT_PERIOD_NS;
    if (run->run->is_companion)
        choose_processes(kernel, model->input);
    VECTOR_PUSH(&model->kernels, kernel);
    model->serves |= input_run_has(model->input, run->run, "kernel.attached");
    model->totals.kernel = kernel->sees_wakers && model->totals.kernel != KERNEL_USER ? KERNEL_FULL : KERNEL_USER;
    model->totals.cpus = max_u64(model->totals.cpus, annotated_count(run, "annotations.kernel.cpus"));
    model->totals.period_ns = kernel->period_ns;
    model->totals.has_cpu_time = true;
    return kernel;
}

static bool is_wanted(const kernel_t *kernel, uint64_t pid)
{
    for (size_t i = 0; i < kernel->wanted.count; i++)
        if (kernel->wanted.items[i] == pid)
            return true;
    return !kernel->run->run->is_companion;
}

/* A thread that no fork has announced. */
static os_thread_t *adopt(kernel_t *kernel, uint32_t tid, uint64_t pid, uint32_t program)
{
    if (!tid || !is_wanted(kernel, pid))
        return NULL;
    model_t *const model = kernel->run->model;
    process_t *const process = process_get(kernel, (uint32_t)pid);
    if (!process->label)
        process_set_program(model, process, program);
    os_thread_t *const os = os_add(kernel, tid, process);
    task_begin(model, os->own_task);
    if (model->serves) {
        os->block_label = labels_add(&model->labels, (label_t){LABEL_BLOCK, .program = process->program});
        os_enter(model, os, OS_BLOCKED);
    }
    return os;
}

static uint32_t stack_numbered(kernel_t *kernel, uint64_t number)
{
    const uint32_t stack = number < kernel->stacks.count ? kernel->stacks.items[number] : 0;
    return stack || !number ? stack : labels_add_stack(&kernel->run->model->labels, (stack_node_t){0});
}

static void on_frame(kernel_t *kernel, const event_t *event)
{
    const uint32_t stack =
        labels_add_stack(&kernel->run->model->labels, (stack_node_t){event->site, stack_numbered(kernel, event->arg)});
    if (event->unit < kernel->stacks.count + MOST_SKIPPED_FRAMES && event->unit < 4 * MOST_SKIPPED_FRAMES)
        *VECTOR_AT(&kernel->stacks, event->unit) = stack;
}

static uint32_t stack_label(const os_thread_t *os, label_kind_t kind, const event_t *event)
{
    return labels_add(
        &os->kernel->run->model->labels,
        (label_t){kind, event->site, stack_numbered(os->kernel, event->arg), event->name, os->process->program});
}

/* Its own event shows that it is on the CPU, but not since when. */
static void see_running(model_t *model, os_thread_t *os)
{
    if (os->state == OS_RUNNING)
        return;
    const uint64_t now = model->now;
    model->now = os->since;
    os_enter(model, os, OS_UNKNOWN);
    model->now = now;
    os_enter(model, os, OS_RUNNING);
}

static void end_block(model_t *model, os_thread_t *os)
{
    const role_t role = os_wait_role(model, os);
    if (os->woken_early_at && elapsed(os->woken_early_at, os->stopped_at) < EARLY_WAKEUP_NS && role != ROLE_SLEEP) {
        const uint64_t now = model->now;
        model->now = os->since;
        os_enter(model, os, OS_RUNNABLE);
        model->now = now;
        os->is_explained = os->in_call ? os->is_explained : true;
    } else if (!os->in_mpi && !os_wake_by_ending(model, os) && !os->in_call) {
        os_advance(model, os);
        task_sleep(model, os->task, os->block_label, role_reason(role, os->kernel->sees_wakers) == REASON_SLEEP);
        os_join_ended(model, os, true);
    }
}

static void on_switch_in(model_t *model, os_thread_t *os)
{
    const bool was_blocked = os->state == OS_BLOCKED;
    if (was_blocked)
        end_block(model, os);
    if (os->twin && os->state != OS_UNKNOWN)
        span_saw_wait(span_around(os->twin), os->block_label, elapsed(os->stopped_at, model->now));
    os_enter(model, os, OS_RUNNING);
    os->woken_early_at = os->last_sample = 0;
    os->switched_in_at = model->now;
    os->ready_label = os->process->label;
}

static void on_switch_out(model_t *model, os_thread_t *os, const event_t *event)
{
    const bool is_preempted = role_of(model, event->name) == ROLE_PREEMPTED;
    see_running(model, os);
    os_enter(model, os, is_preempted ? OS_RUNNABLE : OS_BLOCKED);
    if (!is_preempted)
        os_stop_joining(model, os);
    /* On a busy machine, a spinner yields long before its next sample. */
    const uint64_t turn_ns = elapsed(os->switched_in_at, model->now);
    if (is_preempted && (turn_ns < YIELD_NS || !os->is_seen_spinning))
        os_see_spin(model, os, turn_ns < YIELD_NS);
    os->stopped_at = model->now;
    os->block_label = os->ready_label = is_preempted ? os->process->label : stack_label(os, LABEL_BLOCK, event);
    os->slept_in = is_preempted ? os->slept_in : os->block_label;
    os->is_explained &= is_preempted || (os->in_call && !os->kernel->sees_wakers);
}

static void on_wakeup(model_t *model, kernel_t *kernel, os_thread_t *waker, uint64_t tid)
{
    os_thread_t *const os = map_find(&kernel->threads, tid, 0);
    if (!os || os == waker)
        return;
    if (!waker && os->state == OS_BLOCKED) {
        end_block(model, os);
        os_enter(model, os, OS_RUNNABLE);
    } else if (waker) {
        see_running(model, waker);
        waker->lane.wakes++;
        os_see_spin(model, waker, false); /* whom it wakes may well preempt it */
        os->woken_early_at = os->state == OS_RUNNING ? model->now : 0;
        os_wake(model, os, EDGE_WAKE, os_cause(model, waker), waker);
    }
}

static void on_fork(model_t *model, kernel_t *kernel, os_thread_t *parent, const event_t *event)
{
    const bool is_process = role_of(model, event->name) == ROLE_PROCESS;
    const uint32_t tid = (uint32_t)event->arg;
    os_thread_t *const earlier = map_find(&kernel->threads, tid, 0);
    if (!tid || (earlier && earlier == parent) || (is_process ? !is_wanted(kernel, tid) : !parent))
        return;
    if (earlier) /* its exit was lost */
        os_remove(model, earlier);
    if (!parent) {
        adopt(kernel, tid, tid, 0);
        return;
    }
    see_running(model, parent);
    os_advance(model, parent);
    os_join_ended(model, parent, false);
    process_t *const process = is_process ? process_get(kernel, tid) : parent->process;
    if (is_process) {
        process->parent = parent->process->pid;
        process->creator = parent->lane.tid;
        process_set_program(model, process, parent->process->program);
    }
    os_thread_t *const os = os_add(kernel, tid, process);
    os->creator = parent->lane.tid;
    os->waker = 1 + parent->lane.index;
    os->lane.name = parent->lane.name;
    parent->lane.has_created = true;
    model->totals.dependencies += is_within(model);
    task_edge(model,
              &(step_t){.kind = EDGE_CREATE, .task = os->task, .cause = os_cause(model, parent), .waited = true});
    os_enter(model, os, OS_RUNNABLE);
}

static void on_exec(model_t *model, os_thread_t *os, const event_t *event)
{
    if (os->twin)
        os_detach(model, os->twin);
    see_running(model, os);
    os_advance(model, os);
    process_set_program(model, os->process, event->name);
    os->process->leader_has_ended = false;
    os->lane.name = os->lane.program = event->name;
    os->ready_label = os->process->label;
}

static void on_sample(model_t *model, os_thread_t *os, const event_t *event)
{
    kernel_t *const kernel = os->kernel;
    const uint32_t label = stack_label(os, LABEL_SAMPLE, event);
    const meaning_t meaning = *labels_meaning(&model->labels, label);
    const vp_t *const vp = os->twin ? os->twin->vp : NULL;
    const bool spins = meaning.role == ROLE_SPIN || os->activity == PHASE_SPIN;
    see_running(model, os);
    if (spins && os->activity == PHASE_WORK) {
        os->spin_ns = min_u64(os->spin_ns, kernel->period_ns) + kernel->period_ns;
        os->ready_label = label;
    }
    os_advance(model, os);
    os->ready_label = os->process->label;
    os_stop_joining(model, os);
    kernel->is_punctual |= kernel->sees_wakers && os->last_sample && is_within(model) &&
                           model->now - os->sampled_at < kernel->period_ns + kernel->period_ns / 10;
    os->sampled_at = model->now;
    os->is_seen_spinning = spins;
    os_see_spin(model, os, spins);
    os->last_sample = label;
    if (!is_within(model) || os->activity == PHASE_IDLE)
        return;
    if (!spins)
        task_write(model, &(step_t){.type = STEP_SAMPLE,
                                    .task = os->in_call ? 0 : os->task,
                                    .label = label,
                                    .ns = kernel->period_ns});
    if (os->twin && !spins)
        mpi_take_sample(os->twin, label, meaning.function);
    if (vp && !spins)
        lock_sampled(model, vp->held, label, kernel->period_ns);
    if (os->twin)
        span_saw_sample(span_around(os->twin), meaning.function);
    if (model->options.on_sample)
        model->options.on_sample(model->options.context,
                                 &(stack_sample_t){&os->lane, &model->labels, label, kernel->period_ns,
                                                   kernel->runnable, spins, model->now});
}

bool kernel_take(run_state_t *run, const event_t *event)
{
    model_t *const model = run->model;
    kernel_t *const kernel = kernel_of(run);
    os_thread_t *os = map_find(&kernel->threads, event->tid, 0);
    const bool names_process = event->type == TT_THREAD_NAME || event->type == TT_EXEC;
    if (!os && event->type != TT_FRAME && event->type != TT_EXIT)
        os = adopt(kernel, event->tid, names_process && event->arg ? event->arg : event->tid,
                   names_process ? event->name : 0);
    if (os && (event->type == TT_SWITCH_IN || os->state != OS_RUNNING))
        os->lane.core = event->core;
    if (event->type == TT_FRAME)
        on_frame(kernel, event);
    else if (event->type == TT_WAKEUP)
        on_wakeup(model, kernel, os, event->arg);
    else if (event->type == TT_FORK)
        on_fork(model, kernel, os, event);
    if (!os)
        return false;
    if (event->type == TT_SWITCH_IN) {
        on_switch_in(model, os);
    } else if (event->type == TT_SWITCH_OUT) {
        on_switch_out(model, os, event);
    } else if (event->type == TT_SAMPLE) {
        on_sample(model, os, event);
    } else if (event->type == TT_EXEC) {
        on_exec(model, os, event);
    } else if (event->type == TT_THREAD_NAME) {
        os->lane.name = event->name;
    } else if (event->type == TT_EXIT) {
        see_running(model, os);
        os_exit(model, os);
        return true;
    }
    return true;
}

void kernel_take_loss(run_state_t *run, const event_t *event)
{
    model_t *const model = run->model;
    const uint64_t now = model->now;
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->kernel->threads, entry));) {
        os_thread_t *const os = entry->value;
        if (os->state != OS_RUNNING || (event->has & HAS_CORE && os->lane.core != event->core))
            continue;
        model->now = os->since;
        os_enter(model, os, OS_UNKNOWN);
    }
    model->now = now;
}

void kernel_catch_up(run_state_t *run)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->kernel->threads, entry));)
        os_advance(run->model, entry->value);
}

void kernel_write_waits(const kernel_t *kernel, const run_state_t *run)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&kernel->threads, entry));) {
        os_thread_t *const os = entry->value;
        if (kernel->run != run && (!os->twin || os->twin->run != run))
            continue;
        os_advance(run->model, os);
        if (os->state == OS_BLOCKED && !os->in_call && !os->in_mpi)
            task_wait(run->model, os->task, SEGMENT_BLOCKED, os->block_label);
        if (os->twin && kernel->run == run)
            task_assign(run->model, &os->twin->last_task, os->task);
    }
}

/* The threads that outlast the recording or the window end no job, so the path is the chain with the most work. */
void kernel_cut_off(run_state_t *run)
{
    model_t *const model = run->model;
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->kernel->threads, entry));) {
        os_thread_t *const os = entry->value;
        os_advance(model, os);
        task_write(model, &(step_t){.type = STEP_FINISH, .task = os->task, .is_cut_off = true});
        model->totals.end = max_u64(model->totals.end, model->now);
    }
}

void kernel_finish(run_state_t *run)
{
    model_t *const model = run->model;
    kernel_t *const kernel = run->kernel;
    if (!run->passed_window)
        kernel_cut_off(run);
    VECTOR(os_thread_t *) left = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&kernel->threads, entry));)
        VECTOR_PUSH(&left, entry->value);
    for (size_t i = 0; i < left.count; i++)
        os_remove(model, left.items[i]);
    VECTOR_FREE(&left);
    task_release(model, kernel->last_ending.task);
    size_t at = 0;
    while (model->kernels.items[at] != kernel)
        at++;
    model->kernels.items[at] = model->kernels.items[--model->kernels.count];
    map_free(&kernel->threads);
    map_free(&kernel->processes);
    VECTOR_FREE(&kernel->stacks);
    VECTOR_FREE(&kernel->wanted);
    free(kernel);
}
