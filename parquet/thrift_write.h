/* Writing Thrift's compact protocol, in which Parquet keeps its metadata. A struct's fields go in rising order. */
#ifndef TT_PARQUET_THRIFT_WRITE_H
#define TT_PARQUET_THRIFT_WRITE_H

#include "parquet/format.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
} thrift_kind_t;

/* A struct that is being written. It starts as {out}, alone or as a list's element. */
typedef struct {
    parquet_bytes_t *out;
    uint8_t last_field;
} thrift_struct_t;

void thrift_put_field(thrift_struct_t *into, uint8_t field, thrift_kind_t kind);
void thrift_put_i32(thrift_struct_t *into, uint8_t field, uint64_t value);
void thrift_put_i64(thrift_struct_t *into, uint8_t field, uint64_t value);
void thrift_put_binary(thrift_struct_t *into, uint8_t field, const void *bytes, size_t length);
void thrift_put_text(thrift_struct_t *into, uint8_t field, const char *text);

/* The caller appends the elements. */
void thrift_put_list(thrift_struct_t *into, uint8_t field, thrift_kind_t kind, size_t count);

thrift_struct_t thrift_put_struct(thrift_struct_t *into, uint8_t field);
void thrift_put_end(const thrift_struct_t *ended);

/* A KeyValue, as a list's element. */
void thrift_put_pair(parquet_bytes_t *out, const char *key, const char *value);

#endif
