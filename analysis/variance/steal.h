/* How much time the hypervisor took from one core, and when. */
#ifndef TT_ANALYSIS_VARIANCE_STEAL_H
#define TT_ANALYSIS_VARIANCE_STEAL_H

#include "base/vector.h"

#include <stdint.h>

typedef struct {
    uint64_t ts, total_ns;
} steal_reading_t;

/* Starts as zeros. */
typedef VECTOR(steal_reading_t) steal_t;

void steal_add(steal_t *steal, uint64_t ts, uint64_t ns);

/* What may have been taken in that time: the lines come late, so those that follow soon after count too. */
uint64_t steal_between(const steal_t *steal, uint64_t start, uint64_t end);

#endif
