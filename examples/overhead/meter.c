#include "examples/overhead/meter.h"

#include "examples/require.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <ticktrail/trace.h>
#include <time.h>
#include <unistd.h>

#define NO_COLUMN TT_MAX_COUNTERS

typedef struct {
    uint64_t cycles, cache_misses;
} reading_t;

typedef struct core {
    struct core *next;
    tt_counters_t counters;
    reading_t first, last;
    bool lost_cycles, lost_cache_misses;
} core_t;

static core_t *_Atomic cores;
static unsigned cycles_column, cache_misses_column;

static bool can_count(uint64_t event)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE, .size = sizeof attr, .config = event, .exclude_kernel = 1, .exclude_hv = 1};
    const long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    return fd >= 0 && close((int)fd) == 0;
}

/* libticktrail reads the variable as it loads. It is linked statically, after this file, so this runs first. */
static __attribute__((constructor(101))) void ask_for_counters(void)
{
    if (getenv("TICKTRAIL_COUNTERS") || !can_count(PERF_COUNT_HW_CPU_CYCLES))
        return;
    char names[64];
    snprintf(names, sizeof names, "cycles%s%s", can_count(PERF_COUNT_HW_INSTRUCTIONS) ? ",instructions" : "",
             can_count(PERF_COUNT_HW_CACHE_MISSES) ? ",cache-misses" : "");
    setenv("TICKTRAIL_COUNTERS", names, 1);
}

static bool is_measured(const tt_counters_t *counters, unsigned column)
{
    return counters->measured >> column & 1;
}

static unsigned column_of(const tt_counters_t *counters, const char *name)
{
    for (unsigned column = 0; column < counters->count; column++) {
        if (is_measured(counters, column) && strcmp(counters->name[column], name) == 0)
            return column;
    }
    return NO_COLUMN;
}

void meter_open(void)
{
    tt_counters_t counters = {0};
    tt_counters_read(&counters);
    cycles_column = column_of(&counters, "cycles");
    cache_misses_column = cycles_column == NO_COLUMN ? NO_COLUMN : column_of(&counters, "cache-misses");
}

static void read_core(core_t *core)
{
    if (cycles_column == NO_COLUMN) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        core->last.cycles = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        return;
    }
    tt_counters_read(&core->counters);
    core->lost_cycles |= !is_measured(&core->counters, cycles_column);
    core->last.cycles = core->counters.value[cycles_column];
    if (cache_misses_column != NO_COLUMN) {
        core->lost_cache_misses |= !is_measured(&core->counters, cache_misses_column);
        core->last.cache_misses = core->counters.value[cache_misses_column];
    }
}

/* Never inlined: the caller moves between threads, and must not keep a thread-local's address. */
__attribute__((noinline)) uint64_t meter_read(void)
{
    static _Thread_local core_t *core;
    if (core) {
        read_core(core);
    } else {
        core = allocate(1, sizeof *core);
        core->next = atomic_exchange(&cores, core);
        read_core(core);
        core->first = core->last;
    }
    return core->last.cycles;
}

meter_totals_t meter_close(void)
{
    meter_totals_t totals = {.real_cycles = cycles_column != NO_COLUMN,
                             .has_cycles = true,
                             .has_cache_misses = cache_misses_column != NO_COLUMN};
    for (core_t *core = atomic_exchange(&cores, NULL), *next; core; core = next) {
        totals.cycles += core->last.cycles - core->first.cycles;
        totals.cache_misses += core->last.cache_misses - core->first.cache_misses;
        totals.has_cycles &= !core->lost_cycles;
        totals.has_cache_misses &= !core->lost_cache_misses;
        next = core->next;
        free(core);
    }
    return totals;
}
