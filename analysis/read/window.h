#ifndef TT_ANALYSIS_READ_WINDOW_H
#define TT_ANALYSIS_READ_WINDOW_H

#include "base/minmax.h"

#include <stdbool.h>

/* On the input's time axis. The reader does not filter by it, since what straddles an edge needs both its ends. */
typedef struct {
    uint64_t from, to;
} window_t;

#define WINDOW_ALL ((window_t){0, UINT64_MAX})

static inline bool window_holds(window_t window, uint64_t ts)
{
    return ts >= window.from && ts <= window.to;
}

/* How much of start..end lies within. */
static inline uint64_t window_overlap(window_t window, uint64_t start, uint64_t end)
{
    return elapsed(max_u64(start, window.from), min_u64(end, window.to));
}

#endif
