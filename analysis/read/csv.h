/* CSV as we write it, and as spreadsheets and pandas write it back. */
#ifndef TT_ANALYSIS_READ_CSV_H
#define TT_ANALYSIS_READ_CSV_H

#include "analysis/read/row.h"

/* Starts as zeros. */
typedef struct {
    VECTOR(field_t) fields; /* of each column; none before the heading */
    char separator;
    bool is_ours; /* commas, and the fixed columns first and in order */
    bool padded;  /* a space follows each separator */
    VECTOR(char) unquoted;
    VECTOR(size_t) cell_ends; /* in `unquoted` */
} csv_t;

decode_t csv_decode(csv_t *csv, cursor_t *cursor, event_row_t *row);
void csv_free(csv_t *csv);

#endif
