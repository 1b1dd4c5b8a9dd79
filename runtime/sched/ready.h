/* The VPs that can run: each core's own queues, and the default assigner, which steals from the others'. */
#ifndef TT_SCHED_READY_H
#define TT_SCHED_READY_H

#include "runtime/sched/assigners.h"
#include "runtime/sched/locks.h"
#include "runtime/sched/queue.h"

/* Once in this many passes, a core sees to those that it would otherwise starve. */
#define FAIRNESS_PERIOD 64

/* In a line longer than this, a VP has left the caches and the TLB by the time that its turn comes. */
#define LONG_LINE 1024

void tt_prefetch_line(const tt_queue_t *line);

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

/* Notes that `vp` can run. It stays out of other cores' reach until tt_ready_publish(). */
ALWAYS_INLINE void ready_later(core_t *core, tt_vp_t *vp)
{
    vp->state = VP_ACTIVE;
    vp->core = core;
    vp->next = NULL;
    *core->woken_end = vp;
    core->woken_end = &vp->next;
}

/* What a handler leaves to be queued, beside the core's woken list. */
typedef struct {
    tt_vp_t *again; /* the VP that made the request, if it can go on */
    bool depth_first;
} outcome_t;

ALWAYS_INLINE void push_woken(core_t *core, tt_queue_t *queue)
{
    for (tt_vp_t *vp = core->woken, *next; vp; vp = next) {
        next = vp->next;
        queue_push(queue, vp);
    }
    core->woken = NULL;
    core->woken_end = &core->woken;
}

/* The VP that made the request runs after those that it made ready, in either queue. */
ALWAYS_INLINE void push_outcome(core_t *core, outcome_t outcome)
{
    if (outcome.depth_first) {
        if (outcome.again)
            queue_push(&core->ready.nested, outcome.again);
        if (core->woken)
            push_woken(core, &core->ready.nested);
    } else {
        if (core->woken)
            push_woken(core, &core->ready.line);
        if (outcome.again)
            queue_push(&core->ready.line, outcome.again);
    }
}

ALWAYS_INLINE tt_vp_t *pop_line(core_t *core)
{
    if (UNLIKELY(core->ready.line.length > LONG_LINE))
        tt_prefetch_line(&core->ready.line);
    return queue_pop(&core->ready.line);
}

ALWAYS_INLINE tt_vp_t *pop_next(core_t *core)
{
    return UNLIKELY(core->ready.nested.length > 0) ? queue_pop_last(&core->ready.nested) : pop_line(core);
}

/* Queues the core's woken list and the outcome, or hands them to their assigners. */
void tt_ready_publish(core_t *core, outcome_t outcome);

ALWAYS_INLINE tt_vp_t *ready_take(core_t *core)
{
    if (ready_count(core) == 0)
        return NULL;
    spin_lock(&core->ready.lock);
    const bool line_has_turn = passes_of(core) % FAIRNESS_PERIOD == 0 && core->ready.line.length > 0;
    tt_vp_t *const vp = line_has_turn ? pop_line(core) : pop_next(core);
    ready_unlock(core);
    return vp;
}

/* If the one VP that a handler woke would be queued and come straight back, takes it. Only this core adds to its own
 * queues, so they stay empty without a lock. */
ALWAYS_INLINE tt_vp_t *take_sole_woken(core_t *core, outcome_t outcome)
{
    tt_vp_t *const vp = core->woken;
    if (!vp || vp->next || !(outcome.depth_first || ready_count(core) == 0))
        return NULL;
    core->woken = NULL;
    core->woken_end = &core->woken;
    return vp;
}

/* ready_exchange() for a VP that only yields: it goes to the back of the line, and the count stays as it is. */
ALWAYS_INLINE tt_vp_t *ready_rotate(core_t *core, tt_vp_t *vp, bool alone)
{
    if (!alone)
        spin_acquire(&core->ready.lock);
    queue_push(&core->ready.line, vp);
    tt_vp_t *const next = pop_next(core);
    if (!alone)
        spin_unlock(&core->ready.lock);
    return next;
}

/* Publishes and takes under one lock, for a pass with no assigners and no turn for fairness. */
ALWAYS_INLINE tt_vp_t *ready_exchange(core_t *core, outcome_t outcome, bool alone)
{
    tt_vp_t *vp = take_sole_woken(core, outcome);
    if (vp && !outcome.again)
        return vp;
    if (!alone)
        spin_acquire(&core->ready.lock);
    if (UNLIKELY(core->woken))
        push_outcome(core, outcome);
    else if (outcome.again)
        queue_push(outcome.depth_first ? &core->ready.nested : &core->ready.line, outcome.again);
    if (LIKELY(!vp))
        vp = pop_next(core);
    ready_unlock(core);
    return vp;
}

#endif
