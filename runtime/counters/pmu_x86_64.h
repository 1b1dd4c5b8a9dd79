#ifndef TT_COUNTERS_PMU_X86_64_H
#define TT_COUNTERS_PMU_X86_64_H

#include <stdbool.h>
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

/* An efficiency core has six general counters and three fixed ones, and reading any other there faults. */
static inline bool tt_pmu_is_common(uint32_t index)
{
    return index < 6 || index - (1u << 30) < 3;
}

static inline bool tt_pmu_under_valgrind(void)
{
    const uint64_t request[6] = {TT_RUNNING_ON_VALGRIND};
    uint64_t answer = 0;
    __asm__ __volatile__("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                         : "+d"(answer)
                         : "a"(request)
                         : "cc", "memory");
    return answer != 0;
}

#endif
