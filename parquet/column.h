/* One column of the row group that is being filled. Values are encoded as they come, while they are in the cache:
 * through a dictionary, and integers as differences once they prove too many for one. */
#ifndef TT_PARQUET_COLUMN_H
#define TT_PARQUET_COLUMN_H

#include "base/intern.h"
#include "parquet/pack.h"
#include "parquet/thrift_write.h"

#include <zstd.h>

#define COLUMN_MOST_NUMBERS 256u
#define COLUMN_SLOTS (4 * COLUMN_MOST_NUMBERS)

/* A caller may add this many rows more once column_is_full(). */
#define COLUMN_MOST_AT_ONCE 4096u

typedef struct {
    parquet_field_t field;
    size_t fixed_bytes; /* of column_most_bytes() */
    uint8_t encoding;
    bool lacks_bounds;        /* the caller's to set, where nobody would select by them */
    size_t count;             /* of values; the encoder knows which rows have them */
    VECTOR(uint16_t) indices; /* `count` of them, whatever its own says */
    parquet_bytes_t encoded;  /* blocks of differences, or plain values */
    uint64_t least, most;     /* of those, with the sign bit flipped if they have one */

    intern_t texts; /* each with a letter in front, since the empty text has no id */
    size_t text_bytes;

    size_t number_count;
    uint64_t numbers[COLUMN_MOST_NUMBERS];
    uint64_t slot_numbers[COLUMN_SLOTS]; /* a free slot has one that would not be looked for there first */
    uint16_t slots[COLUMN_SLOTS];        /* 0, or 1 + an index of `numbers` */

    parquet_bytes_t annotation; /* a KeyValue, or nothing */

    uint64_t first;
    size_t pending_count;
    uint64_t pending[1 + DELTA_BLOCK]; /* the last value that was encoded, and those after it */
} column_t;

/* What is used only while a column is written. It starts as zeros. */
typedef struct {
    int level; /* zstd's; 0 for the fastest */
    ZSTD_CCtx *zstd;
    parquet_bytes_t page, packed;
} column_scratch_t;

/* Which rows have a value: those in whose byte this bit is set. Seven zeros follow the bytes. */
typedef struct {
    const uint8_t *bytes;
    unsigned bit;
    size_t rows;
} column_rows_t;

/* The column starts as zeros. */
void column_init(column_t *column, parquet_field_t field);
void column_free(column_t *column);
void column_scratch_free(column_scratch_t *scratch);

/* The value that stands for a text until the column is cleared. It must then be added. */
uint64_t column_text(column_t *column, const char *text, size_t length);

/* Each is an integer, extended by its sign; a double's bits; or a column_text(). */
void column_add(column_t *column, const uint64_t *values, size_t count);

/* The same, `count` times over. At most DELTA_BLOCK. */
void column_repeat(column_t *column, uint64_t value, size_t count);

/* For a column of texts, a faster way: where up to `most` values go. The caller then adds to `count`. */
static inline uint16_t *column_entries(column_t *column, size_t most)
{
    VECTOR_RESERVE(&column->indices, column->count + most + 8);
    return column->indices.items + column->count;
}

/* Gives this row group's chunk a pair of metadata, unless `value` is NULL. */
void column_annotate(column_t *column, const char *key, const char *value);

/* Whether its dictionary calls for a new row group. */
bool column_is_full(const column_t *column);

/* A bound on what column_write() appends, with the ColumnChunk counted twice. */
size_t column_most_bytes(const column_t *column, size_t rows);

/* Appends its pages, which will lie at `offset` in the file, and its ColumnChunk. Returns their unpacked size. */
size_t column_write(column_t *column, column_rows_t presence, column_scratch_t *scratch, uint64_t offset,
                    parquet_bytes_t *pages, parquet_bytes_t *metadata);

void column_clear(column_t *column);

#endif
