/* What says how much work a piece was. */
#ifndef TT_ANALYSIS_VARIANCE_WORKLOAD_H
#define TT_ANALYSIS_VARIANCE_WORKLOAD_H

#include "analysis/variance/variance.h"

typedef struct {
    const run_t *run;
    uint32_t core; /* where it ended */
    code_t code;
    workload_t workload;
    uint64_t size;   /* in the workload's terms */
    uint64_t end;    /* as a `ts` */
    uint64_t ns;     /* while its VP or thread ran */
    uint64_t off_ns; /* of that, known to have been off the CPU */
    uint64_t own_ns; /* of `ns`, what no piece within it accounts for */
} work_t;

/* It has no `own_ns` unless it has a workload. `instructions` is that counter's index, or -1. */
work_t work_of(const piece_t *piece, int instructions);

static inline bool work_is_within(const work_t *piece, window_t window)
{
    return window_holds(window, piece->end - piece->ns / 2);
}

#endif
