#ifndef TT_TRACE_EMIT_H
#define TT_TRACE_EMIT_H

#include "shm/record.h"

/* Stamps and appends any record, by either method; when the ring is full, drops it or waits. May change errno. */
void tt_emit(const tt_record_t *record);

/* For a thread that has used up its quick drops. It gets more, unless it is time to look for a collector. */
void tt_renew_drops(void);

void tt_count_drops(uint32_t count);

#endif
