#ifndef TT_COUNTERS_PMU_ARM64_H
#define TT_COUNTERS_PMU_ARM64_H

#include <stdbool.h>
#include <stdint.h>

static const uint64_t tt_pmu_ask_user_access = 2;

#define TT_PMU_ALLOW_USER_ACCESS "sudo sysctl kernel.perf_user_access=1"
#define TT_PMU_TRAPS_ON_OTHER_CORES 1

/* A register's number is part of the instruction, so this jumps into a table with 16 bytes for each: 31 event counters,
 * the cycle counter, and PMICNTR_EL0. The selection register would not survive a preemption. */
static __attribute__((noinline, unused)) uint64_t tt_pmu_read(uint32_t index)
{
    uint64_t value;
    if (index > 32)
        return 0;
    __asm__ __volatile__("adr x16, 1f\n"
                         "add x16, x16, %w1, uxtw #4\n"
                         "br x16\n"
                         ".macro tt_pmu_entry name\n"
                         ".balign 16\n"
                         "hint #36\n" /* bti j */
                         "mrs %0, \\name\n"
                         "b 2f\n"
                         ".endm\n"
                         ".balign 16\n"
                         "1:\n"
                         ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
                         "tt_pmu_entry pmevcntr\\n\\()_el0\n"
                         ".endr\n"
                         "tt_pmu_entry pmccntr_el0\n"
                         "tt_pmu_entry s3_3_c9_c4_0\n"
                         ".purgem tt_pmu_entry\n"
                         "2:"
                         : "=r"(value)
                         : "r"(index)
                         : "x16", "memory");
    return value;
}

static inline bool tt_pmu_is_common(uint32_t index)
{
    (void)index;
    return false;
}

static inline bool tt_pmu_under_valgrind(void)
{
    const uint64_t request[6] = {TT_RUNNING_ON_VALGRIND};
    register uint64_t answer __asm__("x3") = 0;
    register const uint64_t *arguments __asm__("x4") = request;
    __asm__ __volatile__("ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61; orr x10, x10, x10"
                         : "+r"(answer)
                         : "r"(arguments)
                         : "memory");
    return answer != 0;
}

#endif
