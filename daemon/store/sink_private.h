/* What the two halves of a sink share: sink.c has its batches, and sink_files.c its files and their rotation. */
#ifndef TT_DAEMON_SINK_PRIVATE_H
#define TT_DAEMON_SINK_PRIVATE_H

#include "daemon/store/sink.h"

#define EACH_FORMAT(sink, format) EACH_FORMAT_IN((sink)->now->filed.formats, format)
#define EACH_TEXT_FORMAT(sink, format) EACH_TEXT_FORMAT_IN((sink)->now->filed.formats, format)

static inline bool has_parquet(const sink_t *sink)
{
    return sink->now->filed.formats >> TT_FORMAT_PARQUET & 1;
}

static inline uint32_t ring_count(const sink_t *sink)
{
    return sink->source->identity.shape.ring_count;
}

void sink_close_files(sink_t *sink);
void sink_drop_batch(sink_t *sink, bool part_is_gone);

/* Returns 0 or an errno value. */
int sink_rotate(sink_t *sink);

#endif
