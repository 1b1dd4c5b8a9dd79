/* A core's loop. */
#ifndef TT_SCHED_CORE_H
#define TT_SCHED_CORE_H

#include "runtime/sched/state.h"

/* Runs VPs on the calling thread until the run is over. */
void tt_core_loop(core_t *core);

#endif
