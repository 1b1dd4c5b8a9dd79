/* Reads a flat column of integers or texts, a few rows at a time. It holds one unpacked page. */
#ifndef TT_PARQUET_CURSOR_H
#define TT_PARQUET_CURSOR_H

#include "parquet/file.h"
#include "parquet/unpack.h"

#define CURSOR_MOST_ROWS 256u

typedef struct {
    const char *start;
    uint32_t length;
    uint32_t memo; /* the caller's; it starts as 0 */
} parquet_text_t;

/* It starts as zeros, and can be used for one chunk after another. */
typedef struct {
    parquet_file_t *file;
    const parquet_leaf_t *leaf;
    size_t group;
    uint64_t codec;
    uint64_t offset, end; /* of the pages that are yet to be read */
    uint64_t rows_left;   /* in this page */
    uint64_t encoding;
    parquet_bytes_t page, dictionary;
    hybrid_t levels, indices;
    delta_t delta;
    parquet_input_t plain;
    VECTOR(uint64_t) numbers;     /* the dictionary of a column of integers */
    VECTOR(parquet_text_t) texts; /* that of a column of texts, and then those of the last read that were in none */
    size_t entry_count;
} parquet_cursor_t;

/* The leaf must be flat, and of PHYSICAL_INT32, PHYSICAL_INT64 or PHYSICAL_BYTES. */
void parquet_cursor_start(parquet_cursor_t *cursor, parquet_file_t *file, size_t group, size_t leaf);
void parquet_cursor_free(parquet_cursor_t *cursor);

/* Makes `rows_left` more than 0, which the chunk must allow. False, with the file's `problem`. */
bool parquet_cursor_fill(parquet_cursor_t *cursor);

/* Reads at most CURSOR_MOST_ROWS and `rows_left`. A row's value is an integer, extended by its sign if it has one, or
 * an index of `texts`; 0 if it is null. Returns how many are not null, or -1 with the file's `problem`. */
ssize_t parquet_cursor_read(parquet_cursor_t *cursor, size_t rows, uint64_t *values, uint8_t *present);

/* After parquet_cursor_start(): loads the dictionary alone. True if it is sure to have all the chunk's values. */
bool parquet_cursor_list(parquet_cursor_t *cursor);

#endif
