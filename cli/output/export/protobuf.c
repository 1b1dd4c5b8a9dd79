#include "cli/output/export/protobuf.h"

#include <endian.h>
#include <string.h>

typedef enum { WIRE_VARINT, WIRE_FIXED64, WIRE_SIZED } wire_t;

enum { LONGEST_VARINT = 10 };

static size_t store_varint(uint8_t *to, uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        to[size++] = (uint8_t)(number | 0x80);
    to[size] = (uint8_t)number;
    return size + 1;
}

static void put_varint(proto_t *proto, uint64_t number)
{
    VECTOR_RESERVE(proto, proto->count + LONGEST_VARINT);
    proto->count += store_varint(proto->items + proto->count, number);
}

static void put_key(proto_t *proto, uint32_t field, wire_t wire)
{
    put_varint(proto, field << 3 | wire);
}

void proto_append(proto_t *proto, const void *bytes, size_t size)
{
    if (!size)
        return;
    VECTOR_RESERVE(proto, proto->count + size);
    memcpy(proto->items + proto->count, bytes, size);
    proto->count += size;
}

void proto_number(proto_t *proto, uint32_t field, uint64_t number)
{
    put_key(proto, field, WIRE_VARINT);
    put_varint(proto, number);
}

void proto_fixed64(proto_t *proto, uint32_t field, uint64_t bits)
{
    put_key(proto, field, WIRE_FIXED64);
    proto_append(proto, &(const uint64_t){htole64(bits)}, sizeof bits);
}

void proto_text(proto_t *proto, uint32_t field, const char *text)
{
    const size_t opened = proto_open(proto, field);
    proto_append(proto, text, strlen(text));
    proto_close(proto, opened);
}

/* Most lengths fit the one byte that is set aside. */
size_t proto_open(proto_t *proto, uint32_t field)
{
    put_key(proto, field, WIRE_SIZED);
    put_varint(proto, 0);
    return proto->count;
}

void proto_close(proto_t *proto, size_t opened)
{
    const size_t size = proto->count - opened;
    uint8_t length[LONGEST_VARINT];
    const size_t extra = store_varint(length, size) - 1;
    if (extra) {
        VECTOR_RESERVE(proto, proto->count + extra);
        memmove(proto->items + opened + extra, proto->items + opened, size);
        proto->count += extra;
    }
    memcpy(proto->items + opened - 1, length, extra + 1);
}
