/* A Parquet file as bytes in memory, one row group at a time. The caller fills the columns and does the I/O. */
#ifndef TT_PARQUET_ENCODER_H
#define TT_PARQUET_ENCODER_H

#include "parquet/column.h"

#define PARQUET_GROUP_ROWS 65536u

/* How far a file has got. Storing an earlier one in the encoder takes back what came after it. */
typedef struct {
    uint64_t size; /* without the footer */
    uint64_t rows, groups;
    size_t index_bytes;
} parquet_mark_t;

typedef struct {
    column_t *columns;
    size_t column_count;
    size_t rows;             /* that wait for parquet_encode_group() */
    parquet_bytes_t *planes; /* for each eight columns */
    parquet_mark_t at;
    parquet_bytes_t index;       /* each RowGroup, for the footer */
    parquet_bytes_t annotations; /* each KeyValue */
    size_t annotation_count;
    column_scratch_t scratch;
} parquet_encoder_t;

void parquet_encoder_init(parquet_encoder_t *encoder, const parquet_field_t *fields, size_t count);
void parquet_encoder_free(parquet_encoder_t *encoder);

void parquet_encoder_annotate(parquet_encoder_t *encoder, const char *key, const char *value);

/* Where a byte goes for each of the next `count` rows, in which bit N says that column 8 * plane + N has a value. The
 * caller fills those of each plane, adds the values to the columns, and then adds to `rows`. */
static inline uint8_t *parquet_presence(parquet_encoder_t *encoder, size_t plane, size_t count)
{
    encoder->planes[plane].count = encoder->rows;
    return parquet_room(&encoder->planes[plane], count);
}

bool parquet_encoder_is_full(const parquet_encoder_t *encoder);

/* A bound on what they will add to the file and to its footer. */
size_t parquet_encoder_most_bytes(const parquet_encoder_t *encoder);

void parquet_encoder_drop_rows(parquet_encoder_t *encoder);

/* Appends the bytes that belong at at.size: the file's opening if that is 0, and the waiting rows if there are any. */
void parquet_encode_group(parquet_encoder_t *encoder, parquet_bytes_t *out);

/* Appends the bytes that end the file at at.size, which is not 0. */
void parquet_encode_footer(const parquet_encoder_t *encoder, parquet_bytes_t *out);

/* How many those are; 0 while at.size is. */
size_t parquet_footer_size(const parquet_encoder_t *encoder);

#endif
