/* The records of a perf buffer, as events.c asks for them. */
#ifndef TT_KERNEL_RECORD_H
#define TT_KERNEL_RECORD_H

#include "kernel/arch.h"
#include "kernel/tracefs.h"

#include <linux/perf_event.h>
#include <stddef.h>

#define RECORD_COMMON_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)
#define RECORD_LEAST_BYTES 32u
#define MOST_BUILD_ID_BYTES 20u

/* Each CPU has a buffer for each, so that a flood of large records cannot push out the small ones. */
typedef enum { LANE_SCHEDULE, LANE_SAMPLES, LANE_BLOCKS, LANE_COUNT } lane_t;

/* The perf events that write them. */
typedef enum { SOURCE_TASKS, SOURCE_SAMPLES, SOURCE_WAKING, SOURCE_PACKETS, SOURCE_BLOCKS, SOURCE_COUNT } source_t;

typedef enum {
    RECORD_SWITCH_IN,
    RECORD_PREEMPTED,
    RECORD_BLOCKED,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_COMM,
    RECORD_EXEC,
    RECORD_MMAP,
    RECORD_LOST,
    RECORD_THROTTLE,
    RECORD_WAKING,
    RECORD_PACKET, /* the thread has queued one for this machine */
    RECORD_SAMPLE,
    RECORD_BLOCKING, /* the stack for the RECORD_BLOCKED that follows */
} record_kind_t;

typedef enum { CONTEXT_TASK, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ } context_t;

/* Executable memory. A file is known by its build id if the kernel could read that, and otherwise by its inode. */
typedef struct {
    uint64_t start, end, offset;
    const char *path;
    uint64_t inode, generation;
    uint8_t build_id[MOST_BUILD_ID_BYTES];
    uint32_t build_id_bytes;
} region_t;

/* Only the members that belong to its kind are set. It points into the buffer. */
typedef struct {
    record_kind_t kind;
    source_t source;
    uint32_t cpu, pid, tid; /* what was running */
    uint64_t ns, event_id;

    uint32_t other_pid, other_tid; /* who is forked, renamed or woken; the last as the root namespace numbers it */
    const char *name;
    uint64_t lost;
    region_t region;

    uint32_t root_tid; /* `tid` in the root namespace */
    context_t context;
    bool is_in_kernel, is_uninterruptible;
    const uint8_t *kernel_chain;
    uint64_t kernel_depth;
    snapshot_t snapshot;
} record_t;

/* The record must be whole, and of at least RECORD_LEAST_BYTES. */
static inline uint64_t record_time(const struct perf_event_header *header)
{
    uint64_t ns;
    memcpy(&ns, (const char *)header + (header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 16), sizeof ns);
    return ns;
}

/* False for one that is malformed or of no use to us. */
bool record_decode(const struct perf_event_header *header, lane_t lane, const tracepoints_t *tracepoints,
                   record_t *record);

#endif
