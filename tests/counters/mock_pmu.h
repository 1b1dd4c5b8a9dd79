/* A made-up PMU, for a build of libticktrail whose counters have this file included first. MOCK_PMU says which:
 *
 *   plain    one kind of core
 *   hybrid   performance and efficiency cores, as the kernel's intel-hybrid.txt describes them
 *   trapping a plain one, whose registers the process dies of reading
 */
#ifndef TT_TESTS_MOCK_PMU_H
#define TT_TESTS_MOCK_PMU_H

#define tt_pmu_read real_pmu_read
#include "runtime/counters/pmu.h"
#undef tt_pmu_read

/* The types of their PMUs. */
typedef enum { MOCK_NO_COUNTER = 0, MOCK_PERFORMANCE = 4, MOCK_EFFICIENCY = 10 } mock_core_t;

uint64_t tt_pmu_read(uint32_t index);

#pragma GCC visibility push(default)

/* This thread runs for `ns` on such a core, where counter N of a group counts N + 1 each nanosecond. */
void mock_run(mock_core_t core, uint64_t ns);

/* The same, in the middle of the next read of a register. */
void mock_run_during_read(mock_core_t core, uint64_t ns);

/* From its next run, a performance core gives out its registers from this one. */
void mock_first_register(uint32_t index);

#pragma GCC visibility pop

#endif
