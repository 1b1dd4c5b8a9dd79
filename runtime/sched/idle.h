/* Cores with nothing to run: searching, sleeping, and finding that the run is over. */
#ifndef TT_SCHED_IDLE_H
#define TT_SCHED_IDLE_H

#include "runtime/sched/state.h"

void tt_idle_open(void);
void tt_idle_close(void);

/* Waits for a VP to run. NULL when no VP can ever run again, or after tt_stop_cores(). */
tt_vp_t *tt_idle(core_t *core);

void tt_wake_a_core(void);
void tt_wake_all_cores(void);
void tt_stop_cores(void);

/* Before a core with timers starts a unit: sees that some idle core, if there is one, will notice the first. */
void tt_share_timers(const core_t *core);

ALWAYS_INLINE unsigned idle_core_count(void)
{
    return atomic_load(&tt_runtime.searching) + atomic_load(&tt_runtime.parked);
}

/* After queueing a VP that this core will not run at once. */
ALWAYS_INLINE void share_work(void)
{
    if (UNLIKELY(atomic_load(&tt_runtime.searching) == 0 && atomic_load(&tt_runtime.parked) > 0))
        tt_wake_a_core();
}

#endif
