/* From a configuration, the environment and the CPUs allowed, to the fixed part of tt_runtime. */
#ifndef TT_SCHED_SETTINGS_H
#define TT_SCHED_SETTINGS_H

#include "runtime/sched/state.h"

/* Returns 0, after which tt_runtime.cores is the caller's to free; or EINVAL or EAGAIN. */
int tt_settings_apply(const tt_config_t *config);

/* Keeps the calling thread on the core's CPU, if the system allows. */
void tt_pin_thread(const core_t *core);

#endif
