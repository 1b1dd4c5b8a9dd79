#include "runtime/trace/measure.h"

#include "runtime/trace/thread.h"
#include "shm/clock.h"

#include <errno.h>

uint32_t tt_measure_setup(void)
{
    return TT_RECORD_NARROW;
}

void tt_measure_describe(void) {}

void tt_measure_after_fork(void) {}

bool tt_measure_is_plain(void)
{
    return true;
}

uint64_t tt_measure_site(tt_event_type_t type, tt_name_t name, const void *address)
{
    (void)type, (void)name;
    return tt_site_of(address, &tt_self.sites);
}

void tt_measure_event(tt_record_t *record)
{
    (void)record;
}

int tt_measure_cpu_time(void)
{
    return 0;
}

int tt_measure_read(tt_counters_t *counters)
{
    if (!counters)
        return EINVAL;
    const uint64_t now = tt_posix_ns(CLOCK_MONOTONIC);
    counters->elapsed_ns = counters->timestamp_ns ? now - counters->timestamp_ns : 0;
    counters->timestamp_ns = now;
    return 0;
}
