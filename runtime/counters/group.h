/* A perf group that counts the thread that opened it. Safe in a signal handler, and no cancellation point.
 *
 * A mapping keeps its counter alive, so a group holds at most one descriptor, and none if it is read through its pages.
 */
#ifndef TT_COUNTERS_GROUP_H
#define TT_COUNTERS_GROUP_H

#include "runtime/counters/names.h"
#include "runtime/counters/page.h"
#include "runtime/counters/pmu.h"
#include "runtime/counters/trouble.h"

#include <ticktrail/trace.h>

typedef enum {
    TT_GROUP_PAGES,          /* for tt_group_read_pages() */
    TT_GROUP_DESCRIPTOR,     /* for tt_group_read(), with a number far from the program's own */
    TT_GROUP_LOW_DESCRIPTOR, /* the same, with the lowest free number */
} tt_group_access_t;

/* All zeros is a closed group. */
typedef struct {
    uint32_t columns; /* bit i: holds the counter of column i */
    int fd;
    uint64_t id; /* the kernel's, for the leader; 0 without a descriptor */
    tt_page_t *pages[TT_MAX_COUNTERS];
} tt_group_t;

/* Opens counters[i] for each bit i of `columns`, or nothing. */
tt_trouble_t tt_group_open(tt_group_t *group, const tt_counter_t *counters, uint32_t columns, tt_group_access_t access);

/* One `read` for the whole group. */
tt_trouble_t tt_group_read(const tt_group_t *group, uint64_t *values);

typedef struct {
    uint64_t enabled_ns, running_ns;
} tt_times_t;

/* The same for a group that need not have run all the time. */
tt_trouble_t tt_group_read_part(const tt_group_t *group, uint64_t *values, tt_times_t *times);

static inline tt_trouble_t tt_group_read_pages(const tt_group_t *group, uint64_t *values)
{
    for (uint32_t left = group->columns; left; left &= left - 1) {
        const int column = __builtin_ctz(left);
        if (!tt_page_read(group->pages[column], tt_pmu_read, &values[column]))
            return TT_TROUBLE_INTERRUPTED;
    }
    return TT_NO_TROUBLE;
}

/* From any thread. */
void tt_group_close(tt_group_t *group);

/* The same in a forked child, which has the descriptor but not the mappings. */
void tt_group_close_inherited(tt_group_t *group);

#endif
