/* The assigners that a program and its languages supply. */
#ifndef TT_SCHED_ASSIGNERS_H
#define TT_SCHED_ASSIGNERS_H

#include "runtime/sched/state.h"

bool tt_assigner_is_valid(const tt_assigner_t *assigner);

/* Has the cores ask this assigner for work from now on. False if it is not valid, or there are too many. */
bool tt_assigners_add(const tt_assigner_t *assigner);

/* Hands each VP on the core's woken list that has an assigner to it, and leaves the rest. Does the same with
 * `again`, which it returns if it has none. */
tt_vp_t *tt_assigners_offer(core_t *core, tt_vp_t *again);

/* Asks each assigner, and the core's own queues, in a changing order. */
tt_vp_t *tt_assigners_ask(core_t *core, unsigned slot);

/* Changes whenever an assigner may have a new answer. */
uint64_t tt_assigners_version(void);

ALWAYS_INLINE bool has_assigners(void)
{
    return atomic_load_explicit(&tt_runtime.assigner_count, memory_order_relaxed) > 0;
}

#endif
