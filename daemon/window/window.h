/* A run's latest events, unencoded, in a list of chunks.
 *
 * A snapshot begins at a cut: a chunk's start, or a multiple of the quantum on the host's clock, which all runs share.
 * It needs the events that opened whatever was open there, and those may be long gone. What is still open, others
 * remember. What has closed since is here: when an event closes something that was opened before the latest cut, the
 * opening event is copied to the far end of the current chunk. */
#ifndef TT_DAEMON_WINDOW_H
#define TT_DAEMON_WINDOW_H

#include "base/vector.h"
#include "daemon/encode/event.h"
#include "daemon/window/quota.h"

#include <string.h>

#define WINDOW_CHUNK_BYTES (UINT32_C(64) << 10)
#define WINDOW_PREFETCH_BYTES 1024
#define WINDOW_MOST_CARRIED 4 /* for one event */

/* Texts are kept as the segment numbers them. Only the run's own counters are stored. */
typedef struct {
    uint64_t serial; /* counts the run's events */
    uint64_t ts, vp, unit, arg, site;
    uint32_t tid;
    tt_name_t name;
    uint16_t core;
    uint8_t type, measured;
    uint32_t closed_at; /* in a carried copy: where the closing event ends in the chunk */
    uint64_t counters[TT_MAX_COUNTERS];
} kept_t;

#define KEPT_FIXED_BYTES offsetof(kept_t, counters)

typedef VECTOR(kept_t) kept_list_t;

typedef struct chunk {
    struct chunk *next;
    quota_t *quota;
    uint32_t holders;
    uint32_t front, back; /* events lie before the one, and carried copies from the other on */
    uint64_t first_serial;
    uint64_t last_ts; /* the latest in it, or before it */
    _Alignas(kept_t) char bytes[];
} chunk_t;

#define CHUNK_ROOM (WINDOW_CHUNK_BYTES - (uint32_t)sizeof(chunk_t))

typedef struct {
    quota_t *quota;
    uint32_t stride;
    chunk_t *first, *last;
    uint64_t bytes;
    uint64_t serial, cut_serial; /* of the next event, and of the first after the latest cut */
    uint64_t start_ns, quantum_ns, next_cut_ts;
    uint64_t from_ts; /* it has every event after this */
} window_t;

/* A stretch of a window, which keeps its chunks alive. */
typedef struct {
    VECTOR(chunk_t *) chunks;
    kept_list_t carried; /* what was open at its start */
    uint32_t stride;
    uint64_t first_serial, from_ts, to_ts;
    size_t next_carried, next_chunk;
    uint32_t next_offset;
} excerpt_t;

void window_init(window_t *window, quota_t *quota, uint32_t counters, uint64_t start_ns, uint64_t quantum_ns,
                 uint64_t from_ts);
void window_free(window_t *window);

/* Starts a new chunk or quantum, whichever is due. */
void window_cut(window_t *window, uint64_t ts);

static inline void kept_fill(kept_t *kept, const event_t *event, uint64_t serial)
{
    kept->serial = serial;
    kept->ts = event->ts;
    kept->vp = event->vp;
    kept->unit = event->unit;
    kept->arg = event->arg;
    kept->site = event->site ? event->site->key : 0;
    kept->tid = event->tid;
    kept->name = event->name ? (tt_name_t)event->name->key : 0;
    kept->core = event->core;
    kept->type = event->type;
    kept->measured = event->measured;
}

static inline void kept_copy(void *to, const void *from, uint32_t stride)
{
    memcpy(to, from, KEPT_FIXED_BYTES);
    if (__builtin_expect(stride > KEPT_FIXED_BYTES, 0))
        memcpy((char *)to + KEPT_FIXED_BYTES, (const char *)from + KEPT_FIXED_BYTES, stride - KEPT_FIXED_BYTES);
}

static inline bool window_needs_chunk(const window_t *window)
{
    return !window->last || window->last->back - window->last->front < (1 + WINDOW_MOST_CARRIED) * sizeof(kept_t);
}

/* The result has only `stride` bytes. */
static inline const kept_t *window_add(window_t *window, const event_t *event)
{
    if (__builtin_expect(window_needs_chunk(window) || event->ts >= window->next_cut_ts, 0))
        window_cut(window, event->ts);
    chunk_t *const chunk = window->last;
    kept_t *const kept = (kept_t *)(chunk->bytes + chunk->front);
    __builtin_prefetch((char *)kept + WINDOW_PREFETCH_BYTES, 1);
    chunk->front += window->stride;
    chunk->last_ts = event->ts > chunk->last_ts ? event->ts : chunk->last_ts;
    kept_fill(kept, event, window->serial++);
    if (__builtin_expect(event->measured, 0))
        memcpy(kept->counters, event->counters, window->stride - KEPT_FIXED_BYTES);
    return kept;
}

/* The event just added has closed what `opening` opened. */
static inline void window_carry(window_t *window, const kept_t *opening)
{
    if (__builtin_expect(opening->serial >= window->cut_serial, 1))
        return;
    chunk_t *const chunk = window->last;
    kept_t *const copy = (kept_t *)(chunk->bytes + (chunk->back -= window->stride));
    kept_copy(copy, opening, window->stride);
    copy->closed_at = chunk->front;
}

/* Drops the oldest chunk, unless it is the only one. Returns whether it did. */
bool window_drop(window_t *window);

/* Drops what is older than `ts`, and then what it can without holding less than `bytes`. */
void window_trim(window_t *window, uint64_t ts, uint64_t bytes);

/* The events up to `to_ts`, from the last cut at or before `from_ts` or as far back as they go. To stay within
 * `most_events`, it begins later, but not after `needed_ts`. What is still open is for the caller to add. */
excerpt_t window_excerpt(const window_t *window, uint64_t from_ts, uint64_t needed_ts, uint64_t to_ts,
                         uint64_t most_events);

/* Adds it to `carried` if it is from before the excerpt. */
void excerpt_offer(excerpt_t *excerpt, const kept_t *opening);

/* The carried events, and then the others; NULL at the end. */
const kept_t *excerpt_next(excerpt_t *excerpt);
void excerpt_rewind(excerpt_t *excerpt);
void excerpt_free(excerpt_t *excerpt);

#endif
