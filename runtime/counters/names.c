#include "runtime/counters/names.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define HARDWARE(event) TT_KIND_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(kind, event) TT_KIND_##kind, PERF_COUNT_SW_##event

static const struct {
    const char *name;
    const char *alias;
    tt_counter_kind_t kind;
    uint32_t config;
} named[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"task-clock", NULL, SOFTWARE(CLOCK, TASK_CLOCK)},
    {"cpu-clock", NULL, SOFTWARE(CLOCK, CPU_CLOCK)},
    {"page-faults", "faults", SOFTWARE(FAULTS, PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(FAULTS, PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(FAULTS, PAGE_FAULTS_MAJ)},
    {"alignment-faults", NULL, SOFTWARE(FAULTS, ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(FAULTS, EMULATION_FAULTS)},
    {"context-switches", "cs", SOFTWARE(SCHEDULER, CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(SCHEDULER, CPU_MIGRATIONS)},
    {"cgroup-switches", NULL, SOFTWARE(SCHEDULER, CGROUP_SWITCHES)},
};

/* Both in the order of perf's numbers. An operation has a name for its accesses and one for its misses. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const operations[] = {"loads",        "load-misses", "stores",
                                         "store-misses", "prefetches",  "prefetch-misses"};

bool tt_counter_at(size_t index, tt_counter_t *counter)
{
    *counter = (tt_counter_t){.kind = TT_KIND_HARDWARE};
    if (index < COUNT(named)) {
        counter->kind = named[index].kind;
        counter->type = tt_counter_is_hardware(counter) ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
        counter->config = named[index].config;
        snprintf(counter->name, sizeof counter->name, "%s", named[index].name);
        return true;
    }
    const size_t cache = (index - COUNT(named)) / COUNT(operations);
    const size_t operation = (index - COUNT(named)) % COUNT(operations);
    if (cache >= COUNT(caches))
        return false;
    counter->type = PERF_TYPE_HW_CACHE;
    counter->config = cache | (operation / 2) << 8 | (operation % 2) << 16;
    snprintf(counter->name, sizeof counter->name, "%s-%s", caches[cache], operations[operation]);
    return true;
}

static bool is_spelt(const char *text, size_t length, const char *name)
{
    return name && strlen(name) == length && strncasecmp(text, name, length) == 0;
}

static bool parse_named(const char *text, size_t length, tt_counter_t *counter)
{
    for (size_t i = 0; tt_counter_at(i, counter); i++)
        if (is_spelt(text, length, counter->name) || (i < COUNT(named) && is_spelt(text, length, named[i].alias)))
            return true;
    return false;
}

static bool parse_raw(const char *text, size_t length, tt_counter_t *counter)
{
    const size_t start = strncmp(text, "r0x", 3) == 0 ? 3 : 1;
    if (text[0] != 'r' || length <= start || length - start > 16 ||
        strspn(text + start, "0123456789abcdef") != length - start)
        return false;
    *counter = (tt_counter_t){.kind = TT_KIND_HARDWARE, .type = PERF_TYPE_RAW};
    counter->config = strtoull(text + start, NULL, 16);
    memcpy(counter->name, text, length);
    return true;
}

static bool parse_preset(const char *text, tt_counter_t *counter)
{
    const size_t length = strlen(text);
    if (strncmp(text, "papi_", 5) != 0 || length >= sizeof counter->name ||
        strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
        return false;
    *counter = (tt_counter_t){.kind = TT_KIND_PRESET};
    for (size_t i = 0; i < length; i++)
        counter->name[i] = (char)(text[i] >= 'a' ? text[i] - 'a' + 'A' : text[i]);
    return true;
}

static bool parse_suffix(const char *suffix, tt_counter_t *counter)
{
    static const char *const suffixes[] = {"", ":u", ":k", ":uk"};
    for (uint32_t modes = 0; modes <= TT_BOTH_MODES; modes++) {
        if (strcmp(strcmp(suffix, ":ku") == 0 ? ":uk" : suffix, suffixes[modes]) != 0)
            continue;
        const size_t used = strlen(counter->name);
        snprintf(counter->name + used, sizeof counter->name - used, "%s", suffixes[modes]);
        counter->modes = modes;
        return true;
    }
    return false;
}

bool tt_counter_parse(const char *text, tt_counter_t *counter)
{
    const size_t length = strcspn(text, ":");
    if (parse_named(text, length, counter) || parse_raw(text, length, counter))
        return parse_suffix(text + length, counter);
    return parse_preset(text, counter);
}
