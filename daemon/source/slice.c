#include "daemon/source/slice.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_EVENTS 1024
#define EVENTS_PER_RING 32 /* which outweigh the search for its start */

static const tt_shape_t *shape_of(const drain_t *drain)
{
    return &drain->source->identity.shape;
}

slicing_t slicing_plan(const drain_t *whole, uint64_t most_events)
{
    const tt_shape_t *const shape = shape_of(whole);
    slicing_t slicing = {.whole = whole, .cursors = xcalloc(shape->ring_count, sizeof(cursor_t))};
    memcpy(slicing.cursors, whole->at->cursors, shape->ring_count * sizeof(cursor_t));
    uint64_t all = 0, most = 0, rings = 0;
    for (uint32_t i = 0; i < shape->ring_count; i++) {
        const uint64_t records = (whole->lanes[i].head - slicing.cursors[i].tail) / shape->record_bytes;
        all += records;
        rings += records > 0;
        slicing.pace_ring = records > most ? i : slicing.pace_ring;
        most = max_u64(most, records);
    }
    const uint64_t events = min_u64(max_u64(LEAST_EVENTS, rings * EVENTS_PER_RING), most_events);
    const uint64_t pace = all ? max_u64(events * most / all, 1) : 1;
    slicing.pace_bytes = pace * shape->record_bytes;
    slicing.count = drain_has_events(whole) ? most / pace : 0;
    return slicing;
}

void slicing_free(slicing_t *slicing)
{
    free(slicing->cursors);
}

/* The last tick of the first `count` slices, which is at least one. */
static uint64_t end_of(const slicing_t *slicing, uint64_t count)
{
    const uint64_t end = slicing->cursors[slicing->pace_ring].tail + count * slicing->pace_bytes;
    const drain_t *const whole = slicing->whole;
    return min_u64(drain_ticks_at(whole, slicing->pace_ring, end - shape_of(whole)->record_bytes), whole->horizon);
}

/* How many of a ring's records from `tail` on are no later than `ticks`. It looks around `guess` first. */
static uint64_t count_until(const drain_t *drain, uint32_t ring, uint64_t tail, uint64_t ticks, uint64_t guess)
{
    const uint64_t bytes = shape_of(drain)->record_bytes;
    uint64_t low = 0, high = (drain->lanes[ring].head - tail) / bytes;
    for (uint64_t at = guess, stride = 4; low < high; stride *= 2) {
        at = at >= low && at < high ? at : low + (high - low) / 2;
        const bool is_before = drain_ticks_at(drain, ring, tail + at * bytes) <= ticks;
        *(is_before ? &low : &high) = at + is_before;
        at = is_before ? at + stride : at - stride;
        stride = min_u64(stride, UINT32_MAX);
    }
    return low;
}

void slice_free(slice_t *slice)
{
    if (slice->start) {
        drain_free(&slice->drain);
        free(slice->drain.at);
        free(slice->start);
    }
    *slice = (slice_t){0};
}

void slice_begin(slice_t *slice, const slicing_t *slicing, uint64_t index)
{
    const drain_t *const whole = slicing->whole;
    const tt_shape_t *const shape = shape_of(whole);
    drain_t *const drain = &slice->drain;
    if (drain->source != whole->source) {
        slice_free(slice);
        drain_init(drain, whole->source, xcalloc(1, TT_CHECKPOINT_BYTES(shape->ring_count)), whole->steal);
        slice->start = xcalloc(shape->ring_count, sizeof(cursor_t));
    }
    labels_trim(&drain->labels);
    drain->timeline = whole->timeline;
    drain->horizon = end_of(slicing, index + 1);
    drain->last_ticks = drain->at->last_ts = 0;
    drain->fault = NULL;
    const uint64_t after = index ? end_of(slicing, index) : 0;
    for (uint32_t i = 0; i < shape->ring_count; i++) {
        const uint64_t head = drain->lanes[i].head = whole->lanes[i].head;
        cursor_t cursor = slicing->cursors[i];
        const uint64_t guess = (head - cursor.tail) / shape->record_bytes * index / slicing->count;
        const uint64_t skipped = index ? count_until(drain, i, cursor.tail, after, guess) : 0;
        cursor.tail += skipped * shape->record_bytes;
        cursor.seq += skipped;
        cursor.last_ts = cursor.tail != head ? timeline_ts(&drain->timeline, drain_ticks_at(drain, i, cursor.tail)) : 0;
        slice->start[i] = drain->at->cursors[i] = cursor;
    }
    drain_resume(drain);
}

bool slice_follows(const slice_t *slice, const drain_t *whole)
{
    bool follows = !slice->drain.fault;
    for (uint32_t i = 0; i < shape_of(whole)->ring_count; i++) {
        const cursor_t *const start = &slice->start[i], *const now = &whole->at->cursors[i];
        const bool took_none = slice->drain.at->cursors[i].tail == start->tail;
        const bool owes_steal = slice->drain.last_ticks >= whole->lanes[i].steal_due;
        follows &= start->tail == now->tail && start->seq == now->seq && start->dropped == now->dropped &&
                   (took_none || (start->last_ts >= now->last_ts && !owes_steal));
    }
    return follows;
}

void slice_accept(const slice_t *slice, drain_t *whole)
{
    for (uint32_t i = 0; i < shape_of(whole)->ring_count; i++)
        if (slice->drain.at->cursors[i].tail != slice->start[i].tail)
            whole->at->cursors[i] = slice->drain.at->cursors[i];
    whole->at->last_ts = max_u64(whole->at->last_ts, slice->drain.at->last_ts);
    whole->last_ticks = max_u64(whole->last_ticks, slice->drain.last_ticks);
}
