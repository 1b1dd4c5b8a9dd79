/* Parquet as rows: the files that we write, and those that DuckDB or pyarrow write back. */
#ifndef TT_ANALYSIS_READ_COLUMNS_H
#define TT_ANALYSIS_READ_COLUMNS_H

#include "analysis/read/bytes.h"
#include "analysis/read/row.h"
#include "parquet/cursor.h"

/* A column that holds a field, and its next few values. */
typedef struct {
    size_t leaf;
    parquet_cursor_t cursor;
    uint64_t values[CURSOR_MOST_ROWS];
} field_column_t;

/* Which rows of a row group to give out. */
typedef struct {
    bool is_sparse;        /* otherwise all */
    VECTOR(uint32_t) rows; /* rising */
} row_choice_t;

typedef VECTOR(row_choice_t) row_choices_t;

typedef struct {
    parquet_file_t file;
    field_column_t *of[FIELD_IGNORED]; /* NULL where the file has no such column */
    uint32_t fields;                   /* those that it has */
    uint32_t has[CURSOR_MOST_ROWS];    /* the fields that are not null, in each row of the batch */
    size_t batch_rows, next_row;

    const row_choice_t *choices; /* by row group; NULL for all rows */
    size_t group, next_group;
    uint64_t rows_read, rows_before; /* of this group; in the groups before it */
    size_t next_choice;
} columns_t;

/* `bytes` is a file that starts with Parquet's magic, and must stay. NULL after cursor_fail(). */
columns_t *columns_open(bytes_t *bytes, cursor_t *cursor);

/* Accepts NULL. */
void columns_close(columns_t *columns);

/* DECODE_PARTIAL at the end. A row's `line` is its number in the file. */
decode_t columns_decode(columns_t *columns, cursor_t *cursor, event_row_t *row);

/* For a look at some fields of any row group, in place of columns_decode(). */
void columns_start_group(columns_t *columns, size_t group);

/* Makes the group's next rows the batch, with only those fields. False, with the file's `problem`. */
bool columns_read_batch(columns_t *columns, uint32_t fields);

/* The event type that an entry of the `type` column's texts spells; 0 for none. */
static inline uint32_t columns_type(parquet_text_t *text)
{
    return text->memo ? text->memo : (text->memo = tt_type_from_text(text->start, text->length));
}

#endif
