/* The table of VPs, and how many of them are ready. */
#include "analysis/model/state.h"

void vp_forget_waits(vp_t *vp)
{
    vp->ended_at = vp->blocked_at = vp->unblocked_at = vp->ready_at = NOT_MEASURED;
}

vp_t *vp_get(run_state_t *run, uint64_t id)
{
    vp_t *vp = map_find(&run->vps, id, 0);
    if (!vp) {
        vp = map_get(&run->vps, id, 0);
        vp->id = id;
        vp_forget_waits(vp);
    }
    vp->generation = run->generation;
    vp->losses = run->losses;
    return vp;
}

uint64_t vp_end_wait(run_state_t *run, vp_t *vp)
{
    if (vp->blocked_at == NOT_MEASURED || vp->thread || vp->losses_when_suspended != run->losses)
        return NOT_MEASURED;
    const model_t *const model = run->model;
    const uint64_t ns = elapsed(vp->blocked_at, min_u64(vp->unblocked_at, model->now));
    vp->blocked_ns += ns;
    if (model->options.on_blocked && (ns || is_within(model)))
        model->options.on_blocked(model->options.context, vp->last_label, ns);
    if (model->options.on_wait && ns)
        model->options.on_wait(model->options.context,
                               &(ended_wait_t){run->has_workers ? WAITER_TASK : WAITER_OWN_THREAD, vp->lane,
                                               vp->last_label, vp->lock, vp->blocked_at, vp->blocked_at + ns, vp->id,
                                               vp->waker.vp ? vp->waker.vp : NO_WAKER});
    lock_waited(model, vp->lock, vp->last_label, ns);
    span_saw_wait(vp->owner.top ? &vp->owner.top->span : NULL, vp->last_label, ns);
    return ns;
}

void count_idle_ready(run_state_t *run)
{
    model_t *const model = run->model;
    if (model->now <= run->counted_to)
        return;
    /* A thread that is its own VP cannot run another's work. */
    if (!run->threads_are_vps)
        model->totals.idle_ready_ns += min_u64(run->idle, run->ready) * (model->now - run->counted_to);
    if (run->in_units && !run->ready)
        run->starved_ns += model->now - run->counted_to;
    run->counted_to = model->now;
}

void vp_set_ready(run_state_t *run, vp_t *vp, bool ready)
{
    if ((vp->ready_epoch == run->losses + 1) == ready)
        return;
    count_idle_ready(run);
    run->ready = ready ? run->ready + 1 : run->ready - 1;
    vp->ready_epoch = ready ? run->losses + 1 : 0;
}
