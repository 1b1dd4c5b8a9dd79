/* The perf events on the target: for each thread that was there, one of each source on each CPU. The threads and
 * processes that it starts inherit them. */
#ifndef TT_KERNEL_EVENTS_H
#define TT_KERNEL_EVENTS_H

#include "base/vector.h"
#include "kernel/buffers.h"

#include <sys/types.h>

typedef struct {
    int fd;
    uint32_t cpu;
    source_t source;
} perf_event_t;

typedef struct {
    /* The caller's. */
    const buffers_t *buffers;
    const tracepoints_t *tracepoints; /* NULL without the privilege for them */
    uint64_t period_ns;
    bool waits_for_exec;
    bool is_delayed; /* only SOURCE_TASKS starts by itself */

    VECTOR(perf_event_t) all;
    VECTOR(pid_t) tids;
    size_t first_alive;
    uint32_t missing_features;
} events_t;

/* Each returns 0 or an errno. Threads that start meanwhile may get two sets of events: their own and inherited ones. */
int events_open_thread(events_t *events, pid_t tid);
int events_open_process(events_t *events, pid_t pid);

void events_close(events_t *events);

/* For the whole tree. */
void events_enable(const events_t *events, source_t source, uint32_t cpu, bool is_on);

/* A descriptor that hangs up no later than the tree's last thread exits, or -1 once that has. */
int events_lifeline(events_t *events);

/* Stops them, and adds up the records that found no room, by CPU and then lane. Linux tells since 6.0. */
void events_stop(const events_t *events, uint64_t *lost);

#endif
