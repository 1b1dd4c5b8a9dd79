/* What the programs here share. Each is called as `PROGRAM MEASURE COUNT`, warms up, and prints one number: the
 * nanoseconds that one operation took. */
#ifndef TT_BENCH_SLICE_H
#define TT_BENCH_SLICE_H

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    long (*run)(long count); /* returns how many operations that was */
} measure_t;

static inline void expect(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "the benchmark failed: %s\n", what);
        exit(1);
    }
}

/* `measures` ends with a row that has no name. The warm-up is as long as the measurement. */
static inline void time_slice(const measure_t *measures, int argc, char **argv)
{
    expect(argc == 3, "it takes a measure and a count");
    while (measures->name && strcmp(measures->name, argv[1]) != 0)
        measures++;
    expect(measures->name != NULL, "there is no such measure");
    const long count = atol(argv[2]);
    measures->run(count);
    const double start = (double)monotonic_ns();
    const long operations = measures->run(count);
    printf("%.3f\n", ((double)monotonic_ns() - start) / (double)operations);
}

/* Checks the answer, and counts the whole computation as one operation. */
static inline long checked_fib(long n, long answer)
{
    long a = 0, b = 1;
    for (long i = 0; i < n; i++) {
        const long sum = a + b;
        a = b;
        b = sum;
    }
    expect(answer == a, "fib is wrong");
    return 1;
}

#endif
