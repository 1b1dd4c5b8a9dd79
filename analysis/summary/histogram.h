/* Durations in buckets that are at most 1/32 wide, kept only for the range in use. All zeros is an empty one. */
#ifndef TT_ANALYSIS_SUMMARY_HISTOGRAM_H
#define TT_ANALYSIS_SUMMARY_HISTOGRAM_H

#include <stdint.h>

typedef struct {
    uint64_t count, total, least, most;
    uint32_t first, size; /* the buckets that `counts` holds */
    uint64_t *counts;
} histogram_t;

void histogram_add(histogram_t *histogram, uint64_t ns);
void histogram_merge(histogram_t *into, const histogram_t *from);
void histogram_free(histogram_t *histogram);

/* To within 2%; `share` is 0.5 for the median. */
uint64_t histogram_quantile(const histogram_t *histogram, double share);

/* Octave N is from 2^N to below 2^(N+1), and octave 0 has 0 as well. */
static inline uint32_t octave_of(uint64_t ns)
{
    return 63 - (uint32_t)__builtin_clzll(ns | 1);
}

uint64_t histogram_octave(const histogram_t *histogram, uint32_t octave);

#endif
