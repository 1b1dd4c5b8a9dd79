/* One thread's counters, by whichever methods a plan gives them. Safe in a signal handler, except as papi.h says. */
#ifndef TT_COUNTERS_READER_H
#define TT_COUNTERS_READER_H

#include "runtime/counters/hybrid.h"
#include "runtime/counters/papi.h"

typedef enum { TT_METHOD_USER, TT_METHOD_READ, TT_METHOD_PAPI, TT_METHOD_AUTO } tt_method_t;
#define TT_METHOD_COUNT TT_METHOD_AUTO

extern const char *const tt_method_names[TT_METHOD_AUTO + 1];

/* What every thread counts. */
typedef struct {
    uint32_t count;
    uint32_t columns[TT_METHOD_COUNT]; /* bit i: counters[i] is read by this method */
    tt_counter_t counters[TT_MAX_COUNTERS];
} tt_plan_t;

typedef struct {
    uint32_t working; /* bit i: column i is open and has never failed */
    tt_group_t user, read;
    tt_hybrid_t hybrid_user, hybrid_read; /* which take the hardware counters, on such a processor */
    tt_papi_set_t papi;
} tt_reader_t;

/* Told of columns that a thread will not have from now on. */
typedef void tt_on_trouble_t(uint32_t columns, tt_trouble_t trouble);

void tt_reader_open(tt_reader_t *reader, const tt_plan_t *plan, tt_on_trouble_t *on_trouble);

/* Returns the columns that it filled. One that fails stays failed: a difference across the gap would be wrong. */
uint32_t tt_reader_read(tt_reader_t *reader, uint64_t *values, tt_on_trouble_t *on_trouble);

/* Who closes a reader decides how much of it is still there. */
typedef enum { TT_CLOSED_BY_OWNER, TT_CLOSED_BY_OTHER_THREAD, TT_CLOSED_BY_FORKED_CHILD } tt_closer_t;

void tt_reader_close(tt_reader_t *reader, tt_closer_t closer);

#endif
