#include "cli/output/export/packets.h"

#include "base/alloc.h"

#include <libdeflate.h>
#include <string.h>

/* The fields of each message. */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_FLAGS = 13, PACKET_DEFLATED = 50 };
enum { TEXT_ID = 1, TEXT_BYTES };

enum { OUR_SEQUENCE = 2, STATE_CLEARED = 1 };
enum { BLOCK_BYTES = 256 << 10, DEFLATE_LEVEL = 1 };

/* Appends the packets as one, and empties `from`. */
static void deflate_into(const packets_t *packets, proto_t *from, proto_t *to)
{
    if (!from->count)
        return;
    const size_t packet = proto_open(to, TRACE_PACKET), bytes = proto_open(to, PACKET_DEFLATED);
    const size_t room = libdeflate_zlib_compress_bound(packets->compressor, from->count);
    VECTOR_RESERVE(to, to->count + room);
    to->count += libdeflate_zlib_compress(packets->compressor, from->items, from->count, to->items + to->count, room);
    proto_close(to, bytes);
    proto_close(to, packet);
    from->count = 0;
}

static void write_out(const packets_t *packets, proto_t *proto)
{
    if (proto->count)
        fwrite(proto->items, 1, proto->count, packets->out);
    proto->count = 0;
}

void packets_start(packets_t *packets, FILE *out)
{
    *packets = (packets_t){out, .compressor = xchecked(libdeflate_alloc_compressor(DEFLATE_LEVEL))};
    const size_t packet = proto_open(&packets->block, TRACE_PACKET);
    proto_number(&packets->block, PACKET_SEQUENCE, OUR_SEQUENCE);
    proto_number(&packets->block, PACKET_FLAGS, STATE_CLEARED);
    proto_close(&packets->block, packet);
    write_out(packets, &packets->block);
}

static void wrap(proto_t *to, packet_kind_t kind, uint64_t ts, proto_t *content)
{
    const size_t packet = proto_open(to, TRACE_PACKET);
    if (ts != NO_TIME)
        proto_number(to, PACKET_TIME, ts);
    proto_number(to, PACKET_SEQUENCE, OUR_SEQUENCE);
    const size_t field = proto_open(to, kind);
    proto_append(to, content->items, content->count);
    proto_close(to, field);
    proto_close(to, packet);
    content->count = 0;
}

static void write_block(packets_t *packets)
{
    deflate_into(packets, &packets->block, &packets->scratch);
    write_out(packets, &packets->scratch);
}

void packets_put(packets_t *packets, packet_kind_t kind, uint64_t ts, proto_t *content)
{
    packets->count++;
    wrap(&packets->block, kind, ts, content);
    if (packets->block.count >= BLOCK_BYTES)
        write_block(packets);
}

static void keep_held_block(packets_t *packets)
{
    proto_t *const held = &packets->held, kept = {0};
    while (packets->held_starts.count) {
        const size_t start = packets->held_starts.items[--packets->held_starts.count];
        proto_append(&packets->scratch, held->items + start, held->count - start);
        held->count = start;
    }
    deflate_into(packets, &packets->scratch, held);
    proto_append(&kept, held->items, held->count);
    held->count = 0;
    VECTOR_PUSH(&packets->held_blocks, kept);
}

void packets_hold(packets_t *packets, packet_kind_t kind, uint64_t ts, proto_t *content)
{
    VECTOR_PUSH(&packets->held_starts, packets->held.count);
    wrap(&packets->held, kind, ts, content);
    if (packets->held.count >= BLOCK_BYTES)
        keep_held_block(packets);
}

uint32_t packets_text(packets_t *packets, text_kind_t kind, const char *text)
{
    intern_t *const table = &packets->texts[kind];
    const size_t known = table->texts.count;
    const uint32_t id = intern(table, text, strlen(text) + 1); /* so that the empty text has an id too */
    if (id > known) {
        proto_t content = {0};
        const size_t entry = proto_open(&content, kind);
        proto_number(&content, TEXT_ID, id);
        proto_text(&content, TEXT_BYTES, text);
        proto_close(&content, entry);
        packets_put(packets, PACKET_INTERNED, NO_TIME, &content);
        VECTOR_FREE(&content);
    }
    return id;
}

void packets_finish(packets_t *packets)
{
    write_block(packets);
    keep_held_block(packets);
    for (size_t i = packets->held_blocks.count; i-- > 0;) {
        write_out(packets, &packets->held_blocks.items[i]);
        VECTOR_FREE(&packets->held_blocks.items[i]);
    }
    for (size_t kind = 0; kind < TEXT_KINDS; kind++)
        intern_free(&packets->texts[kind]);
    VECTOR_FREE(&packets->held_blocks);
    VECTOR_FREE(&packets->held_starts);
    VECTOR_FREE(&packets->held);
    VECTOR_FREE(&packets->block);
    VECTOR_FREE(&packets->scratch);
    libdeflate_free_compressor(packets->compressor);
}
