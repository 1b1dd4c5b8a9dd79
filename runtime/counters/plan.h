/* Choosing counters and methods, by trying them on the calling thread. Not for signal handlers. */
#ifndef TT_COUNTERS_PLAN_H
#define TT_COUNTERS_PLAN_H

#include "runtime/counters/reader.h"

/* Adds a counter, or says why not. A software counter is always read by `read`. `caveat` is set if the counter works
 * but covers less than its name promises. */
tt_trouble_t tt_plan_add(tt_plan_t *plan, const tt_counter_t *counter, tt_method_t method, const char **caveat);

/* The same for a counter that nobody named: unless the method was chosen, it must also be cheap and safe to try. */
tt_trouble_t tt_plan_add_default(tt_plan_t *plan, const tt_counter_t *counter, tt_method_t method, const char **caveat);

/* The counters that `auto` stands for. */
#define TT_DEFAULT_COUNTERS 2
extern const char *const tt_default_counters[TT_DEFAULT_COUNTERS];

tt_method_t tt_plan_method(const tt_plan_t *plan, uint32_t column);

typedef struct {
    tt_trouble_t trouble;
    uint64_t cost_ns; /* of one reading of the whole plan, in the fastest slice */
} tt_trial_t;

/* Opens a plan that is not empty, times `slices` short runs of readings, and closes it. */
tt_trial_t tt_plan_try(const tt_plan_t *plan, uint32_t slices);

/* Whether a seccomp filter could end the process for calling perf_event_open. Safe in a signal handler. */
bool tt_calls_are_filtered(void);

#endif
