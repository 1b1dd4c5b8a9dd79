/* Cuts a pass of draining into slices of time, which different threads can merge at once.
 *
 * A slice finds its start in each ring by bisection, and guesses the `seq` there by assuming that no events were
 * dropped in between. It is accepted only if the drain has got to exactly that state, so the output never depends on a
 * guess. */
#ifndef TT_DAEMON_SLICE_H
#define TT_DAEMON_SLICE_H

#include "daemon/source/drain.h"

/* The pass as it stood when it was cut. */
typedef struct {
    const drain_t *whole; /* whose cursors may move on meanwhile */
    cursor_t *cursors;
    uint32_t pace_ring; /* the fullest, whose records mark the slices' ends */
    uint64_t pace_bytes;
    uint64_t count;
} slicing_t;

/* It starts as zeros. */
typedef struct {
    drain_t drain;
    cursor_t *start;
} slice_t;

/* To free. `count` may be 0. A slice has about `most_events` or fewer, by the pace of one ring. */
slicing_t slicing_plan(const drain_t *whole, uint64_t most_events);
void slicing_free(slicing_t *slicing);

/* Readies `slice->drain` for drain_merge(), on any thread. Labels last until the next call. */
void slice_begin(slice_t *slice, const slicing_t *slicing, uint64_t index);

/* Whether it begins where `whole` stands, and passes no place for a host_steal line, which only `whole` writes. */
bool slice_follows(const slice_t *slice, const drain_t *whole);

/* Moves `whole` past what the slice has taken. It needs drain_resume() after the last. */
void slice_accept(const slice_t *slice, drain_t *whole);

/* It stays usable. Due before the source is closed. */
void slice_free(slice_t *slice);

#endif
