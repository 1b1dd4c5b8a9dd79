#ifndef TT_TRACE_EMIT_H
#define TT_TRACE_EMIT_H

#include "shm/record.h"

/* Stamps and appends any record, by either method; when the ring is full, drops it or waits. May change errno. */
void tt_emit(const tt_record_t *record);

#endif
