/* A run's open spans, paired as tt_end() promises. */
#ifndef TT_DAEMON_SPANS_H
#define TT_DAEMON_SPANS_H

#include "daemon/window/window.h"

typedef struct {
    uint64_t ticket; /* what its trigger was answered while it was open; 0 until then */
    kept_t begin;
} open_span_t;

typedef VECTOR(open_span_t) span_stack_t;

typedef struct {
    quota_t *quota;
    map_t owners;       /* a VP or a thread to its span_stack_t */
    uint64_t room;      /* for so many spans, in all stacks */
    uint64_t charged;   /* bytes */
    size_t sweep_at;    /* the count of owners at which the idle ones go */
    bool has_forgotten; /* some, to stay within bounds */
} spans_t;

void spans_init(spans_t *spans, quota_t *quota);

/* It stays usable. */
void spans_forget(spans_t *spans);

/* The new entry, for the caller to fill. */
open_span_t *spans_push(spans_t *spans, const event_t *begin);

/* Removes the span that this closes. The result, or NULL, lasts until the next call. */
const open_span_t *spans_pop(spans_t *spans, const event_t *end);

/* A VP has ended, and its spans never will. */
void spans_abandon(spans_t *spans, uint64_t vp);

/* Charges its memory, and forgets every span if that is too much. */
void spans_settle(spans_t *spans);

#endif
