/* The correction of one host's clock: a broken line, with pieces of equal length. */
#ifndef TT_ANALYSIS_READ_HOST_CLOCK_H
#define TT_ANALYSIS_READ_HOST_CLOCK_H

#include <math.h>
#include <stdint.h>

enum { CLOCK_MOST_PIECES = 256 };

/* The kernel lets NTP change a clock's rate by 500 ppm, and two hosts may be changed in opposite ways. */
#define CLOCK_STEEPEST 0.001

/* A host's own time counts from `base_ns`, which is about the same moment on every host. */
typedef struct {
    int64_t base_ns, placed_ns; /* where own time 0 lies on the time axis, before and after correction */
    uint32_t pieces, piece_bits;
    double knots[CLOCK_MOST_PIECES + 1]; /* added to own time; the first and last also hold beyond them */
} host_clock_t;

static inline double clock_bend(const host_clock_t *clock, int64_t own)
{
    const uint64_t piece = (uint64_t)own >> clock->piece_bits, length = UINT64_C(1) << clock->piece_bits;
    if (own < 0 || piece >= clock->pieces)
        return clock->knots[own < 0 ? 0 : clock->pieces];
    const double part = (double)((uint64_t)own & (length - 1)) / (double)length;
    return clock->knots[piece] + part * (clock->knots[piece + 1] - clock->knots[piece]);
}

/* Never smaller for a later time. */
static inline __int128 clock_place(const host_clock_t *clock, int64_t own)
{
    return (__int128)own + clock->placed_ns + (int64_t)floor(clock_bend(clock, own));
}

static inline uint64_t clock_correct(const host_clock_t *clock, uint64_t ts)
{
    const __int128 placed = clock_place(clock, (int64_t)ts - clock->base_ns);
    return placed < 0 ? 0 : placed > INT64_MAX ? INT64_MAX : (uint64_t)placed;
}

#endif
