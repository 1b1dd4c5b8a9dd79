#ifndef TT_TESTS_REPORT_BURN_H
#define TT_TESTS_REPORT_BURN_H

#include <stdint.h>
#include <time.h>

static inline int64_t cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By CPU time, so that the answer is the same on any machine and under any load. */
static inline __attribute__((always_inline)) void burn(int64_t us)
{
    for (const int64_t end = cpu_us() + us; cpu_us() < end;)
        for (int i = 0; i < 20000; i++)
            __asm__ volatile("");
}

#endif
