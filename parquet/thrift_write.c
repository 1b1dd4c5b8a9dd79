#include "parquet/thrift_write.h"

static void put_byte(parquet_bytes_t *out, unsigned byte)
{
    parquet_append(out, &(uint8_t){(uint8_t)byte}, 1);
}

/* No two fields that we write are more than 15 apart. */
void thrift_put_field(thrift_struct_t *into, uint8_t field, thrift_kind_t kind)
{
    put_byte(into->out, (unsigned)(field - into->last_field) << 4 | kind);
    into->last_field = field;
}

void thrift_put_i32(thrift_struct_t *into, uint8_t field, uint64_t value)
{
    thrift_put_field(into, field, THRIFT_I32);
    parquet_append_varint(into->out, value << 1);
}

void thrift_put_i64(thrift_struct_t *into, uint8_t field, uint64_t value)
{
    thrift_put_field(into, field, THRIFT_I64);
    parquet_append_varint(into->out, value << 1);
}

void thrift_put_binary(thrift_struct_t *into, uint8_t field, const void *bytes, size_t length)
{
    thrift_put_field(into, field, THRIFT_BINARY);
    parquet_append_varint(into->out, length);
    parquet_append(into->out, bytes, length);
}

void thrift_put_text(thrift_struct_t *into, uint8_t field, const char *text)
{
    thrift_put_binary(into, field, text, strlen(text));
}

void thrift_put_list(thrift_struct_t *into, uint8_t field, thrift_kind_t kind, size_t count)
{
    thrift_put_field(into, field, THRIFT_LIST);
    put_byte(into->out, (count < 15 ? (unsigned)count : 15u) << 4 | kind);
    if (count >= 15)
        parquet_append_varint(into->out, count);
}

thrift_struct_t thrift_put_struct(thrift_struct_t *into, uint8_t field)
{
    thrift_put_field(into, field, THRIFT_STRUCT);
    return (thrift_struct_t){.out = into->out};
}

void thrift_put_end(const thrift_struct_t *ended)
{
    put_byte(ended->out, THRIFT_STOP);
}

void thrift_put_pair(parquet_bytes_t *out, const char *key, const char *value)
{
    thrift_struct_t pair = {.out = out};
    thrift_put_text(&pair, 1, key);
    thrift_put_text(&pair, 2, value);
    thrift_put_end(&pair);
}
