/* A row group's loose ends: its far-reaching events, without the spans and lock holds that both start and end in it.
 * They are stored with the group, so that a reader can see without decoding it what it leaves open or closes. */
#ifndef TT_SHM_LOOSE_ENDS_H
#define TT_SHM_LOOSE_ENDS_H

#include "shm/schema.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TT_SPAN_EDGES (UINT64_C(1) << TT_BEGIN | UINT64_C(1) << TT_END)
#define TT_HOLD_EDGES (UINT64_C(1) << TT_LOCK_ACQUIRE | UINT64_C(1) << TT_LOCK_RELEASE)

/* The types that can bear on a moment far from them. */
#define TT_FAR_REACHING                                                                                                \
    (TT_SPAN_EDGES | TT_HOLD_EDGES | UINT64_C(1) << TT_VP_CREATE | UINT64_C(1) << TT_VP_EXIT |                         \
     UINT64_C(1) << TT_TIMESTAMP_START | UINT64_C(1) << TT_TIMESTAMP_END | UINT64_C(1) << TT_LOST |                    \
     UINT64_C(1) << TT_HOST_STEAL | tt_types_with(TT_TRAIT_RUN))

/* In the metadata of the group's `type` column. Its value has the five numbers of each, all followed by a space. */
#define TT_LOOSE_ENDS_KEY "ticktrail.loose_ends"
#define TT_MOST_LOOSE_ENDS 64u
#define TT_LOOSE_END_BYTES 80u

typedef struct {
    uint32_t row, type;
    uint64_t tid, vp;
    uint64_t lock; /* 0 but for a hold's edge */
} tt_loose_end_t;

/* It starts as zeros. */
typedef struct {
    size_t count; /* above TT_MOST_LOOSE_ENDS: too many to tell */
    tt_loose_end_t items[TT_MOST_LOOSE_ENDS + 1];
} tt_loose_ends_t;

/* The index of the last of that type that has the event's owner and lock, or `count`. The owner is its VP, if any. */
static inline size_t tt_loose_ends_find(const tt_loose_ends_t *ends, const tt_loose_end_t *event, uint32_t type)
{
    for (size_t at = ends->count; at--;) {
        const tt_loose_end_t *const other = &ends->items[at];
        if (other->type == type && other->vp == event->vp && other->lock == event->lock &&
            (event->vp || other->tid == event->tid))
            return at;
    }
    return ends->count;
}

/* For each event of TT_FAR_REACHING. */
static inline void tt_loose_ends_add(tt_loose_ends_t *ends, size_t row, uint32_t type, uint64_t tid, uint64_t vp,
                                     uint64_t arg)
{
    if (ends->count > TT_MOST_LOOSE_ENDS)
        return;
    const tt_loose_end_t event = {(uint32_t)row, type, tid, vp, TT_HOLD_EDGES >> type & 1 ? arg : 0};
    const bool closes = type == TT_END || type == TT_LOCK_RELEASE;
    const size_t at =
        closes ? tt_loose_ends_find(ends, &event, type == TT_END ? TT_BEGIN : TT_LOCK_ACQUIRE) : ends->count;
    /* Holds whose start was not recorded can be many, and one release says as much as all. */
    if (at == ends->count && type == TT_LOCK_RELEASE && tt_loose_ends_find(ends, &event, type) < ends->count)
        return;
    if (at == ends->count)
        ends->items[ends->count++] = event;
    else if (at < --ends->count)
        memmove(&ends->items[at], &ends->items[at + 1], (ends->count - at) * sizeof event);
}

/* Into TT_MOST_LOOSE_ENDS * TT_LOOSE_END_BYTES bytes. Returns NULL if they are too many. */
static inline const char *tt_loose_ends_print(const tt_loose_ends_t *ends, char *text)
{
    char *at = text;
    *at = '\0';
    for (const tt_loose_end_t *end = ends->items; ends->count <= TT_MOST_LOOSE_ENDS && end < ends->items + ends->count;
         end++)
        at += snprintf(at, TT_LOOSE_END_BYTES, "%" PRIu32 " %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 " ", end->row,
                       end->type, end->tid, end->vp, end->lock);
    return ends->count <= TT_MOST_LOOSE_ENDS ? text : NULL;
}

#endif
