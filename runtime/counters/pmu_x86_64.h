#ifndef TT_COUNTERS_PMU_X86_64_H
#define TT_COUNTERS_PMU_X86_64_H

#include <stdint.h>

static const uint64_t tt_pmu_ask_user_access = 0;

#define TT_PMU_ALLOW_USER_ACCESS "echo 1 | sudo tee /sys/bus/event_source/devices/cpu*/rdpmc"
#define TT_PMU_TRAPS_ON_OTHER_CORES 0

static inline uint64_t tt_pmu_read(uint32_t index)
{
    uint32_t low, high;
    __asm__ __volatile__("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return (uint64_t)high << 32 | low;
}

#endif
