/* What only on_step is told: whose a task is, in which span, and what it still waits for when the input ends. */
#include "analysis/model/state.h"

uint32_t thread_task(model_t *model, const thread_t *thread)
{
    return thread->vp        ? thread->vp->task
           : thread->os      ? os_cause(model, thread->os)
           : thread->is_rank ? thread->startup_task
                             : 0;
}

void aside_whose(run_state_t *run, const thread_t *thread)
{
    const span_t *const span = span_around(thread);
    task_write(run->model, &(step_t){.type = STEP_ASIDE,
                                     .kind = ASIDE_WHOSE,
                                     .task = thread_task(run->model, thread),
                                     .ns = thread->vp && run->has_workers ? thread->vp->id : 0,
                                     .lane = thread->lane.index,
                                     .label = span ? span->name : 0});
}

void aside_lock(model_t *model, aside_t kind, const vp_t *vp, uint32_t lock, uint32_t label)
{
    if (!model->options.on_step)
        return;
    vp_split(model, vp);
    task_write(model,
               &(step_t){.type = STEP_ASIDE, .kind = (uint8_t)kind, .task = vp->task, .lock = lock, .label = label});
}

static void bring_up(run_state_t *run, const vp_t *vp)
{
    if (vp->thread)
        vp_split(run->model, vp);
    else if (vp->losses_when_suspended == run->losses && vp->ready_at != NOT_MEASURED)
        vp_wait(run, vp, SEGMENT_READY);
    else if (vp->losses_when_suspended == run->losses && vp->blocked_at != NOT_MEASURED)
        vp_wait(run, vp, SEGMENT_BLOCKED);
}

void asides_finish(run_state_t *run)
{
    model_t *const model = run->model;
    for (size_t i = 0; i < model->kernels.count; i++)
        kernel_write_waits(model->kernels.items[i], run);
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));)
        bring_up(run, entry->value);
}
