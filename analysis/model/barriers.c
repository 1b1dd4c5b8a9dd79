/* A barrier waits for everyone, but its wake-ups name only the last to arrive, who may not be last after a change. So
 * each round is a task with no work, which follows every arrival and which everyone follows in leaving.
 *
 * The end of an OpenMP region is such a round for the task that began it, and a team's tasks arrive by ending.
 */
#include "analysis/model/state.h"

static void follow(model_t *model, uint32_t task, uint32_t cause, bool is_preemptive, uint32_t label)
{
    task_edge(
        model,
        &(step_t){.kind = EDGE_ARRIVAL, .task = task, .cause = cause, .is_preemptive = is_preemptive, .label = label});
}

static uint32_t arrive(run_state_t *run, const thread_t *thread, const vp_t *vp, uint64_t barrier)
{
    run->rounds.value_size = sizeof(uint32_t);
    uint32_t *const round = map_get(&run->rounds, barrier, 0);
    *round = *round ? *round : task_new(run->model);
    follow(run->model, *round, vp->task, thread->is_covered, vp->last_label);
    return *round;
}

void barrier_block(run_state_t *run, const thread_t *thread, vp_t *vp, uint64_t object)
{
    if (!vp->task || vp->round || (vp->last_role != ROLE_BARRIER && vp->last_role != ROLE_FORK_TEAM))
        return;
    vp->barrier = object;
    if (object && vp->last_role == ROLE_BARRIER)
        vp->round = task_hold(run->model, arrive(run, thread, vp, object));
}

void barrier_end_task(run_state_t *run, const thread_t *thread, const vp_t *vp)
{
    const vp_t *const leader = vp->last_role == ROLE_TASK_END ? map_find(&run->vps, thread->team, 0) : NULL;
    if (leader && leader->barrier && vp->task)
        arrive(run, thread, vp, leader->barrier);
}

void barrier_leave(run_state_t *run, const thread_t *thread, vp_t *vp)
{
    model_t *const model = run->model;
    const uint32_t *const open = vp->barrier ? map_find(&run->rounds, vp->barrier, 0) : NULL;
    if (open && !vp->round)
        vp->round = task_hold(model, *open);
    if (open && *open == vp->round) { /* it is the first to leave */
        task_release(model, *open);
        map_remove(&run->rounds, vp->barrier, 0);
    }
    follow(model, vp->task, vp->round, thread->is_covered, vp->last_label);
    task_assign(model, &vp->round, 0);
    vp->barrier = 0;
}

void barriers_forget(run_state_t *run)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->rounds, entry));)
        task_release(run->model, *(const uint32_t *)entry->value);
    map_free(&run->rounds);
}
