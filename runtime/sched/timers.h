/* Deadlines of waiting VPs: a heap on each core, which other cores serve when its own is held up. */
#ifndef TT_SCHED_TIMERS_H
#define TT_SCHED_TIMERS_H

#include "runtime/sched/state.h"

/* Both under the guard of the object that the VP waits on. */
void tt_timer_add(core_t *core, tt_vp_t *vp);
void tt_timer_cancel(tt_vp_t *vp);

/* Makes the VPs in `owner`'s heap whose time has come ready on `core`. */
void tt_timers_fire(core_t *core, core_t *owner);

/* The first deadline on any core, or NEVER. */
uint64_t tt_timers_earliest(void);

ALWAYS_INLINE bool has_timers(const core_t *core)
{
    return atomic_load_explicit(&core->timers.earliest, memory_order_relaxed) != NEVER;
}

ALWAYS_INLINE void timers_poll(core_t *core, core_t *owner)
{
    if (UNLIKELY(has_timers(owner)))
        tt_timers_fire(core, owner);
}

#endif
