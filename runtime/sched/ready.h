/* The VPs that can run: each core's own queues, and the default assigner, which steals from the others'. */
#ifndef TT_SCHED_READY_H
#define TT_SCHED_READY_H

#include "runtime/sched/assigners.h"
#include "runtime/sched/locks.h"
#include "runtime/sched/queue.h"

/* Once in this many passes, a core sees to those that it would otherwise starve. */
#define FAIRNESS_PERIOD 64

/* Takes a VP from a core that has more than it is about to run. */
tt_vp_t *tt_steal(core_t *core);

/* For a busy core: helps another that has many more VPs, or is held up in one long unit. */
void tt_balance(core_t *core);

/* Whether any core has a VP queued. It takes their locks: see idle.c. */
bool tt_any_ready(void);

ALWAYS_INLINE size_t ready_count(const core_t *core)
{
    return atomic_load_explicit(&core->ready.count, memory_order_relaxed);
}

ALWAYS_INLINE unsigned passes_of(const core_t *core)
{
    return atomic_load_explicit(&core->ready.passes, memory_order_relaxed);
}

ALWAYS_INLINE void ready_unlock(core_t *core)
{
    atomic_store_explicit(&core->ready.count, core->ready.line.length + core->ready.nested.length,
                          memory_order_relaxed);
    spin_unlock(&core->ready.lock);
}

/* Notes that `vp` can run. It stays out of other cores' reach until ready_publish(). */
ALWAYS_INLINE void ready_later(core_t *core, tt_vp_t *vp)
{
    vp->state = VP_ACTIVE;
    vp->core = core;
    vp->next = NULL;
    *core->woken_end = vp;
    core->woken_end = &vp->next;
}

/* The same for the VP that made the request. It goes last, which in the nested queue means first in. */
ALWAYS_INLINE void ready_again_later(core_t *core, tt_vp_t *vp, bool depth_first)
{
    if (depth_first && core->woken) {
        vp->next = core->woken;
        core->woken = vp;
    } else {
        ready_later(core, vp);
    }
}

ALWAYS_INLINE void ready_publish(core_t *core, bool depth_first)
{
    if (UNLIKELY(has_assigners()))
        tt_assigners_offer(core);
    tt_vp_t *vp = core->woken;
    core->woken = NULL;
    core->woken_end = &core->woken;
    if (!vp)
        return;
    tt_queue_t *const queue = depth_first ? &core->ready.nested : &core->ready.line;
    spin_lock(&core->ready.lock);
    do {
        tt_vp_t *const next = vp->next;
        queue_push(queue, vp);
        vp = next;
    } while (vp);
    ready_unlock(core);
}

ALWAYS_INLINE tt_vp_t *ready_take(core_t *core)
{
    if (ready_count(core) == 0)
        return NULL;
    spin_lock(&core->ready.lock);
    const bool line_has_turn =
        core->ready.nested.length == 0 || (passes_of(core) % FAIRNESS_PERIOD == 0 && core->ready.line.length > 0);
    tt_vp_t *const vp = line_has_turn ? queue_pop(&core->ready.line) : queue_pop_last(&core->ready.nested);
    ready_unlock(core);
    return vp;
}

#endif
