/* How much room the bounds leave each host's clock, against host 0's. */
#ifndef TT_ANALYSIS_READ_CLOCK_DOUBT_H
#define TT_ANALYSIS_READ_CLOCK_DOUBT_H

#include "analysis/read/clock_bounds.h"
#include "analysis/read/host_clock.h"

/* The job's time is cut into as many. */
enum { STRETCHES = 8 };

typedef enum { TIE_NONE, TIE_ONE_WAY, TIE_MOSTLY_ONE_WAY, TIE_BOTH_WAYS } tie_t;

typedef struct {
    tie_t tie;
    double ns; /* by which the clock may be wrong, where it is tied both ways */
} doubt_t;

/* By host; to be freed. */
doubt_t *clocks_doubt(const host_clock_t *clocks, size_t count, const bounds_t *bounds);

/* Negative if it arrives before it was sent. */
static inline double transit_time(const host_clock_t *clocks, const link_t *link, bound_t bound)
{
    return (double)(clock_place(&clocks[link->to], bound.received) - clock_place(&clocks[link->from], bound.sent));
}

/* Of each stretch, and then of all; infinite without a bound. */
typedef struct {
    double ns[STRETCHES + 1];
} fastest_t;

fastest_t link_fastest(const host_clock_t *clocks, const bounds_t *bounds, const link_t *link);

#endif
