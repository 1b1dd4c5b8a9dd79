/* Turns a VP's units and waits into its task's segments, and its wakers into edges. */
#include "analysis/model/state.h"

void vp_wait(run_state_t *run, const vp_t *vp, segment_kind_t kind)
{
    task_wait(run->model, vp->task, kind, vp->last_site);
}

/* Brings a running unit's task up to now. Where its thread's latest stretch has no reading of CPU time yet, it
 * is taken to have been on the CPU as much as its work so far. */
static void add_work(model_t *model, const vp_t *vp, uint32_t label)
{
    open_unit_t *const open = vp->unit;
    const thread_t *const thread = vp->thread;
    const uint64_t unread = thread->phase == PHASE_WORK ? elapsed(thread->since, model->now) : 0;
    const uint64_t unread_off =
        unread && thread->off_cpu_ns
            ? (uint64_t)((double)unread * (double)thread->off_cpu_ns / (double)(thread->work_ns + thread->off_cpu_ns))
            : 0;
    const uint64_t work = elapsed(open->written_work_ns, open->unit.work_ns + elapsed(unread_off, unread));
    const uint64_t off_cpu = elapsed(open->written_off_cpu_ns, open->unit.off_cpu_ns + unread_off);
    open->written_work_ns += work;
    open->written_off_cpu_ns += off_cpu;
    task_run(model, vp->task, SEGMENT_WORK, label, thread->lane.index, work);
    task_run(model, vp->task, SEGMENT_OFF_CPU, label, thread->lane.index, off_cpu);
    task_wait(model, vp->task, SEGMENT_UNKNOWN, label);
}

static void split(model_t *model, const vp_t *vp)
{
    if (!vp->task || !vp->thread || vp->thread->vp != vp || vp->thread->doubted)
        return;
    vp->unit->is_split = true;
    add_work(model, vp, LABEL_PENDING);
}

static void begin(model_t *model, vp_t *vp)
{
    vp->task = task_new(model);
    task_begin(model, vp->task);
}

void vp_starts_unit(run_state_t *run, vp_t *vp, const vp_t *outer, segment_kind_t wait)
{
    model_t *const model = run->model;
    if (outer)
        split(model, outer);
    if (!vp->task && outer) {
        vp->task = task_new(model);
        task_edge(model, vp->task, EDGE_CREATE, outer->task, true, 0);
    } else if (!vp->task) {
        begin(model, vp);
    }
    vp_wait(run, vp, wait);
}

void vp_ends_unit(run_state_t *run, const vp_t *vp, bool can_be_last)
{
    if (!vp->task)
        return;
    add_work(run->model, vp, vp->unit->unit.site);
    if (vp->unit->is_split)
        task_note(run->model, vp->task, STEP_LABEL, vp->unit->unit.site);
    if (can_be_last)
        task_note(run->model, vp->task, STEP_FINISH, 0);
}

void vp_regains_thread(run_state_t *run, const vp_t *outer, const vp_t *inner)
{
    task_edge(run->model, outer->task, EDGE_RETURN, inner->task, false, outer->last_site);
    task_wait(run->model, outer->task, SEGMENT_READY, outer->unit->is_split ? LABEL_PENDING : 0);
}

/* Ids mostly count up, so this keeps the latest 65,536 VPs, and walks memory in order. */
static size_t tombstone_index(uint64_t id)
{
    return (id + (id >> 16) + (id >> 32)) & 0xffff;
}

void vp_leave_tombstone(run_state_t *run, vp_t *vp)
{
    if (!vp->task)
        return;
    const size_t index = tombstone_index(vp->id);
    tombstone_t *const tombstone = VECTOR_AT(&run->tombstones, index);
    task_release(run->model, tombstone->task);
    *tombstone = (tombstone_t){vp->id, vp->task, vp->last_site};
    vp->task = 0;
}

/* With `is_now`, a running cause has done its part just now; otherwise before its current unit. No task if unknown. */
static tombstone_t find_cause(run_state_t *run, const vp_t *vp, uint64_t id, bool is_now)
{
    model_t *const model = run->model;
    tombstone_t cause = {0};
    if (!model->tasks.count || !id || id == vp->id)
        return cause;
    const vp_t *const alive = map_find(&run->vps, id, 0);
    const size_t index = tombstone_index(id);
    if (alive && alive->task) {
        if (is_now)
            split(model, alive);
        cause = (tombstone_t){id, alive->task, alive->last_site};
    } else if (index < run->tombstones.count && run->tombstones.items[index].id == id) {
        cause = run->tombstones.items[index];
    }
    *(cause.task ? &model->totals.dependencies : &model->totals.unknown_wakers) += is_within(model);
    return cause;
}

static void add_edge(model_t *model, vp_t *vp, edge_kind_t kind, uint32_t cause, bool waited)
{
    split(model, vp);
    vp->task = vp->task ? vp->task : task_new(model);
    task_edge(model, vp->task, kind, cause, waited, vp->last_site);
}

void vp_wakes(run_state_t *run, vp_t *vp, edge_kind_t kind, uint64_t waker)
{
    model_t *const model = run->model;
    const tombstone_t cause = find_cause(run, vp, waker, true);
    if (!cause.task) {
        if (!vp->task)
            begin(model, vp);
        else if (!vp->thread)
            vp_wait(run, vp, SEGMENT_BLOCKED);
        return;
    }
    add_edge(model, vp, kind, cause.task, !vp->thread);
    if (vp->thread)
        return;
    /* Under an adapter the woken thread may be the one to record this, once the kernel has given it a core. */
    if (run->gaps_are_waits)
        vp_wait(run, vp, SEGMENT_READY);
    else
        task_wait(model, vp->task, SEGMENT_SCHEDULER, cause.last_site);
}

void vp_depends(run_state_t *run, vp_t *vp, uint64_t other)
{
    const tombstone_t cause = find_cause(run, vp, other, false);
    if (!cause.task)
        return;
    add_edge(run->model, vp, EDGE_JOIN, cause.task, false);
    if (vp->thread)
        vp_wait(run, vp, SEGMENT_READY);
}
