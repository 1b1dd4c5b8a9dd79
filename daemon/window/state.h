/* What a reader must know at any moment of a run, as the events that last told of it: the live VPs and threads and what
 * each is doing, the locks held, the gauges' values, and the kernel's stack frames. Spans are in spans.h. */
#ifndef TT_DAEMON_STATE_H
#define TT_DAEMON_STATE_H

#include "daemon/window/window.h"

typedef struct {
    window_t *window;
    map_t slots;        /* of kept_t */
    uint64_t charged;   /* bytes */
    bool has_forgotten; /* for want of memory, or with a restart */
} state_t;

void state_init(state_t *state, window_t *window);
void state_free(state_t *state);

/* `kept` is the window's latest event, which `event` was. */
void state_follow(state_t *state, const event_t *event, const kept_t *kept);

/* The latest `value` event of that name, or NULL. */
const kept_t *state_gauge(const state_t *state, tt_name_t name);

/* Charges its memory, and forgets what it must to stay within bounds. */
void state_settle(state_t *state);

/* Completes the excerpt's `carried`, once the open spans are in it. */
void state_complete(const state_t *state, excerpt_t *excerpt);

#endif
