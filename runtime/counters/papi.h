/* PAPI, which is loaded only on request. It allocates and locks, except in tt_papi_read(). */
#ifndef TT_COUNTERS_PAPI_H
#define TT_COUNTERS_PAPI_H

#include "runtime/counters/group.h"

/* One thread's event set. All zeros is a closed one. */
typedef struct {
    uint32_t columns;
    int handle;
    /* PAPI neither notices a closed descriptor nor reports that it scaled a count. This counter of our own, numbered
     * next to PAPI's, shares their fate and tells. */
    tt_group_t witness;
} tt_papi_set_t;

/* Before any other call, and before threads use it. */
tt_trouble_t tt_papi_load(bool mixed_cores);

tt_trouble_t tt_papi_open(tt_papi_set_t *set, const tt_counter_t *counters, uint32_t columns);
tt_trouble_t tt_papi_read(const tt_papi_set_t *set, uint64_t *values);

/* On the thread that opened it. */
void tt_papi_close(tt_papi_set_t *set);

#endif
