/* Reads a run's rings (shm/ring.h has the protocol) and merges them by time. */
#ifndef TT_DAEMON_DRAIN_H
#define TT_DAEMON_DRAIN_H

#include "daemon/source/checkpoint.h"
#include "daemon/source/labels.h"
#include "daemon/source/steal.h"
#include "daemon/source/timeline.h"
#include "daemon/source/tournament.h"

typedef struct {
    const char *slots;
    const char *next, *end; /* the records at its cursor: in the ring, or copied to the stage */
    uint32_t leaf;          /* in the tree */
    uint64_t head, dropped; /* as this pass found them */
    uint64_t steal_told;    /* the CPU's stolen time at its last host_steal line */
    uint64_t steal_due;     /* a line goes before the first event from this tick on; UINT64_MAX for none */
    uint64_t steal_total;
} lane_t;

typedef struct {
    source_t *source;
    checkpoint_t *at; /* moves on as events are taken */
    const steal_t *steal;
    labels_t labels;
    lane_t *lanes;
    heap_entry_t *tree; /* of the rings with an event due */
    char *stage;        /* a block for each ring, once many have had events at once */
    bool is_staged;
    heap_entry_t winner;   /* the earliest; past the horizon when there is none */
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

/* Whether a ring is over a quarter full of them. */
bool drain_is_behind(const drain_t *drain);

/* The age of the oldest of them. */
uint64_t drain_lag_ns(const drain_t *drain);

/* Starts a pass over the events recorded until now, or until tick `until` if that is earlier. */
void drain_begin(drain_t *drain, uint64_t until, bool is_last_pass);

/* Takes up to EVENT_CHUNK events, whose lines fit `room` bytes in either format. That must be at least
 * EVENT_MOST_BYTES. Their labels last until the next call. */
size_t drain_take(drain_t *drain, event_t *events, size_t room);

/* The same, but only for as long as drain_has_events(), and earlier labels last too. */
size_t drain_merge(drain_t *drain, event_t *events, size_t room);

/* Merges again from where the cursors are, after someone else has moved them. */
void drain_resume(drain_t *drain);

static inline bool drain_has_events(const drain_t *drain)
{
    return drain->winner.key <= drain->horizon && !drain->fault;
}

/* Of the record that lies at that position of a lane. */
static inline uint64_t drain_ticks_at(const drain_t *drain, uint32_t ring, uint64_t position)
{
    const uint64_t offset = position & (drain->source->identity.shape.ring_bytes - 1);
    return __atomic_load_n((const uint64_t *)(drain->lanes[ring].slots + offset), __ATOMIC_RELAXED);
}

bool drain_is_complete(const drain_t *drain);

/* Ends a pass, complete or not. */
void drain_end(drain_t *drain);

#endif
