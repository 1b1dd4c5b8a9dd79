/* `crowd COUNT`: so many VPs, all alive, yield in turn. Prints the nanoseconds that one takes to create and first run,
 * the nanoseconds of a yield, and the bytes of memory and page tables for each. */
#include "bench/runtime/slice.h"

#include <ticktrail/thread.h>

#define YIELDS 2000000

static long count;
static int done;

static double memory_bytes(void)
{
    FILE *const status = fopen("/proc/self/status", "r");
    expect(status != NULL, "cannot read /proc/self/status");
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "VmPTE:", 6) == 0)
            kib += atof(strchr(line, ':') + 1);
    }
    fclose(status);
    return kib * 1024;
}

static void *keep_yielding(void *arg)
{
    while (!done)
        tt_yield();
    return arg;
}

static void *first(void *arg)
{
    const double memory_before = memory_bytes(), start = (double)monotonic_ns();
    for (long i = 0; i < count; i++) {
        tt_thread_t thread;
        expect(tt_thread_create(&thread, NULL, keep_yielding, NULL) == 0, "cannot create a thread");
    }
    tt_yield();
    const double created = (double)monotonic_ns();
    const long laps = YIELDS / count + 1;
    for (long lap = 0; lap < laps; lap++)
        tt_yield();
    const double yield_ns = ((double)monotonic_ns() - created) / (double)(laps * (count + 1));
    printf("%.3f %.3f %.0f\n", (created - start) / (double)count, yield_ns,
           (memory_bytes() - memory_before) / (double)count);
    done = 1;
    return arg;
}

int main(int argc, char **argv)
{
    count = argc == 2 ? atol(argv[1]) : 0;
    expect(count > 0, "it takes a count");
    return tt_run(&(tt_config_t){.cores = 1}, first, NULL);
}
