/* Prints the nanoseconds that a mark takes under a deep stack; with any argument, that backtrace() takes there. */
#include "base/clock.h"

#include <execinfo.h>
#include <stdbool.h>
#include <stdio.h>
#include <ticktrail/trace.h>

enum { DEPTH = 12, PATH_FRAMES = 10, SLICES = 60, CALLS = 500 };

static double fastest_slice(bool by_libc)
{
    const tt_name_t name = tt_name("deep");
    void *frames[PATH_FRAMES];
    double fastest = 1e18;
    for (int slice = 0; slice < SLICES; slice++) {
        const double start = (double)monotonic_ns();
        for (int call = 0; call < CALLS; call++)
            by_libc ? (void)backtrace(frames, PATH_FRAMES) : tt_mark(name, 0);
        const double took = (double)monotonic_ns() - start;
        fastest = took < fastest ? took : fastest;
    }
    return fastest / CALLS;
}

static __attribute__((noinline)) double descend(int levels, bool by_libc)
{
    const volatile double result = levels ? descend(levels - 1, by_libc) : fastest_slice(by_libc);
    return result;
}

int main(int argc, char **argv)
{
    (void)argv;
    printf("%.2f\n", descend(DEPTH, argc > 1));
    return 0;
}
