/* Hardware counters on Intel's hybrid processors. Each kind of core has a PMU of its own, which counts only while the
 * thread is on such a core. So a thread has a group on each, and a total is their sum. Safe in a signal handler, once
 * tt_hybrid_kinds() has been called. */
#ifndef TT_COUNTERS_HYBRID_H
#define TT_COUNTERS_HYBRID_H

#include "runtime/counters/group.h"

#define TT_MAX_CORE_KINDS 3

/* All zeros is closed. */
typedef struct {
    uint32_t columns;
    tt_group_t kinds[TT_MAX_CORE_KINDS];
} tt_hybrid_t;

/* 0 on any other processor. */
uint32_t tt_hybrid_kinds(void);

/* As their namesakes in group.h. */
tt_trouble_t tt_hybrid_open(tt_hybrid_t *hybrid, const tt_counter_t *counters, uint32_t columns,
                            tt_group_access_t access);
tt_trouble_t tt_hybrid_read(const tt_hybrid_t *hybrid, uint64_t *values);
tt_trouble_t tt_hybrid_read_pages(const tt_hybrid_t *hybrid, uint64_t *values);

#endif
