/* The kernel's per-CPU buffers, read as one stream in time order. */
#ifndef TT_KERNEL_BUFFERS_H
#define TT_KERNEL_BUFFERS_H

#include "base/heap.h"
#include "kernel/record.h"

typedef struct {
    int fd; /* of an event on this process that only owns it, since any of the target's may end first; or -1 */
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    uint64_t head, tail;
    uint64_t lost; /* as far as its records have told */
} buffer_t;

typedef struct {
    uint32_t cpu_count;
    uint64_t bytes[LANE_COUNT];
    buffer_t *all; /* by CPU, then lane */
    heap_entry_t *heap;
    uint64_t *scratch; /* for a record that wraps */
} buffers_t;

/* As large as the limits on locked memory allow. Returns 0 or an errno; buffers_close() is due either way. */
int buffers_open(buffers_t *buffers, bool has_blocks);
void buffers_close(buffers_t *buffers);

static inline buffer_t *buffer_of(const buffers_t *buffers, uint32_t cpu, lane_t lane)
{
    return &buffers->all[cpu * LANE_COUNT + lane];
}

typedef void record_handler_t(void *owner, const record_t *record);

/* Hands over the records up to `horizon_ns`, which must have been read from the clock before this call. Whatever caused
 * one of them is then among them too. */
void buffers_drain(buffers_t *buffers, uint64_t horizon_ns, const tracepoints_t *tracepoints, record_handler_t *handle,
                   void *owner);

#endif
