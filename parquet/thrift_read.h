/* Reading Thrift's compact protocol from bytes that may be anything. After a fault, all reads give 0. */
#ifndef TT_PARQUET_THRIFT_READ_H
#define TT_PARQUET_THRIFT_READ_H

#include "parquet/thrift_write.h"

typedef struct {
    const uint8_t *at, *end;
    bool is_bad;
} parquet_input_t;

/* The next `length` bytes, or NULL. */
static inline const uint8_t *parquet_take(parquet_input_t *in, uint64_t length)
{
    in->is_bad |= length > (uint64_t)(in->end - in->at);
    if (in->is_bad)
        return NULL;
    in->at += length;
    return in->at - length;
}

static inline uint64_t parquet_take_varint(parquet_input_t *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end && !in->is_bad; shift += 7) {
        value |= (uint64_t)(*in->at & 127) << shift;
        if (*in->at++ < 128)
            return value;
    }
    in->is_bad = true;
    return 0;
}

static inline uint64_t parquet_take_zigzag(parquet_input_t *in)
{
    const uint64_t value = parquet_take_varint(in);
    return value >> 1 ^ -(value & 1);
}

/* for (thrift_field_t field = {in}; thrift_next(&field);) goes through a struct, and skips what is not read. */
typedef struct {
    parquet_input_t *in;
    uint64_t id;
    thrift_kind_t unread; /* THRIFT_STOP once its value has been taken */
} thrift_field_t;

bool thrift_next(thrift_field_t *field);

/* Each is a fault if the field is of another kind. So is a negative count. */
uint64_t thrift_count(thrift_field_t *field);
parquet_input_t thrift_binary(thrift_field_t *field);
thrift_field_t thrift_struct(thrift_field_t *field);

/* The number of structs that follow. */
size_t thrift_structs(thrift_field_t *field);

#endif
