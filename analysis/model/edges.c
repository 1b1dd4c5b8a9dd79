/* Turns a VP's units and waits into its task's segments, and its wakers into edges. Where the kernel's events cover
 * the thread, they give the segments instead. */
#include "analysis/model/state.h"

/* CPU time is read again after this long, so a shorter stretch without a reading hides little. */
enum { READ_AGAIN_NS = 100000, MOST_ROUNDS = 32, TOMBSTONES_AHEAD = 8 };

void vp_wait(run_state_t *run, const vp_t *vp, segment_kind_t kind)
{
    task_wait(run->model, vp->task, kind, vp->last_label);
}

/* Until its thread's next reading, a stretch is taken to have been on the CPU as much as its work so far. */
static void add_unread(model_t *model, const vp_t *vp, uint32_t label)
{
    open_unit_t *const open = vp->unit;
    thread_t *const thread = vp->thread;
    const uint64_t ns = elapsed(max_u64(thread->since, open->written_to), model->now);
    if (thread->phase != PHASE_WORK || !ns)
        return;
    const uint64_t off_cpu =
        thread->off_cpu_ns
            ? (uint64_t)((double)ns * (double)thread->off_cpu_ns / (double)(thread->work_ns + thread->off_cpu_ns))
            : 0;
    open->written_to = model->now;
    open->written_work_ns += ns - off_cpu;
    open->written_off_cpu_ns += off_cpu;
    if (!thread->cpu.is_known || model->now - thread->since <= READ_AGAIN_NS) {
        task_run(model, vp->task, SEGMENT_WORK, label, thread->lane.index, ns - off_cpu);
        task_run(model, vp->task, SEGMENT_OFF_CPU, label, thread->lane.index, off_cpu);
        return;
    }
    if (thread->unread.count && !task_unread_steps(model, thread->unread.items[thread->unread.count / 2])) {
        const size_t gone = thread->unread.count / 2 + 1;
        thread->unread.count -= gone;
        memmove(thread->unread.items, thread->unread.items + gone, thread->unread.count * sizeof(uint64_t));
    }
    const uint64_t position = task_run_unread(model, vp->task, label, thread->lane.index, ns - off_cpu, off_cpu);
    VECTOR_PUSH(&thread->unread, position);
}

static uint64_t unread_length(const model_t *model, const thread_t *thread, size_t index)
{
    const step_t *const steps = task_unread_steps(model, thread->unread.items[index]);
    return steps ? steps[0].ns + steps[1].ns : 0;
}

/* Time off the CPU comes in long pieces, so it belongs to the longest stretches. Returns the length to which cutting
 * each of them, and the rest of `ns` as one more, leaves `work_ns`. */
static uint64_t longest_work(const model_t *model, const thread_t *thread, uint64_t ns, uint64_t work_ns)
{
    uint64_t cap = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        uint64_t rest = ns, shorter_ns = 0, longer = 0;
        for (size_t i = 0; i <= thread->unread.count; i++) {
            const uint64_t length = i < thread->unread.count ? min_u64(rest, unread_length(model, thread, i)) : rest;
            rest -= length;
            longer += length > cap;
            shorter_ns += length > cap ? 0 : length;
        }
        if (!longer || elapsed(shorter_ns, work_ns) / longer <= cap)
            break;
        cap = (work_ns - shorter_ns) / longer;
    }
    return cap;
}

void vp_settle_unread(model_t *model, thread_t *thread, uint64_t ns, uint64_t work_ns, uint64_t off_cpu_ns)
{
    const uint64_t cap = work_ns == ns ? ns : longest_work(model, thread, ns, work_ns);
    for (size_t i = 0; i < thread->unread.count; i++) {
        step_t *const steps = task_unread_steps(model, thread->unread.items[i]);
        if (!steps)
            continue;
        const uint64_t length = steps[0].ns + steps[1].ns;
        const uint64_t work = min_u64(min_u64(length, cap), work_ns), off_cpu = min_u64(length - work, off_cpu_ns);
        work_ns -= work;
        off_cpu_ns -= off_cpu;
        if (thread->vp) {
            thread->vp->unit->written_work_ns += work - steps[0].ns;
            thread->vp->unit->written_off_cpu_ns += off_cpu - steps[1].ns;
        }
        steps[0].ns = work;
        steps[1].ns = off_cpu;
        steps[0].is_unread = false;
    }
    thread->unread.count = 0;
    tasks_drain(model, SIZE_MAX);
}

/* Brings a running unit's task up to now. */
static void add_work(model_t *model, const vp_t *vp, uint32_t label)
{
    open_unit_t *const open = vp->unit;
    const thread_t *const thread = vp->thread;
    if (thread->is_covered) {
        os_advance(model, thread->os);
        return;
    }
    const uint64_t work = elapsed(open->written_work_ns, open->unit.work_ns);
    const uint64_t off_cpu = elapsed(open->written_off_cpu_ns, open->unit.off_cpu_ns);
    open->written_work_ns += work;
    open->written_off_cpu_ns += off_cpu;
    task_run(model, vp->task, SEGMENT_WORK, label, thread->lane.index, work);
    task_run(model, vp->task, SEGMENT_OFF_CPU, label, thread->lane.index, off_cpu);
    add_unread(model, vp, label);
    task_wait(model, vp->task, SEGMENT_UNKNOWN, label);
}

void vp_split(model_t *model, const vp_t *vp)
{
    if (!vp->task || !vp->thread || vp->thread->vp != vp || vp->thread->doubted)
        return;
    vp->unit->is_split = true;
    add_work(model, vp, LABEL_PENDING);
}

/* A VP that nobody is known to have made comes from the thread that tells of it. */
static void begin(run_state_t *run, thread_t *thread, vp_t *vp)
{
    model_t *const model = run->model;
    vp->task = task_new(model);
    const uint32_t cause = thread->os ? os_cause(model, thread->os) : thread->startup_task;
    if (cause)
        task_edge(model, &(step_t){.kind = EDGE_CREATE, .task = vp->task, .cause = cause, .waited = true});
    else
        task_begin(model, vp->task);
    task_assign(model, &thread->startup_task, 0);
}

void vp_starts_unit(run_state_t *run, thread_t *thread, vp_t *vp, segment_kind_t wait)
{
    model_t *const model = run->model;
    if (thread->vp)
        vp_split(model, thread->vp);
    if (!vp->task && thread->vp) {
        vp->task = task_new(model);
        task_edge(model, &(step_t){.kind = EDGE_CREATE, .task = vp->task, .cause = thread->vp->task, .waited = true});
    } else if (!vp->task) {
        begin(run, thread, vp);
    }
    (run->has_workers ? task_dispatch : task_wait)(model, vp->task, wait, vp->last_label);
    thread->lane.is_worker |= run->has_workers;
}

void vp_ends_unit(run_state_t *run, const vp_t *vp, bool can_be_last)
{
    if (!vp->task)
        return;
    add_work(run->model, vp, vp->unit->unit.label);
    if (vp->unit->is_split || vp->thread->is_covered)
        task_note(run->model, vp->task, STEP_LABEL, vp->unit->unit.label);
    if (can_be_last)
        task_note(run->model, vp->task, STEP_FINISH, 0);
}

void vp_regains_thread(run_state_t *run, const vp_t *outer, const vp_t *inner)
{
    task_edge(run->model,
              &(step_t){.kind = EDGE_RETURN, .task = outer->task, .cause = inner->task, .label = outer->last_label});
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
    *tombstone = (tombstone_t){vp->id, vp->task, vp->last_label};
    vp->task = 0;
    /* The tasks that the next exits will release have long left the cache. */
    if (index + TOMBSTONES_AHEAD < run->tombstones.count)
        task_prefetch(run->model, tombstone[TOMBSTONES_AHEAD].task);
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
            vp_split(model, alive);
        cause = (tombstone_t){id, alive->task, alive->last_label};
    } else if (index < run->tombstones.count && run->tombstones.items[index].id == id) {
        cause = run->tombstones.items[index];
    }
    *(cause.task ? &model->totals.dependencies : &model->totals.unknown_wakers) += is_within(model);
    return cause;
}

static void add_edge(model_t *model, vp_t *vp, edge_kind_t kind, uint32_t cause, bool waited)
{
    vp_split(model, vp);
    vp->task = vp->task ? vp->task : task_new(model);
    task_edge(model, &(step_t){.kind = (uint8_t)kind,
                               .task = vp->task,
                               .cause = cause,
                               .lock = kind == EDGE_LOCK ? vp->lock : 0,
                               .keeps_order = vp->is_holder_unknown,
                               .waited = waited,
                               .label = vp->last_label});
}

/* So that a stage which feeds others can be told from a thread that starts them. */
static void credit_waker(run_state_t *run, uint64_t waker, edge_kind_t kind)
{
    const vp_t *const vp = run->threads_are_vps ? map_find(&run->vps, waker, 0) : NULL;
    if (vp && vp->thread && !vp->thread->is_covered) {
        vp->thread->lane.wakes += kind == EDGE_WAKE;
        vp->thread->lane.has_created |= kind == EDGE_CREATE;
    }
}

void vp_wakes(run_state_t *run, thread_t *thread, vp_t *vp, edge_kind_t kind, uint64_t waker)
{
    model_t *const model = run->model;
    os_thread_t *const os = vp->task ? os_waiting_as(run, vp) : NULL;
    if (os && os_explain_wait(model, os, waker != 0))
        return;
    const tombstone_t cause = find_cause(run, vp, waker, true);
    if (!cause.task) {
        if (!vp->task)
            begin(run, thread, vp);
        else if (!vp->thread)
            task_sleep(model, vp->task, vp->last_label, vp->last_role != ROLE_POLL);
        return;
    }
    if (kind == EDGE_WAKE && !vp->thread)
        kind = edge_kind_for(vp->last_role);
    credit_waker(run, waker, kind);
    add_edge(model, vp, kind, cause.task, !vp->thread);
    if (vp->thread)
        return;
    /* Under an adapter the woken thread may be the one to record this, once the kernel has given it a core. */
    if (run->gaps_are_waits)
        vp_wait(run, vp, SEGMENT_READY);
    else
        task_wait(model, vp->task, SEGMENT_SCHEDULER, cause.last_label);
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
