/* Mends what fitting one host at a time has left broken, as it may where messages are few. */
#ifndef TT_ANALYSIS_READ_CLOCK_NUDGE_H
#define TT_ANALYSIS_READ_CLOCK_NUDGE_H

#include "analysis/read/clock_bounds.h"
#include "analysis/read/host_clock.h"

#include <stdbool.h>

/* Whether every bound now holds. If not, the clocks are as they were. Host 0's never changes. */
bool clocks_nudge(host_clock_t *clocks, size_t count, const bounds_t *bounds);

#endif
