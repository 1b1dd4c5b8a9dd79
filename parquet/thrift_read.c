#include "parquet/thrift_read.h"

#define DEEPEST 16

static uint8_t take_byte(parquet_input_t *in)
{
    const uint8_t *const byte = parquet_take(in, 1);
    return byte ? *byte : 0;
}

/* No element takes less than a byte. */
static size_t take_list(parquet_input_t *in, thrift_kind_t *kind)
{
    const uint8_t head = take_byte(in);
    const uint64_t count = head >> 4 == 15 ? parquet_take_varint(in) : (uint64_t)(head >> 4);
    *kind = head & 15;
    in->is_bad |= count > (uint64_t)(in->end - in->at);
    return in->is_bad ? 0 : count;
}

static bool take_field(thrift_field_t *field)
{
    const uint8_t head = take_byte(field->in);
    if (head)
        field->id = head >> 4 ? field->id + (head >> 4) : parquet_take_zigzag(field->in);
    field->unread = head & 15;
    return head && !field->in->is_bad;
}

/* Parquet's metadata has no maps. */
static void skip(parquet_input_t *in, thrift_kind_t kind, unsigned depth)
{
    in->is_bad |= depth > DEEPEST || kind == THRIFT_MAP || kind > THRIFT_STRUCT;
    if (in->is_bad || kind <= THRIFT_FALSE)
        return;
    if (kind == THRIFT_BYTE || kind == THRIFT_DOUBLE) {
        parquet_take(in, kind == THRIFT_BYTE ? 1 : 8);
    } else if (kind == THRIFT_BINARY) {
        parquet_take(in, parquet_take_varint(in));
    } else if (kind == THRIFT_STRUCT) {
        for (thrift_field_t field = {.in = in}; take_field(&field);)
            skip(in, field.unread, depth + 1);
    } else if (kind == THRIFT_LIST || kind == THRIFT_SET) {
        for (size_t left = take_list(in, &kind); left && !in->is_bad; left--)
            skip(in, kind <= THRIFT_FALSE ? THRIFT_BYTE : kind, depth + 1);
    } else {
        parquet_take_varint(in);
    }
}

bool thrift_next(thrift_field_t *field)
{
    skip(field->in, field->unread, 0);
    return take_field(field);
}

static void expect(thrift_field_t *field, thrift_kind_t least, thrift_kind_t most)
{
    field->in->is_bad |= field->unread < least || field->unread > most;
    field->unread = THRIFT_STOP;
}

uint64_t thrift_count(thrift_field_t *field)
{
    expect(field, THRIFT_I16, THRIFT_I64);
    const uint64_t value = parquet_take_varint(field->in);
    field->in->is_bad |= value & 1;
    return field->in->is_bad ? 0 : value >> 1;
}

parquet_input_t thrift_binary(thrift_field_t *field)
{
    expect(field, THRIFT_BINARY, THRIFT_BINARY);
    const uint8_t *const start = parquet_take(field->in, parquet_take_varint(field->in));
    return (parquet_input_t){start ? start : field->in->at, field->in->at, !start};
}

thrift_field_t thrift_struct(thrift_field_t *field)
{
    expect(field, THRIFT_STRUCT, THRIFT_STRUCT);
    return (thrift_field_t){.in = field->in};
}

size_t thrift_structs(thrift_field_t *field)
{
    expect(field, THRIFT_LIST, THRIFT_LIST);
    thrift_kind_t kind;
    const size_t count = take_list(field->in, &kind);
    field->in->is_bad |= count && kind != THRIFT_STRUCT;
    return field->in->is_bad ? 0 : count;
}
