#include "daemon/source/drain.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <stdlib.h>
#include <string.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PREFETCH_BYTES 1024

/* Rings lie a power of two apart, so many of them evict each other from the TLB. Then each is copied a block at a time.
 */
#define MOST_UNSTAGED 16
#define STAGE_BYTES 1024u

/* At ten million a second, that takes three years to drop. */
#define MOST_DROPPED (UINT64_C(1) << 50)

typedef struct {
    event_t *next, *end;
    size_t room;
} chunk_t;

static uint32_t ring_count(const drain_t *drain)
{
    return drain->source->identity.shape.ring_count;
}

void drain_init(drain_t *drain, source_t *source, checkpoint_t *at, const steal_t *steal)
{
    *drain = (drain_t){.winner.key = UINT64_MAX, .source = source, .at = at, .steal = steal};
    labels_init(&drain->labels, source);
    drain->lanes = xcalloc(ring_count(drain), sizeof *drain->lanes);
    drain->tree = xcalloc(2 * (size_t)tournament_leaves(ring_count(drain)), sizeof *drain->tree);
    const char *const slots = source->memory + source->layout.slots;
    for (uint32_t i = 0; i < ring_count(drain); i++)
        drain->lanes[i] = (lane_t){.slots = slots + i * source->identity.shape.ring_bytes,
                                   .steal_told = steal->total_ns[i],
                                   .steal_due = UINT64_MAX};
}

void drain_free(drain_t *drain)
{
    labels_free(&drain->labels);
    free(drain->lanes);
    free(drain->tree);
    free(drain->stage);
}

uint64_t drain_backlog(const drain_t *drain)
{
    uint64_t events = 0;
    for (uint32_t i = 0; i < ring_count(drain); i++) {
        const tt_ring_t *const ring = &drain->source->rings[i];
        const cursor_t *const cursor = &drain->at->cursors[i];
        const uint64_t bytes = atomic_load_explicit(&ring->head, memory_order_relaxed) - cursor->tail;
        const bool has_drops = atomic_load_explicit(&ring->dropped, memory_order_relaxed) > cursor->dropped;
        events += bytes / drain->source->identity.shape.record_bytes + (has_drops || bytes % TT_RECORD_NARROW);
    }
    return events;
}

bool drain_is_behind(const drain_t *drain)
{
    bool is_behind = false;
    for (uint32_t i = 0; i < ring_count(drain); i++)
        is_behind |=
            atomic_load_explicit(&drain->source->rings[i].head, memory_order_relaxed) - drain->at->cursors[i].tail >
            drain->source->identity.shape.ring_bytes / 4;
    return is_behind;
}

uint64_t drain_lag_ns(const drain_t *drain)
{
    const tt_identity_t *const identity = &drain->source->identity;
    uint64_t oldest = UINT64_MAX;
    for (uint32_t i = 0; i < ring_count(drain); i++) {
        const uint64_t tail = drain->at->cursors[i].tail;
        if (atomic_load(&drain->source->rings[i].head) == tail)
            continue;
        oldest = min_u64(drain_ticks_at(drain, i, tail), oldest);
    }
    const tt_sync_t now = tt_clock_sync((tt_clock_t)identity->clock);
    return oldest < now.ticks ? slope_apply(slope_between(identity->start, now), now.ticks - oldest) : 0;
}

static void note_steal(drain_t *drain, uint32_t ring)
{
    lane_t *const lane = &drain->lanes[ring];
    const bool is_cpu = !drain->source->identity.portable && ring + 1 < ring_count(drain);
    if (is_cpu && lane->steal_due == UINT64_MAX && drain->steal->total_ns[ring] > lane->steal_told) {
        lane->steal_total = drain->steal->total_ns[ring];
        lane->steal_due = drain->now.ticks;
    }
}

static void open_lane(drain_t *drain, uint32_t index)
{
    const tt_identity_t *const identity = &drain->source->identity;
    const tt_ring_t *const ring = &drain->source->rings[index];
    lane_t *const lane = &drain->lanes[index];
    const uint64_t tail = drain->at->cursors[index].tail;
    /* Acquire: we must see the records behind the head, and a head no older than the drops. */
    lane->dropped = atomic_load_explicit(&ring->dropped, memory_order_acquire);
    lane->head = atomic_load_explicit(&ring->head, memory_order_acquire);
    if (lane->head - tail > identity->shape.ring_bytes || lane->head % identity->shape.record_bytes ||
        lane->dropped > MOST_DROPPED) {
        drain->fault = "a ring's indices were overwritten";
        lane->head = tail;
        return;
    }
    if (lane->head == tail)
        return;
    note_steal(drain, index);
    const uint64_t ticks = drain_ticks_at(drain, index, tail);
    const tt_clock_t clock = (tt_clock_t)identity->clock;
    if (ticks > drain->horizon && ticks > tt_clock_read(clock) + 8 * tt_clock_moment(clock))
        drain->fault = "an event lies in the future: its ring was overwritten, or the clock ran backwards";
}

/* Reading at the head would make the kernel allocate that page. */
static inline uint64_t next_ticks(const drain_t *drain, uint32_t ring, uint64_t tail)
{
    return tail != drain->lanes[ring].head ? drain_ticks_at(drain, ring, tail) : UINT64_MAX;
}

/* Points a lane at the records from its cursor on. Returns the first one's ticks, as next_ticks() does. */
static __attribute__((noinline)) uint64_t refill(drain_t *drain, uint32_t ring)
{
    lane_t *const lane = &drain->lanes[ring];
    const uint64_t tail = drain->at->cursors[ring].tail, ring_bytes = drain->source->identity.shape.ring_bytes;
    uint64_t bytes = min_u64(lane->head - tail, ring_bytes - (tail & (ring_bytes - 1)));
    if (!bytes)
        return UINT64_MAX;
    lane->next = lane->slots + (tail & (ring_bytes - 1));
    if (drain->is_staged) {
        bytes = min_u64(bytes, STAGE_BYTES);
        const char *const records = lane->next;
        lane->next = memcpy(drain->stage + (size_t)ring * STAGE_BYTES, records, bytes);
        for (uint32_t at = 0; at < STAGE_BYTES; at += TT_RECORD_NARROW)
            __builtin_prefetch(records + bytes + at, 0, 2);
    }
    lane->end = lane->next + bytes;
    return *(const volatile uint64_t *)lane->next;
}

/* Steps over a lane's record, and returns the next one's ticks. */
static inline uint64_t advance(drain_t *drain, uint32_t ring, lane_t *lane, cursor_t *cursor, uint32_t record_bytes)
{
    cursor->tail += record_bytes;
    lane->next += record_bytes;
    return UNLIKELY(lane->next == lane->end) ? refill(drain, ring) : *(const volatile uint64_t *)lane->next;
}

void drain_resume(drain_t *drain)
{
    uint32_t players = 0;
    for (uint32_t i = 0; i < ring_count(drain); i++) {
        const uint64_t ticks = next_ticks(drain, i, drain->at->cursors[i].tail);
        if (ticks <= drain->horizon)
            drain->tree[players++] = (heap_entry_t){ticks, i};
    }
    drain->is_staged = players > MOST_UNSTAGED;
    if (drain->is_staged && !drain->stage)
        drain->stage = xcalloc(ring_count(drain), STAGE_BYTES);
    const uint32_t leaves = tournament_leaves(players);
    for (uint32_t i = 0; i < leaves; i++) {
        const uint32_t ring = i < players ? drain->tree[i].index : UINT32_MAX;
        drain->tree[leaves + i] = (heap_entry_t){i < players ? refill(drain, ring) : UINT64_MAX, ring};
        if (i < players)
            drain->lanes[ring].leaf = leaves + i;
    }
    drain->winner = tournament_play(drain->tree, leaves);
}

void drain_begin(drain_t *drain, uint64_t until, bool is_last_pass)
{
    /* The clock before the heads: whatever caused an event up to this tick is then in sight too. */
    const tt_identity_t *const identity = &drain->source->identity;
    drain->now = tt_clock_sync((tt_clock_t)identity->clock);
    drain->now.ns -= identity->start.ns;
    drain->horizon = min_u64(until, drain->now.ticks);
    /* Acquire: we must see the heads that were stored before it. A producer that was killed may have left it behind. */
    const uint64_t watermark = atomic_load_explicit(&drain->source->header->watermark, memory_order_acquire);
    if (watermark && !is_last_pass)
        drain->horizon = min_u64(drain->horizon, watermark);
    drain->timeline = timeline_draw(identity->start.ticks, drain->at->anchor, drain->now);
    drain->is_last_pass = is_last_pass;
    drain->closing_ring = 0;
    drain->last_ticks = 0;
    for (uint32_t i = 0; i < ring_count(drain); i++)
        open_lane(drain, i);
    drain_resume(drain);
}

static bool chunk_is_full(const chunk_t *chunk)
{
    return chunk->next == chunk->end || chunk->room < EVENT_MOST_BYTES;
}

static void add(chunk_t *chunk, event_t event)
{
    *chunk->next++ = event;
    chunk->room -= EVENT_FIXED_BYTES;
}

static void tell_drops(drain_t *drain, chunk_t *chunk, uint32_t ring, uint64_t total, uint64_t ts)
{
    cursor_t *const cursor = &drain->at->cursors[ring];
    if (total > MOST_DROPPED)
        drain->fault = "a count of dropped events was overwritten";
    if (total <= cursor->dropped || drain->fault)
        return;
    add(chunk, event_lost(LOST_RING, ring, cursor->seq, total - cursor->dropped, ts));
    cursor->seq += total - cursor->dropped;
    cursor->dropped = total;
    cursor->last_ts = ts;
}

/* It takes its time from an event of its core, or from the run's end, so that it cannot upset their order. */
static void tell_steal(drain_t *drain, chunk_t *chunk, uint32_t ring, uint64_t ts)
{
    lane_t *const lane = &drain->lanes[ring];
    add(chunk,
        (event_t){
            .type = TT_HOST_STEAL, .core = (uint16_t)ring, .ts = ts, .arg = lane->steal_total - lane->steal_told});
    drain->at->cursors[ring].last_ts = ts;
    lane->steal_told = lane->steal_total;
    lane->steal_due = UINT64_MAX;
}

/* A host_steal line, a gap record or a bad one. Returns whether the record is used up. */
static bool take_unusual(drain_t *drain, chunk_t *chunk, heap_entry_t entry, const volatile tt_record_t *record)
{
    const uint64_t converted = timeline_ts(&drain->timeline, entry.key);
    const uint64_t last_ts = drain->at->cursors[entry.index].last_ts, ts = converted > last_ts ? converted : last_ts;
    if (entry.key >= drain->lanes[entry.index].steal_due) {
        tell_steal(drain, chunk, entry.index, ts);
        return false;
    }
    if (tt_kind_type(record->kind) == TT_LOST)
        tell_drops(drain, chunk, entry.index, record->arg, ts);
    else
        drain->fault = "an event has an unknown type: its ring was overwritten";
    return !drain->fault;
}

/* Fills in all but seq and ts, reading each field once. Returns the most bytes that its line can take. */
static inline size_t decode(labels_t *labels, const volatile tt_record_t *record, uint32_t kind, uint32_t record_bytes,
                            event_t *event)
{
    event->type = (uint8_t)tt_kind_type(kind);
    event->measured = (uint8_t)tt_kind_measured(kind);
    event->tid = record->tid;
    event->vp = record->vp;
    event->unit = record->unit;
    event->arg = record->arg;
    if (UNLIKELY(tt_kind_measured(kind)))
        for (uint32_t i = 0; i < TT_MAX_COUNTERS; i++)
            event->counters[i] = i < 2 || record_bytes == TT_RECORD_WIDE ? record->counters[i] : 0;
    const label_t *const name = event->name = labels_name(labels, tt_kind_name(kind));
    const label_t *const site = event->site = labels_site(labels, record->site);
    return EVENT_FIXED_BYTES + (name ? name->json_length : 0) + (site ? site->json_length : 0);
}

/* Takes records until one is unusual. What changes is kept in locals, since the compiler must assume that storing an
 * event overwrites the rest. */
static inline void take_usual(drain_t *drain, chunk_t *chunk)
{
    const uint64_t horizon = drain->horizon;
    const uint32_t record_bytes = drain->source->identity.shape.record_bytes;
    const timeline_t timeline = drain->timeline;
    lane_t *const lanes = drain->lanes;
    cursor_t *const cursors = drain->at->cursors;
    heap_entry_t *const tree = drain->tree, winner = drain->winner;
    uint64_t last_ticks = drain->last_ticks, last_ts = drain->at->last_ts;
    chunk_t left = *chunk;
    while (winner.key <= horizon && !chunk_is_full(&left)) {
        lane_t *const lane = &lanes[winner.index];
        cursor_t *const cursor = &cursors[winner.index];
        const volatile tt_record_t *const record = (const volatile tt_record_t *)lane->next;
        const uint32_t kind = record->kind;
        if (UNLIKELY(winner.key >= lane->steal_due || !tt_type_is(tt_kind_type(kind), TT_TRAIT_RECORDED)))
            break;
        __builtin_prefetch((const char *)record + PREFETCH_BYTES);
        event_t *const event = left.next++;
        event->core = (uint16_t)winner.index;
        event->seq = cursor->seq++;
        event->ts = cursor->last_ts = max_u64(timeline_ts(&timeline, winner.key), cursor->last_ts);
        last_ts = max_u64(last_ts, event->ts);
        last_ticks = max_u64(last_ticks, winner.key);
        left.room -= decode(&drain->labels, record, kind, record_bytes, event);
        winner.key = advance(drain, winner.index, lane, cursor, record_bytes);
        winner = tournament_replay(tree, lane->leaf, winner);
    }
    *chunk = left;
    drain->winner = winner;
    drain->last_ticks = last_ticks;
    drain->at->last_ts = last_ts;
}

static void merge(drain_t *drain, chunk_t *chunk)
{
    const tt_shape_t *const shape = &drain->source->identity.shape;
    while (!drain->fault && (take_usual(drain, chunk), drain_has_events(drain)) && !chunk_is_full(chunk)) {
        heap_entry_t entry = drain->winner;
        lane_t *const lane = &drain->lanes[entry.index];
        cursor_t *const cursor = &drain->at->cursors[entry.index];
        const bool is_used_up = take_unusual(drain, chunk, entry, (const volatile tt_record_t *)lane->next);
        drain->last_ticks = max_u64(drain->last_ticks, entry.key);
        drain->at->last_ts = max_u64(drain->at->last_ts, cursor->last_ts);
        if (is_used_up) {
            entry.key = advance(drain, entry.index, lane, cursor, shape->record_bytes);
            drain->winner = tournament_replay(drain->tree, lane->leaf, entry);
        }
    }
}

/* After the merge: what belongs at the end of a ring that has been read to its head. */
static void close_lanes(drain_t *drain, chunk_t *chunk)
{
    while (drain->closing_ring < ring_count(drain) && !chunk_is_full(chunk) && !drain->fault) {
        const uint32_t ring = drain->closing_ring;
        const lane_t *const lane = &drain->lanes[ring];
        const cursor_t *const cursor = &drain->at->cursors[ring];
        if (drain->is_last_pass && cursor->seq)
            note_steal(drain, ring);
        if (cursor->tail == lane->head && lane->dropped > cursor->dropped)
            tell_drops(drain, chunk, ring, lane->dropped, drain->at->last_ts);
        else if (drain->is_last_pass && lane->steal_due != UINT64_MAX)
            tell_steal(drain, chunk, ring, drain->at->last_ts);
        else
            drain->closing_ring++;
    }
}

size_t drain_merge(drain_t *drain, event_t *events, size_t room)
{
    chunk_t chunk = {events, events + EVENT_CHUNK, room};
    merge(drain, &chunk);
    return (size_t)(chunk.next - events);
}

size_t drain_take(drain_t *drain, event_t *events, size_t room)
{
    labels_trim(&drain->labels);
    chunk_t chunk = {events, events + EVENT_CHUNK, room};
    merge(drain, &chunk);
    if (!drain_has_events(drain))
        close_lanes(drain, &chunk);
    return (size_t)(chunk.next - events);
}

bool drain_is_complete(const drain_t *drain)
{
    return drain->fault || drain->closing_ring == ring_count(drain);
}

void drain_end(drain_t *drain)
{
    const uint64_t ticks = drain->winner.key <= drain->horizon ? drain->last_ticks : drain->horizon;
    if (ticks > drain->at->anchor.ticks)
        drain->at->anchor = (tt_sync_t){ticks, timeline_ts(&drain->timeline, ticks)};
}
