/* Explicit tasks, and waiting for them. */
#include "runtime/adapters/openmp/callbacks.h"
#include "runtime/adapters/openmp/dependences.h"
#include "runtime/adapters/openmp/libgomp.h"

static PER_THREAD const void *taskloop_site;

/* libomp gives its own address for the tasks of a taskloop. */
EXPORT void __kmpc_taskloop(void *location, int32_t thread, void *task, int32_t may_defer, void *first, void *last,
                            int64_t step, int32_t has_no_group, int32_t schedule, uint64_t grain, void *copy)
{
    const void *const outer = taskloop_site;
    taskloop_site = CALLER;
    NEXT(__kmpc_taskloop)(location, thread, task, may_defer, first, last, step, has_no_group, schedule, grain, copy);
    taskloop_site = outer;
}

static const void *site_of_call(const void *address, const struct task *task)
{
    return is_our_code(address) && libgomp_task_site() ? libgomp_task_site() : site_or_enclosing(address, task);
}

/* A large taskloop is split by tasks of libomp's own, which create the rest in the name of the loop's task. */
static const void *site_of_new_task(const void *address, const struct task *parent)
{
    struct task *const current = task_current();
    if (current && current != parent && current->parent == parent) {
        current->splits_taskloop = true;
        return current->site;
    }
    return taskloop_site && is_runtime_code(address) ? taskloop_site : site_of_call(address, parent);
}

static void await_inputs(struct task *task, const void *site)
{
    task_wait(task, REQUEST("omp.taskwait"), site, task);
    task->awaits_inputs = true;
    task->last_input = 0;
}

void on_task_create(ompt_data_t *encountering, const ompt_frame_t *frame, ompt_data_t *data, int flags,
                    int has_dependences, const void *address)
{
    (void)frame, (void)has_dependences;
    struct task *parent = task_from(encountering);
    data->ptr = NULL;
    if (!parent)
        return;
    const void *site = site_of_new_task(address, parent);
    if ((unsigned)flags & ompt_task_taskwait) {
        await_inputs(parent, site);
        return;
    }
    struct task *task = task_new(parent->team, site);
    if (!task)
        return;
    task->parent = task_hold(parent);
    task->group = parent->open_groups ? parent : parent->group;
    task->round = parent->round;
    task->is_undeferred = (unsigned)flags & ompt_task_undeferred;
    task->has_parts = (unsigned)flags & ompt_task_untied && site == address;
    task->skips_part = task->has_parts && untied_starts_empty();
    vp_create(task->vp, vp_running_id(), site);
    data->ptr = task;
}

void on_dependences(ompt_data_t *data, const ompt_dependence_t *clauses, int count)
{
    struct task *task = data->ptr && !task_out_of_memory() ? data->ptr : task_current();
    if (task)
        dependences_add(task, clauses, count);
}

static void tell_waiters(const struct task *task)
{
    const uint64_t id = task->vp->id;
    struct task *parent = task->parent;
    latch_take(&parent->latch);
    parent->finished_children[parent->finished_count++ % REMEMBERED_CHILDREN] = id;
    latch_drop(&parent->latch);
    atomic_store_explicit(&parent->waker, id, memory_order_release);
    if (task->group)
        atomic_store_explicit(&task->group->waker, id, memory_order_release);
    if (task->team)
        atomic_store_explicit(&task->team->latest[task->round & 1], id, memory_order_release);
}

static void finish(struct task *task)
{
    dependences_finish(task);
    dependences_forget(task);
    tell_waiters(task);
    vp_exit(task->vp);
    task_release(task->parent);
    task_release(task);
}

static void end_body(const struct task *task)
{
    if (tt_adapter_thread_.running == task->vp)
        vp_suspend(task->splits_taskloop ? REQUEST("omp.taskloop") : REQUEST("omp.task_end"), task->site);
}

static void start_or_continue(struct task *task)
{
    if (task->skips_part) {
        task->skips_part = false;
        return;
    }
    if (task->has_parts && !task->resumes) {
        task->resumes = task_current();
        task->part_is_due = true;
    }
    /* The creator of an undeferred task cannot go on before it has ended. */
    if (task->is_undeferred && task->vp->unit == 0 && tt_adapter_thread_.running == task->parent->vp) {
        task_wait(task->parent, REQUEST("omp.task_switch"), task->site, task);
        task->holds_parent = true;
    }
    task_switch_to(task);
}

static void end_task(struct task *task, ompt_task_status_t status)
{
    end_body(task);
    if (task->holds_parent) {
        task->holds_parent = task->parent->is_waiting = false;
        vp_unblock(task->parent->vp, task->vp->id);
    }
    if (status != ompt_task_detach)
        finish(task);
}

/* Unless it only lends its thread to another task, its part is over. Returns the task that goes on, for which libomp
 * names this one itself if it could not queue the part. */
static struct task *pause_untied(struct task *task, struct task *entered)
{
    vp_suspend(REQUEST("omp.task_switch"), task->site);
    if (entered == task)
        entered = task->resumes;
    if (entered == task->resumes)
        task->resumes = NULL;
    return entered;
}

void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
    if (task_out_of_memory() || status == ompt_task_early_fulfill)
        return;
    if (status == ompt_taskwait_complete) {
        struct task *waiter = task_current();
        if (waiter && waiter->awaits_inputs) {
            waiter->awaits_inputs = false;
            task_wake(waiter, waiter->last_input);
        }
        return;
    }
    struct task *entered = next ? task_from(next) : NULL;
    struct task *left = prior ? prior->ptr : NULL;
    if (left && left->parent && status != ompt_task_switch && status != ompt_task_yield) {
        if (status != ompt_task_detach)
            prior->ptr = NULL;
        end_task(left, status);
    } else if (left && left->has_parts && tt_adapter_thread_.running == left->vp) {
        entered = pause_untied(left, entered);
    }
    if (entered)
        start_or_continue(entered);
}

/* The wake-up names the last child. The others bound the parallelism too. */
static void depend_on_children(struct task *task, uint64_t waker)
{
    latch_take(&task->latch);
    for (uint32_t i = 0; i < task->finished_count && i < REMEMBERED_CHILDREN; i++)
        if (task->finished_children[i] != waker)
            vp_depend(task->vp, task->finished_children[i]);
    task->finished_count = 0;
    latch_drop(&task->latch);
}

static void await_tasks(struct task *task, ompt_sync_region_t kind, const void *site)
{
    task->waker = 0;
    task_wait(task, kind == ompt_sync_region_taskwait ? REQUEST("omp.taskwait") : REQUEST("omp.taskgroup"), site, task);
}

static void tasks_awaited(struct task *task, ompt_sync_region_t kind)
{
    const uint64_t waker = task->waker;
    task_wake(task, waker);
    depend_on_children(task, waker);
    if (kind == ompt_sync_region_taskwait)
        dependences_forget(task);
}

void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data,
                    const void *address)
{
    (void)parallel, (void)address;
    struct task *task = kind == ompt_sync_region_taskgroup ? task_from(data) : NULL;
    if (task && endpoint == ompt_scope_begin)
        task->open_groups++;
    else if (task)
        task->open_groups--;
}

void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                         ompt_data_t *data, const void *address)
{
    const bool is_barrier = kind != ompt_sync_region_taskwait && kind != ompt_sync_region_taskgroup;
    /* Nothing to record: a barrier outside any region, or the end of a region's closing one. */
    if (is_barrier && (!task_member() || (endpoint == ompt_scope_end && !parallel)))
        return;
    struct task *task = task_from(data);
    if (!task)
        return;
    if (is_barrier && endpoint == ompt_scope_begin)
        barrier_begin(task, site_or_enclosing(address, task));
    else if (is_barrier)
        barrier_end(task);
    else if (endpoint == ompt_scope_begin)
        await_tasks(task, kind, site_of_call(address, task));
    else
        tasks_awaited(task, kind);
}
