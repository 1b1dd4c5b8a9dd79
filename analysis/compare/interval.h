/* How much a mean has grown, within the noise of its repeats. */
#ifndef TT_ANALYSIS_COMPARE_INTERVAL_H
#define TT_ANALYSIS_COMPARE_INTERVAL_H

#include <stdint.h>

/* Of some values. All zeros is none. */
typedef struct {
    double sum, squares;
} moments_t;

typedef struct {
    double mean;
    double variance; /* of one value */
    uint32_t count;
} estimate_t;

/* As shares: 0.1 is 10% more. `high` can be INFINITY. */
typedef struct {
    double low, high;
} interval_t;

static inline void moments_add(moments_t *moments, uint64_t value)
{
    moments->sum += (double)value;
    moments->squares += (double)value * (double)value;
}

/* Values that were never added count as zeros. */
estimate_t moments_estimate(moments_t moments, uint32_t count);

/* The 95% confidence interval of b / a - 1. The mean of `a` must be positive. */
interval_t growth_interval(estimate_t a, estimate_t b);

#endif
