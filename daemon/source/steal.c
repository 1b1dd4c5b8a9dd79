#include "daemon/source/steal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PERIOD_NS (20 * TT_NS_PER_MS)
#define STEAL_FIELD 8

uint64_t steal_parse(steal_t *steal, FILE *file)
{
    const uint64_t ns_per_tick = TT_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t cpus = 0;
    for (char line[512]; fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0;) {
        char *at = line + 3;
        if (!isdigit((unsigned char)*at))
            continue;
        const uint64_t cpu = strtoull(at, &at, 10);
        uint64_t ticks = 0;
        for (int field = 0; field < STEAL_FIELD; field++)
            ticks = strtoull(at, &at, 10);
        if (cpu < TT_MAX_RINGS)
            steal->total_ns[cpu] = ticks * ns_per_tick;
        cpus++;
    }
    return cpus;
}

void steal_refresh(steal_t *steal, uint64_t now_ns)
{
    FILE *const file = now_ns >= steal->due_ns ? fopen("/proc/stat", "re") : NULL;
    if (!file)
        return;
    const uint64_t cpus = steal_parse(steal, file);
    fclose(file);
    steal->due_ns = now_ns + PERIOD_NS * (1 + cpus / 32); /* the file grows dear with the CPUs */
}
