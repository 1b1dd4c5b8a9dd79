#include "analysis/compare/interval.h"

#include <math.h>

#define NORMAL_QUANTILE 1.96

estimate_t moments_estimate(moments_t moments, uint32_t count)
{
    const double mean = moments.sum / count;
    return (estimate_t){mean, count > 1 ? fmax(0, moments.squares - mean * moments.sum) / (count - 1) : 0, count};
}

/* Student's t at 97.5%. Past the table, the first terms of its series are within 0.3%. */
static double t_quantile(double degrees)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    if (degrees >= 5)
        return NORMAL_QUANTILE + 2.372 / degrees + 2.823 / (degrees * degrees) + 2.556 / (degrees * degrees * degrees);
    const double whole = floor(fmax(1, degrees)), part = fmax(1, degrees) - whole;
    return table[(int)whole - 1] * (1 - part) + table[(int)whole] * part;
}

/* Fieller's interval, with Welch's degrees of freedom. A lone value is taken to be as noisy as the other side's. */
interval_t growth_interval(estimate_t a, estimate_t b)
{
    const double ratio = b.mean / a.mean;
    if (a.count == 1 && b.count > 1 && ratio > 0)
        a.variance = fmax(a.variance, b.variance / (ratio * ratio));
    if (b.count == 1 && a.count > 1)
        b.variance = fmax(b.variance, a.variance * ratio * ratio);
    const double va = a.variance / a.count, vb = b.variance / b.count, scaled = va * ratio * ratio;
    if (!(scaled + vb > 0))
        return (interval_t){ratio - 1, ratio - 1};
    const double degrees = a.count > 1 && b.count > 1 ? (scaled + vb) * (scaled + vb) /
                                                            (scaled * scaled / (a.count - 1) + vb * vb / (b.count - 1))
                                                      : a.count + b.count - 2;
    const double t = degrees > 0 ? t_quantile(degrees) : NORMAL_QUANTILE;
    const double square = a.mean * a.mean - t * t * va, middle = a.mean * b.mean, rest = b.mean * b.mean - t * t * vb;
    const double root = sqrt(fmax(0, middle * middle - square * rest));
    /* Written so that it also holds where `a` cannot be told from zero, and the interval has no upper end. */
    const double low = rest > 0 ? rest / (middle + root) : 0;
    return (interval_t){low - 1, square > 0 ? (middle + root) / square - 1 : INFINITY};
}
