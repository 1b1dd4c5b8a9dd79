/* Writes Protocol Buffers' wire format into memory. All zeros is an empty message. */
#ifndef TT_CLI_OUTPUT_EXPORT_PROTOBUF_H
#define TT_CLI_OUTPUT_EXPORT_PROTOBUF_H

#include "base/vector.h"

#include <stdint.h>

typedef VECTOR(uint8_t) proto_t;

void proto_append(proto_t *proto, const void *bytes, size_t size);

void proto_number(proto_t *proto, uint32_t field, uint64_t number);
void proto_fixed64(proto_t *proto, uint32_t field, uint64_t bits);
void proto_text(proto_t *proto, uint32_t field, const char *text);

/* Starts a field that holds a message or bytes. Returns what proto_close() takes. */
size_t proto_open(proto_t *proto, uint32_t field);
void proto_close(proto_t *proto, size_t opened);

#endif
