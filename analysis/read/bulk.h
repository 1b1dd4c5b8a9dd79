/* A short cut from Parquet's columns to events, for the rows that source_next() would find nothing special in. */
#ifndef TT_ANALYSIS_READ_BULK_H
#define TT_ANALYSIS_READ_BULK_H

#include "analysis/read/source.h"

/* Takes the source's next events while they are ordinary and earlier than `until`. Returns how many, often none. */
size_t bulk_take(source_t *source, job_t *job, event_t *events, size_t room, uint64_t until);

#endif
