/* One line of output, before it is text. */
#ifndef TT_DAEMON_EVENT_H
#define TT_DAEMON_EVENT_H

#include "daemon/encode/text.h"
#include "shm/segment.h"

#define EVENT_NO_CORE UINT16_MAX

/* No line is longer than this plus its labels' json_length; no label's text is longer than the second. */
#define EVENT_FIXED_BYTES 640u
#define EVENT_LABEL_BYTES (5 * TT_MAX_NAME_LENGTH + 16)
#define EVENT_MOST_BYTES (EVENT_FIXED_BYTES + 2 * EVENT_LABEL_BYTES)

/* Events are taken, encoded and published this many at a time, which keeps them in the first-level cache. */
#define EVENT_CHUNK 128u

typedef struct {
    uint8_t type;
    uint8_t measured; /* bit N: counters[N] holds a value */
    uint16_t core;
    uint32_t tid; /* 0: none */
    uint64_t seq, ts, vp, unit, arg;
    const label_t *name, *site; /* may be NULL */
    uint64_t counters[TT_MAX_COUNTERS];
} event_t;

static inline bool event_has_seq(const event_t *event)
{
    return tt_type_is(event->type, TT_TRAIT_SEQ);
}

static inline bool event_has_arg(const event_t *event)
{
    return event->arg || tt_types[event->type].has_arg;
}

/* Where lost events went. */
typedef enum { LOST_RING, LOST_DISK, LOST_RETENTION, LOST_READER, LOST_PLACES } lost_place_t;

extern const char *const lost_place_names[LOST_PLACES];

event_t event_lost(lost_place_t place, uint32_t core, uint64_t seq, uint64_t count, uint64_t ts);
void events_sort_by_time(event_t *events, size_t count);

#endif
