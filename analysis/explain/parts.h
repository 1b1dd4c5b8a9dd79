/* What a span's time went in, as a tree in which each part lies within its parent. Nothing is resolved yet. */
#ifndef TT_ANALYSIS_EXPLAIN_PARTS_H
#define TT_ANALYSIS_EXPLAIN_PARTS_H

#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>

typedef enum {
    PART_SPAN,
    PART_MARK,
    PART_STALL,

    PART_WORK,
    PART_FUNCTION, /* samples of that work */
    PART_SITE,     /* the part of it that ended there */
    PART_OFF_CPU,
    PART_SPINNING,
    PART_SCHEDULER,
    PART_NO_CORE,
    PART_RIVAL, /* who had the core */
    PART_NO_RIVAL,
    PART_HOG, /* whose unit ended just before a sleep did */
    PART_LOCK,
    PART_HOLDER,
    PART_UNHELD,
    PART_DEADLOCK,
    PART_WAIT, /* which another task ended */
    PART_WAKER,
    PART_UNBORN,
    PART_CREATOR,
    PART_FURTHER, /* all that lies too deep, side by side */
    PART_BLOCKED, /* with no waker */
    PART_STILL_BLOCKED,
    PART_UNKNOWN,
    PART_EARLIER,   /* than the window */
    PART_FORGOTTEN, /* for want of memory */
    PART_KIND_COUNT
} part_kind_t;

/* A VP that shares threads, or else a thread. */
typedef struct {
    uint64_t vp;
    uint32_t lane; /* its index + 1; 0 if unknown */
} actor_t;

typedef struct {
    uint32_t parent; /* index + 1; 0 at the top */
    part_kind_t kind;
    uint32_t label, lock;
    uint32_t span; /* the name of the innermost one, or the part's own */
} part_key_t;

typedef struct {
    part_key_t key;
    uint64_t ns, count;
    uint64_t at_ns, quiet_ns; /* of a mark: when the span had it, and how long it had nothing after; the longest such */
    actor_t actor;            /* with the longest turn */
    uint64_t turn_ns;
    bool has_others;
} span_part_t;

typedef struct {
    VECTOR(span_part_t) all; /* a parent comes before its children */
    map_t index;
} span_parts_t;

static inline bool part_has_actor(part_kind_t kind)
{
    return kind == PART_RIVAL || kind == PART_HOG || kind == PART_HOLDER || kind == PART_DEADLOCK ||
           kind == PART_WAKER || kind == PART_CREATOR;
}

static inline bool actors_are_same(actor_t a, actor_t b)
{
    return a.vp == b.vp && (a.vp || a.lane == b.lane);
}

/* Each returns the part's index + 1. */
uint32_t span_parts_add(span_parts_t *parts, part_key_t key, uint64_t ns);
uint32_t span_parts_add_turn(span_parts_t *parts, part_key_t key, uint64_t ns, actor_t actor);

void span_parts_free(span_parts_t *parts);

#endif
