/* What perfetto.c and perfetto_kernel.c share. */
#ifndef TT_CLI_OUTPUT_EXPORT_PERFETTO_H
#define TT_CLI_OUTPUT_EXPORT_PERFETTO_H

#include "cli/output/export/packets.h"
#include "cli/output/export/tracks.h"

typedef struct {
    tracks_t *tracks;
    packets_t packets;
    proto_t content; /* of the packet in hand */
    map_t described; /* (owner and view, number) -> its uuid */
    intern_t counter_names;
    uint64_t uuids, flows;
    map_t modules, frames;       /* (module), (function, module) -> its id */
    VECTOR(bool) has_stacks;     /* by label */
    VECTOR(uint64_t) sampled_ns; /* by CPU */
} perfetto_t;

/* perfetto.c: describes the thread and its process, unless that has been done. Returns its track. */
uint64_t perfetto_thread(perfetto_t *perfetto, const shown_thread_t *thread);

/* perfetto_kernel.c */
void perfetto_put_stay(void *writer, const shown_thread_t *thread);
void perfetto_end_stays(perfetto_t *perfetto, const shown_thread_t *thread);
void perfetto_put_sample(void *writer, const shown_thread_t *thread, const stack_sample_t *sample);

#endif
