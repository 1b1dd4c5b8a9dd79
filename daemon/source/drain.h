/* Reads a run's rings (shm/ring.h has the protocol) and merges them by time. */
#ifndef TT_DAEMON_DRAIN_H
#define TT_DAEMON_DRAIN_H

#include "base/heap.h"
#include "daemon/source/checkpoint.h"
#include "daemon/source/labels.h"
#include "daemon/source/steal.h"
#include "daemon/source/timeline.h"

typedef struct {
    uint64_t head, dropped; /* as this pass found them */
    uint64_t steal_told;    /* the CPU's stolen time at its last host_steal line */
    uint64_t steal_due;     /* a line goes before the first event from this tick on; UINT64_MAX for none */
    uint64_t steal_total;
    uint64_t warm_head, warm_until; /* the head at the last warming, and how far that went */
} lane_t;

typedef struct {
    source_t *source;
    checkpoint_t *at; /* moves on as events are taken */
    const steal_t *steal;
    labels_t labels;
    lane_t *lanes;
    heap_entry_t *heap; /* the rings with an event due, earliest first */
    uint32_t heap_size;
    uint32_t closing_ring; /* the next to look at for drops at its end */
    timeline_t timeline;
    tt_sync_t now;
    uint64_t horizon;
    uint64_t last_ticks;
    bool is_last_pass;
    const char *fault; /* why the rings can no longer be believed */
} drain_t;

void drain_init(drain_t *drain, source_t *source, checkpoint_t *at, const steal_t *steal);
void drain_free(drain_t *drain);

/* Events that wait in the rings, with drops not yet told counting as one. Cheap. */
uint64_t drain_backlog(const drain_t *drain);

/* The age of the oldest of them. */
uint64_t drain_lag_ns(const drain_t *drain);

/* Starts a pass over the events recorded until now, or until tick `until` if that is earlier. */
void drain_begin(drain_t *drain, uint64_t until, bool is_last_pass);

/* Takes up to EVENT_CHUNK events, whose lines fit `room` bytes in either format. That must be at least
 * EVENT_MOST_BYTES. Their labels last until the next call. */
size_t drain_take(drain_t *drain, event_t *events, size_t room);

bool drain_is_complete(const drain_t *drain);

/* In a busy ring's first lap, a page fault costs the program several times what its events do. This takes most of that
 * on ourselves, a little ahead of each head. The memory is then charged to the collector. */
void drain_warm_ahead(drain_t *drain);

/* Ends a pass, complete or not. */
void drain_end(drain_t *drain);

#endif
