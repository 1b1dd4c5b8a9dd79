/* Bounds the rate of blocked stacks, each of which costs several context switches.
 *
 * Each CPU has a token bucket that every block draws on. While it is empty, that CPU takes no stacks but for a glimpse
 * now and then. The kernel's own frequency mode would not do: after one short burst it skips the long waits too. */
#ifndef TT_KERNEL_GOVERNOR_H
#define TT_KERNEL_GOVERNOR_H

#include "kernel/events.h"

typedef struct {
    uint64_t blocks; /* since the last review */
    uint64_t credit_ns;
    uint64_t closed_ns; /* 0 while stacks are taken */
} gate_t;

typedef struct {
    const events_t *events;
    gate_t *gates; /* by CPU */
    uint64_t reviewed_ns;
} governor_t;

void governor_init(governor_t *governor, const events_t *events);
void governor_free(governor_t *governor);

static inline void governor_count_block(governor_t *governor, uint32_t cpu)
{
    governor->gates[cpu].blocks++;
}

/* Returns whether any CPU is, or has just been, going without stacks. */
bool governor_review(governor_t *governor, uint64_t now_ns);

#endif
