/* The ends of threads and processes, as causes.
 *
 * The kernel closes a task's events before that task wakes whoever joins it, waits for it or reads its pipe. And a
 * join that finds its thread gone is no event at all. Both edges are inferred here.
 */
#include "analysis/model/os.h"

enum {
    MOST_ENDINGS = 1024,
    WAKES_WITHIN_NS = 100000000, /* a large process takes this long to give back its memory */
    KILLED_WITHIN_NS = 20000000, /* a thread that ends so soon after its leader was ended by exit() */
};

process_t *process_get(kernel_t *kernel, uint32_t pid)
{
    process_t *const process = map_get(&kernel->processes, pid, 0);
    process->pid = pid;
    return process;
}

void process_set_program(model_t *model, process_t *process, uint32_t program)
{
    process->program = program;
    process->label = labels_add(&model->labels, (label_t){LABEL_THREAD, .program = program});
}

void process_free(model_t *model, kernel_t *kernel, process_t *process)
{
    for (size_t i = 0; i < process->endings.count; i++)
        task_release(model, process->endings.items[i].task);
    VECTOR_FREE(&process->endings);
    task_release(model, process->last_unit);
    task_release(model, process->end);
    map_remove(&kernel->processes, process->pid, 0);
}

static void add_ending(model_t *model, process_t *process, ending_t ending)
{
    if (process->endings.count == MOST_ENDINGS) {
        for (size_t i = 0; i < MOST_ENDINGS / 2; i++)
            task_release(model, process->endings.items[i].task);
        process->endings.count = MOST_ENDINGS / 2;
        memmove(process->endings.items, process->endings.items + MOST_ENDINGS / 2, MOST_ENDINGS / 2 * sizeof ending);
    }
    task_hold(model, ending.task);
    VECTOR_PUSH(&process->endings, ending);
}

void os_join_ended(model_t *model, const os_thread_t *os, bool if_polled)
{
    process_t *const process = os->process;
    size_t kept = 0;
    for (size_t i = 0; i < process->endings.count; i++) {
        const ending_t ending = process->endings.items[i];
        if (!os->task || ending.creator != os->lane.tid ||
            (if_polled && !task_polled_for(model, os->task, ending.task))) {
            process->endings.items[kept++] = ending;
            continue;
        }
        task_edge(model, &(step_t){.kind = EDGE_JOIN,
                                   .task = os->task,
                                   .cause = ending.task,
                                   .is_preemptive = true,
                                   .label = os->ready_label});
        task_release(model, ending.task);
    }
    process->endings.count = kept;
}

static bool can_wake(const ending_t *ending, role_t role, uint64_t now)
{
    const bool is_recent = elapsed(ending->ts, now) <= WAKES_WITHIN_NS;
    if (ending->is_process)
        return role == ROLE_CHILD || (is_recent && (role == ROLE_POLL || role == ROLE_STREAM || role == ROLE_OTHER));
    return role == ROLE_JOIN || (is_recent && (role == ROLE_FUTEX || role == ROLE_OTHER));
}

bool os_wake_by_ending(model_t *model, os_thread_t *os)
{
    const role_t role = os_wait_role(model, os);
    const process_t *const process = os->process;
    if (os->in_call && role != ROLE_POLL && (role == ROLE_JOIN || !os->kernel->sees_wakers))
        return false; /* the adapter will name the waker */
    ending_t *cause = NULL;
    for (size_t i = process->endings.count; !cause && i-- > 0 && process->endings.items[i].ts >= os->stopped_at;)
        if (can_wake(&process->endings.items[i], role, model->now))
            cause = &process->endings.items[i];
    const bool is_kin = cause != NULL;
    if (!cause && role != ROLE_CHILD && os->kernel->last_ending.task && os->kernel->last_ending.ts >= os->stopped_at &&
        can_wake(&os->kernel->last_ending, role, model->now))
        cause = &os->kernel->last_ending;
    if (!cause)
        return false;
    const uint64_t now = model->now;
    model->now = max_u64(cause->ts, os->since);
    os->waker = 1 + cause->lane;
    os_wake(model, os, EDGE_JOIN, cause->task, NULL);
    model->now = now;
    if (is_kin) {
        cause->creator = cause->creator == os->lane.tid ? 0 : cause->creator;
        os_join_ended(model, os, false);
        os->is_joining = true;
    }
    return true;
}

void os_stop_joining(model_t *model, os_thread_t *os)
{
    if (os->is_joining)
        os_join_ended(model, os, false);
    os->is_joining = false;
}

void os_exit(model_t *model, os_thread_t *os)
{
    process_t *const process = os->process;
    if (os->twin)
        os_detach(model, os->twin);
    os_advance(model, os);
    const bool is_leader = os->lane.tid == process->pid;
    for (size_t i = 0; is_leader && i < process->endings.count; i++) /* threads whose creator has gone before them */
        if (process->endings.items[i].creator && !process->endings.items[i].is_process)
            process->endings.items[i].creator = os->lane.tid;
    os_join_ended(model, os, false);
    if (process->leader_has_ended && elapsed(process->leader_ended_at, model->now) <= KILLED_WITHIN_NS) {
        task_note(model, os->task, STEP_BYSTANDER, 0);
        task_wait(model, process->end, SEGMENT_SCHEDULER, process->label);
    } else if (is_leader || process->leader_has_ended || process->threads == 1) {
        task_assign(model, &process->end, os->task);
    }
    if (is_leader) {
        process->leader_has_ended = true;
        process->leader_ended_at = model->now;
    }
    if (process->threads > 1) {
        add_ending(model, process, (ending_t){model->now, os->task, os->creator, false, os->lane.index});
    } else {
        process_t *const parent = map_find(&os->kernel->processes, process->parent, 0);
        ending_t *const last = &os->kernel->last_ending;
        task_assign(model, &last->task, process->end);
        *last = (ending_t){model->now, last->task, process->creator, true, os->lane.index};
        if (parent && parent != process)
            add_ending(model, parent, *last);
        if (!model->late)
            task_note(model, process->end, STEP_FINISH, 0);
    }
    os_remove(model, os);
}
