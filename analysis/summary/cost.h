/* What tracing cost the program, from what it recorded and what a clock read and a system call cost on its machine. */
#ifndef TT_ANALYSIS_SUMMARY_COST_H
#define TT_ANALYSIS_SUMMARY_COST_H

#include "analysis/read/input.h"

/* Of one run's recorded events. */
typedef struct {
    uint64_t by_type[TT_TYPE_LIMIT];
    uint64_t sited, blocked_stacks;
    uint64_t threads; /* that an adapter followed */
    uint64_t readings[INPUT_MAX_COUNTERS];
} cost_sums_t;

static inline void cost_count(cost_sums_t *sums, const event_t *event)
{
    sums->by_type[event->type]++;
    sums->sited += event->site != 0;
    sums->blocked_stacks += event->type == TT_SWITCH_OUT && event->site;
    for (uint32_t left = event->has / HAS_COUNTER(0); left; left &= left - 1)
        sums->readings[__builtin_ctz(left)]++;
}

typedef struct {
    double program_ns;   /* in its own threads; negative if run.json does not say enough */
    double collector_ns; /* CPU time; 0 if unknown */
} cost_t;

/* `events` is how many `sums` has counted. */
cost_t cost_of_run(const input_t *input, const run_t *run, const cost_sums_t *sums, uint64_t events);

#endif
