/* A flat table's schema, and the numbers that Parquet's specification gives to types and encodings. */
#ifndef TT_PARQUET_FORMAT_H
#define TT_PARQUET_FORMAT_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Parquet is little-endian, and values are copied whole");

typedef enum {
    PARQUET_BOOLEAN,
    PARQUET_INT32,
    PARQUET_INT64,
    PARQUET_UINT64, /* UBIGINT in DuckDB, decimal(20, 0) in Spark */
    PARQUET_DOUBLE,
    PARQUET_STRING,    /* UTF-8 */
    PARQUET_TIMESTAMP, /* microseconds since 1970, in UTC */
} parquet_type_t;

/* Every column may hold nulls. */
typedef struct {
    const char *name;
    parquet_type_t type;
} parquet_field_t;

/* From "BOOLEAN", "INTEGER", "BIGINT", "UBIGINT", "DOUBLE", "TIMESTAMPTZ" or "VARCHAR". Any other is a string too. */
parquet_type_t parquet_type_of_sql(const char *sql_type);

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTES,
    PHYSICAL_FIXED_BYTES,
} parquet_physical_t;

parquet_physical_t parquet_physical(parquet_type_t type);

enum { ENCODING_PLAIN, ENCODING_PLAIN_DICTIONARY = 2, ENCODING_RLE, ENCODING_DELTA = 5, ENCODING_DICTIONARY = 8 };
enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 };
enum { CODEC_NONE, CODEC_ZSTD = 6 };
enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED };
enum {
    CONVERTED_UTF8,
    CONVERTED_ENUM = 4,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8,
    CONVERTED_UINT_64 = 14,
    CONVERTED_INT_64 = 18
};

#define PARQUET_MAGIC "PAR1"
#define PARQUET_MAGIC_BYTES 4u

/* A footer comes only at a file's end. So that a file can be read, and continued, without one, what follows its magic
 * is a chain of frames: this head, the pages, Thrift metadata, and a line feed. The first has no pages and the metadata
 * of an empty file; each other is a row group. Readers that go by the footer never look between the pages. */
typedef struct {
    char magic[4];
    uint32_t page_bytes, metadata_bytes;
} parquet_frame_t;

#define PARQUET_FRAME_MAGIC "TTRG"

typedef VECTOR(uint8_t) parquet_bytes_t;

/* Whole words may be stored this far past the bytes that were asked for. */
#define PARQUET_SLACK 16u

/* Where the next `length` bytes go; the caller then adds to `count`. */
static inline uint8_t *parquet_room(parquet_bytes_t *bytes, size_t length)
{
    VECTOR_RESERVE(bytes, bytes->count + length + PARQUET_SLACK);
    return bytes->items + bytes->count;
}

static inline void parquet_append(parquet_bytes_t *bytes, const void *data, size_t length)
{
    if (length)
        memcpy(parquet_room(bytes, length), data, length);
    bytes->count += length;
}

static inline void parquet_append_varint(parquet_bytes_t *bytes, uint64_t value)
{
    uint8_t *at = parquet_room(bytes, 10);
    for (; value > 127; value >>= 7)
        *at++ = (uint8_t)(value | 128);
    *at++ = (uint8_t)value;
    bytes->count = (size_t)(at - bytes->items);
}

static inline uint64_t parquet_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

#endif
