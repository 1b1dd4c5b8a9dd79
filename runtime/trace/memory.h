/* Making a segment within the process's limits. */
#ifndef TT_TRACE_MEMORY_H
#define TT_TRACE_MEMORY_H

#include "runtime/trace/descriptor.h"
#include "shm/segment.h"

typedef struct {
    void *private_page; /* zero in a forked child */
    char *segment;
    tt_descriptor_t file;
    tt_shape_t shape;
    bool locked;
} tt_memory_t;

/* Both say why when they fail. */
bool tt_memory_create(tt_memory_t *memory, uint32_t record_bytes);

/* For a forked child: a new segment at the same address, with the first `names_used` bytes of the old one's names. */
bool tt_memory_replace(tt_memory_t *memory, uint64_t names_used);

#endif
