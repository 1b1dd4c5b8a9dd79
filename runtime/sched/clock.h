/* CLOCK_MONOTONIC, in nanoseconds. */
#ifndef TT_SCHED_CLOCK_H
#define TT_SCHED_CLOCK_H

#include "runtime/sched/arch.h"

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

ALWAYS_INLINE uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

ALWAYS_INLINE void pause_until(uint64_t deadline)
{
    while (clock_now() < deadline)
        arch_pause();
}

#endif
