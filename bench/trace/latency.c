/* latency EVENTS GAP_NS: records marks that carry their own time, this far apart.
 * latency EVENTS: reads those from the live stream on standard input, and prints each one's age in ns. */
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ticktrail/trace.h>

#define SPIN_BELOW_NS 1000000

static void record(uint64_t events, uint64_t gap_ns)
{
    const tt_name_t name = tt_name("now");
    for (uint64_t due = monotonic_ns() + gap_ns; events--; due += gap_ns) {
        if (gap_ns >= SPIN_BELOW_NS)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                            &(struct timespec){(time_t)(due / 1000000000), (long)(due % 1000000000)}, NULL);
        while (monotonic_ns() < due)
            continue;
        tt_mark(name, monotonic_ns());
    }
}

static int listen_for(uint64_t events)
{
    uint64_t *const ages = calloc(events, sizeof *ages);
    uint64_t count = 0;
    for (char line[4096]; ages && count < events && fgets(line, sizeof line, stdin) && !strstr(line, "\"lost\"");) {
        const char *const arg = strstr(line, "\"arg\":");
        if (arg)
            ages[count++] = monotonic_ns() - strtoull(arg + strlen("\"arg\":"), NULL, 10);
    }
    for (uint64_t i = 0; i < count; i++)
        printf("%" PRIu64 "\n", ages[i]);
    free(ages);
    return count != events;
}

int main(int argc, char **argv)
{
    const uint64_t events = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    if (!events)
        return 2;
    if (argc == 2)
        return listen_for(events);
    record(events, strtoull(argv[2], NULL, 10));
    return 0;
}
