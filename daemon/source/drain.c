#include "daemon/source/drain.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <stdlib.h>
#include <string.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WARM_AFTER_BYTES (UINT64_C(64) << 10)
#define MOST_WARM_BYTES (UINT64_C(2) << 20)
#define PREFETCH_BYTES 1024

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
    *drain = (drain_t){.source = source, .at = at, .steal = steal};
    labels_init(&drain->labels, source);
    drain->lanes = xcalloc(ring_count(drain), sizeof *drain->lanes);
    drain->heap = xcalloc(ring_count(drain), sizeof *drain->heap);
    for (uint32_t i = 0; i < ring_count(drain); i++)
        drain->lanes[i] = (lane_t){.steal_told = steal->total_ns[i], .steal_due = UINT64_MAX};
}

void drain_free(drain_t *drain)
{
    labels_free(&drain->labels);
    free(drain->lanes);
    free(drain->heap);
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

static const char *slots_of(const drain_t *drain, uint32_t ring)
{
    const source_t *const source = drain->source;
    return source->memory + source->layout.slots + ring * source->identity.shape.ring_bytes;
}

static uint64_t ticks_at(const char *slots, uint64_t offset)
{
    return __atomic_load_n((const uint64_t *)(slots + offset), __ATOMIC_RELAXED);
}

uint64_t drain_lag_ns(const drain_t *drain)
{
    const tt_identity_t *const identity = &drain->source->identity;
    uint64_t oldest = UINT64_MAX;
    for (uint32_t i = 0; i < ring_count(drain); i++) {
        const uint64_t tail = drain->at->cursors[i].tail;
        if (atomic_load(&drain->source->rings[i].head) == tail)
            continue;
        const uint64_t ticks = ticks_at(slots_of(drain, i), tail & (identity->shape.ring_bytes - 1));
        oldest = min_u64(ticks, oldest);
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
        return;
    }
    if (lane->head == tail)
        return;
    note_steal(drain, index);
    const uint64_t ticks = ticks_at(slots_of(drain, index), tail & (identity->shape.ring_bytes - 1));
    const tt_clock_t clock = (tt_clock_t)identity->clock;
    if (ticks <= drain->horizon)
        drain->heap[drain->heap_size++] = (heap_entry_t){ticks, index};
    else if (ticks > tt_clock_read(clock) + 8 * tt_clock_moment(clock))
        drain->fault = "an event lies in the future: its ring was overwritten, or the clock ran backwards";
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
    drain->heap_size = drain->closing_ring = 0;
    drain->last_ticks = 0;
    for (uint32_t i = 0; i < ring_count(drain); i++)
        open_lane(drain, i);
    heap_build(drain->heap, drain->heap_size);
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

/* Takes a ring's records from `entry` up to tick `until`. Returns the next one's ticks, or UINT64_MAX at the head.
 * What changes is kept in locals, since the compiler must assume that storing an event overwrites the rest. */
static inline uint64_t take_stretch(drain_t *drain, chunk_t *chunk, heap_entry_t entry, uint64_t until)
{
    const tt_shape_t *const shape = &drain->source->identity.shape;
    const lane_t *const lane = &drain->lanes[entry.index];
    cursor_t *const cursor = &drain->at->cursors[entry.index];
    const char *const slots = slots_of(drain, entry.index);
    const uint64_t mask = shape->ring_bytes - 1;
    const uint32_t record_bytes = shape->record_bytes;
    uint64_t tail = cursor->tail, seq = cursor->seq, ts = cursor->last_ts, ticks = entry.key;
    chunk_t left = *chunk;
    bool is_unusual = false;
    do {
        const volatile tt_record_t *const record = (const volatile tt_record_t *)(slots + (tail & mask));
        const uint32_t kind = record->kind;
        is_unusual = ticks >= lane->steal_due || !tt_type_is(tt_kind_type(kind), TT_TRAIT_RECORDED);
        if (UNLIKELY(is_unusual))
            break;
        __builtin_prefetch((const char *)record + PREFETCH_BYTES);
        const uint64_t converted = timeline_ts(&drain->timeline, ticks);
        event_t *const event = left.next++;
        event->core = (uint16_t)entry.index;
        event->seq = seq++;
        event->ts = ts = converted > ts ? converted : ts;
        left.room -= decode(&drain->labels, record, kind, record_bytes, event);
        entry.key = ticks;
        tail += record_bytes;
        /* Reading at the head would make the kernel allocate that page. */
        ticks = tail != lane->head ? ticks_at(slots, tail & mask) : UINT64_MAX;
    } while (ticks <= until && !chunk_is_full(&left));
    *chunk = left;
    cursor->seq = seq;
    cursor->last_ts = ts;
    if (UNLIKELY(is_unusual)) {
        entry.key = ticks;
        if (take_unusual(drain, chunk, entry, (const volatile tt_record_t *)(slots + (tail & mask))))
            ticks = (tail += record_bytes) != lane->head ? ticks_at(slots, tail & mask) : UINT64_MAX;
    }
    cursor->tail = tail;
    drain->last_ticks = entry.key > drain->last_ticks ? entry.key : drain->last_ticks;
    drain->at->last_ts = cursor->last_ts > drain->at->last_ts ? cursor->last_ts : drain->at->last_ts;
    return ticks;
}

static void merge(drain_t *drain, chunk_t *chunk)
{
    heap_entry_t *const heap = drain->heap;
    while (drain->heap_size && !chunk_is_full(chunk) && !drain->fault) {
        const uint32_t size = drain->heap_size;
        const uint64_t second = size > 1 ? heap[1].key : drain->horizon, third = size > 2 ? heap[2].key : second;
        heap_entry_t top = heap[0];
        top.key = take_stretch(drain, chunk, top, min_u64(second, third));
        if (UNLIKELY(top.key > drain->horizon))
            top = heap[--drain->heap_size];
        heap_sift_down(heap, drain->heap_size, 0, top);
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

size_t drain_take(drain_t *drain, event_t *events, size_t room)
{
    labels_trim(&drain->labels);
    chunk_t chunk = {events, events + EVENT_CHUNK, room};
    merge(drain, &chunk);
    if (drain->heap_size == 0)
        close_lanes(drain, &chunk);
    return (size_t)(chunk.next - events);
}

bool drain_is_complete(const drain_t *drain)
{
    return drain->fault || drain->closing_ring == ring_count(drain);
}

void drain_warm_ahead(drain_t *drain)
{
    const uint64_t ring_bytes = drain->source->identity.shape.ring_bytes;
    for (uint32_t i = 0; i < ring_count(drain); i++) {
        lane_t *const lane = &drain->lanes[i];
        if (lane->head < WARM_AFTER_BYTES || lane->head >= ring_bytes)
            continue;
        const uint64_t lead = min_u64(WARM_AFTER_BYTES + 4 * (lane->head - lane->warm_head), MOST_WARM_BYTES);
        const uint64_t from = lane->warm_until > lane->head ? lane->warm_until : lane->head;
        lane->warm_head = lane->head;
        if (from < ring_bytes && from < lane->head + lead) {
            lane->warm_until = min_u64(lane->head + lead + WARM_AFTER_BYTES, ring_bytes);
            source_warm(drain->source, i, from, lane->warm_until);
        }
    }
}

void drain_end(drain_t *drain)
{
    const uint64_t ticks = drain->heap_size ? drain->last_ticks : drain->horizon;
    if (ticks > drain->at->anchor.ticks)
        drain->at->anchor = (tt_sync_t){ticks, timeline_ts(&drain->timeline, ticks)};
}
