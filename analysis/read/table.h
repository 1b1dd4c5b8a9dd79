/* The rows of one file or stream, in whichever format it turns out to be. */
#ifndef TT_ANALYSIS_READ_TABLE_H
#define TT_ANALYSIS_READ_TABLE_H

#include "analysis/read/bytes.h"
#include "analysis/read/columns.h"
#include "analysis/read/csv.h"
#include "analysis/read/input.h"
#include "analysis/read/json.h"

typedef struct {
    bytes_t bytes;
    cursor_t cursor;
    enum { FORMAT_UNKNOWN, FORMAT_CSV, FORMAT_JSON, FORMAT_PARQUET } format;
    csv_t csv;
    json_t json;
    columns_t *columns;
    const row_choices_t *choices; /* for `columns`, which is opened with the first row */
} table_t;

/* Takes over the descriptor, and copies the label. As many as `peers` may be open at once. */
table_t *table_open(catalog_t *catalog, int fd, const char *label, size_t peers);
void table_close(table_t *table);

/* INPUT_IDLE when a stream was silent for `wait_ms`, unless that is negative. */
input_status_t table_next(table_t *table, event_row_t *row, int wait_ms);

/* Whether the rows so far had a column or key that was ignored. */
bool table_has_other_fields(const table_t *table);

/* How much of the file has been read. */
uint64_t table_taken(const table_t *table);

/* Prints the cursor's problem as that of a line or row, or with 0 of the whole file, and returns INPUT_ERROR. */
input_status_t table_fail(const table_t *table, uint64_t line);

#endif
