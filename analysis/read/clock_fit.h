/* Finds corrections of the hosts' clocks under which every bound holds, and says how well they are known. */
#ifndef TT_ANALYSIS_READ_CLOCK_FIT_H
#define TT_ANALYSIS_READ_CLOCK_FIT_H

#include "analysis/read/clock_bounds.h"
#include "analysis/read/host_clock.h"

#include <stdbool.h>

typedef struct {
    bool is_moved;     /* otherwise the wall clocks stand */
    uint64_t early_ns; /* the most by which something still arrives before it was sent */
    uint32_t early_host;
} fit_t;

/* Host 0 is the reference, and keeps its clock. Each clock has its `base_ns`, and gets the rest. */
fit_t clocks_fit(host_clock_t *clocks, size_t count, const bounds_t *bounds);

#endif
