/* Perfetto's trace as a file: one sequence of packets, deflated in blocks, with its table of interned texts.
 *
 * Perfetto sorts packets by time, and those of one time by their place in the file. There, a slice must begin after
 * the one before it has ended and after those around it have begun; but it is known only once it ends. So beginnings
 * are held back, deflated, and written last and in reverse.
 */
#ifndef TT_CLI_OUTPUT_EXPORT_PACKETS_H
#define TT_CLI_OUTPUT_EXPORT_PACKETS_H

#include "base/intern.h"
#include "cli/output/export/protobuf.h"

#include <stdio.h>

/* The fields of TracePacket that say what it holds. */
typedef enum {
    PACKET_FTRACE = 1,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_TRACK = 60,
    PACKET_SAMPLE = 66,
} packet_kind_t;

/* The fields of InternedData that hold texts. */
typedef enum {
    TEXT_CATEGORY = 1,
    TEXT_EVENT_NAME = 2,
    TEXT_ARGUMENT_KEY = 3,
    TEXT_FUNCTION = 5,
    TEXT_BUILD_ID = 16,
    TEXT_MODULE = 17,
    TEXT_ARGUMENT = 29,
    TEXT_KINDS
} text_kind_t;

typedef struct {
    FILE *out;
    struct libdeflate_compressor *compressor;
    proto_t block, held, scratch;
    VECTOR(size_t) held_starts;
    VECTOR(proto_t) held_blocks;
    intern_t texts[TEXT_KINDS];
    uint64_t count;
} packets_t;

#define NO_TIME UINT64_MAX

void packets_start(packets_t *packets, FILE *out);
void packets_finish(packets_t *packets);

/* Each takes `content` and leaves it empty. */
void packets_put(packets_t *packets, packet_kind_t kind, uint64_t ts, proto_t *content);
void packets_hold(packets_t *packets, packet_kind_t kind, uint64_t ts, proto_t *content);

/* The text's id, which is defined on its first use. */
uint32_t packets_text(packets_t *packets, text_kind_t kind, const char *text);

#endif
