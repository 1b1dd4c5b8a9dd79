/* All that differs between architectures:
 *
 *   tt_pmu_read(index)          the hardware counter that a mapped page calls index + 1
 *   tt_pmu_is_common(index)     whether every kind of core has that register
 *   tt_pmu_under_valgrind()     by its client request, which does nothing on a real processor
 *   tt_pmu_ask_user_access      perf_event_attr's config1, for a counter that is read that way
 *   TT_PMU_ALLOW_USER_ACCESS    the command that permits it
 *   TT_PMU_TRAPS_ON_OTHER_CORES whether the read traps if the thread has just moved to another kind of core
 */
#ifndef TT_COUNTERS_PMU_H
#define TT_COUNTERS_PMU_H

#define TT_RUNNING_ON_VALGRIND 0x1001

#if defined(__x86_64__)
#include "runtime/counters/pmu_x86_64.h"
#else
#include "runtime/counters/pmu_arm64.h"
#endif

#endif
