/* What an event carries beyond its time: counters, and its site at the chosen grain. */
#ifndef TT_TRACE_MEASURE_H
#define TT_TRACE_MEASURE_H

#include "shm/record.h"

#include <stdbool.h>

/* Once, before there is a segment. Returns the size of this run's records. */
uint32_t tt_measure_setup(void);

/* Writes the counters into the new segment's header. */
void tt_measure_describe(void);

void tt_measure_after_fork(void);

/* Whether events have any counter but sampled CPU time. */
bool tt_measure_has_counters(void);

/* The site of an event recorded on this stack with the return address `address`, which may be NULL, or a site
 * already, from adapter.h. */
uint64_t tt_measure_site(tt_name_t name, const void *address);

/* Fills in the record's counters. */
void tt_measure_event(tt_record_t *record);

/* tt_record_cpu_time() and tt_counters_read(). */
int tt_measure_cpu_time(void);
int tt_measure_read(tt_counters_t *counters);

#endif
