/* Three functions whose speed the command line sets, as in `second=2`, and switches, as in `nolock`. */
#ifndef TT_BENCH_WHATIF_WORK_H
#define TT_BENCH_WHATIF_WORK_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char **words;

static const char *word_after(const char *start)
{
    for (char **word = words; *word; word++)
        if (strncmp(*word, start, strlen(start)) == 0)
            return *word + strlen(start);
    return NULL;
}

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline __attribute__((always_inline)) void multiply(uint64_t times)
{
    for (uint64_t x = 1; times > 0; times--) {
        x = x * UINT64_C(6364136223846793005) + 1;
        __asm__ volatile("" : "+r"(x));
    }
}

/* By the CPU's clock, so that a machine whose speed drifts does not blur the answer; with `loops`, as real code does.
 */
static inline __attribute__((always_inline)) void work(const char *name, double us)
{
    const char *const speed = word_after(name);
    us /= speed ? strtod(speed, NULL) : 1;
    if (word_after("loops"))
        multiply((uint64_t)(us * 700));
    else
        for (const double end = cpu_us() + us; cpu_us() < end;)
            multiply(3000);
}

static __attribute__((noinline, unused)) void first(double us)
{
    work("first=", us);
}

static __attribute__((noinline, unused)) void second(double us)
{
    work("second=", us);
}

static __attribute__((noinline, unused)) void third(double us)
{
    work("third=", us);
}

#endif
