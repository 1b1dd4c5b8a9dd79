/* Cycles and cache misses on the calling core; without a PMU, clock ticks. */
#ifndef TT_EXAMPLES_METER_H
#define TT_EXAMPLES_METER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t cycles, cache_misses;     /* summed over the cores, from the first reading on each to the last */
    bool real_cycles;                  /* rather than ticks */
    bool has_cycles, has_cache_misses; /* every reading succeeded */
} meter_totals_t;

/* Chooses what to count. Before the first reading. */
void meter_open(void);

/* A running count that only means something beside another from the same core. */
uint64_t meter_read(void);

/* After the last reading. */
meter_totals_t meter_close(void);

#endif
