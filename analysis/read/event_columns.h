/* The reader's events as the columns of a Parquet table, which may have others beside them. */
#ifndef TT_ANALYSIS_READ_EVENT_COLUMNS_H
#define TT_ANALYSIS_READ_EVENT_COLUMNS_H

#include "analysis/read/input.h"
#include "parquet/writer.h"

#define EVENT_MOST_COLUMNS (TT_COLUMN_COUNT + INPUT_MAX_COUNTERS)

/* Fills in the fixed columns and the input's first `counters` counters, and returns how many that makes. */
size_t event_fields(const input_t *input, size_t counters, parquet_field_t *fields);

/* Sets those columns of the writer's current row, from column `first` on. `ts` counts from the run's own start. */
void event_put(parquet_writer_t *writer, size_t first, size_t counters, const input_t *input, const event_t *event);

#endif
