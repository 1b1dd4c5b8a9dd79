#include "daemon/source/drain.h"

#include "daemon/log.h"
#include "daemon/source/steal.h"

#include <stdlib.h>
#include <string.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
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

void drain_init(drain_t *drain, source_t *source, checkpoint_t *at)
{
    *drain = (drain_t){.source = source, .at = at};
    labels_init(&drain->labels, source);
    drain->lanes = allocate(ring_count(drain) * sizeof *drain->lanes);
    drain->heap = allocate(ring_count(drain) * sizeof *drain->heap);
    for (uint32_t i = 0; i < ring_count(drain); i++)
        drain->lanes[i] = (lane_t){.steal_told = steal_total(i), .steal_due = UINT64_MAX};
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
        oldest = ticks < oldest ? ticks : oldest;
    }
    const tt_sync_t now = tt_clock_sync((tt_clock_t)identity->clock);
    return oldest < now.ticks ? slope_apply(slope_between(identity->start, now), now.ticks - oldest) : 0;
}

static inline void sift_down(merge_entry_t *heap, uint32_t size, uint32_t at, merge_entry_t entry)
{
    for (uint32_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && heap[child + 1].ticks < heap[child].ticks;
        if (entry.ticks <= heap[child].ticks)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void note_steal(drain_t *drain, uint32_t ring)
{
    lane_t *const lane = &drain->lanes[ring];
    const bool is_cpu = !drain->source->identity.portable && ring + 1 < ring_count(drain);
    if (is_cpu && lane->steal_due == UINT64_MAX && steal_total(ring) > lane->steal_told) {
        lane->steal_total = steal_total(ring);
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
        drain->heap[drain->heap_size++] = (merge_entry_t){ticks, index};
    else if (ticks > tt_clock_read(clock) + 8 * tt_clock_moment(clock))
        drain->fault = "an event lies in the future: its ring was overwritten, or the clock ran backwards";
}

void drain_begin(drain_t *drain, uint64_t until, bool is_last_pass)
{
    /* The clock before the heads: whatever caused an event up to this tick is then in sight too. */
    const tt_identity_t *const identity = &drain->source->identity;
    drain->now = tt_clock_sync((tt_clock_t)identity->clock);
    drain->now.ns -= identity->start.ns;
    drain->horizon = until < drain->now.ticks ? until : drain->now.ticks;
    drain->timeline = timeline_draw(identity->start.ticks, drain->at->anchor, drain->now);
    drain->is_last_pass = is_last_pass;
    drain->heap_size = drain->closing_ring = 0;
    drain->last_ticks = 0;
    for (uint32_t i = 0; i < ring_count(drain); i++)
        open_lane(drain, i);
    for (uint32_t i = drain->heap_size / 2; i-- > 0;)
        sift_down(drain->heap, drain->heap_size, i, drain->heap[i]);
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

static bool is_recordable(uint32_t type)
{
    return type - 1 < TT_VALUE || type == TT_STALL;
}

/* Takes one record. False if it is still there. */
static inline bool take_record(drain_t *drain, chunk_t *chunk, uint32_t ring, const char *slot, uint64_t ticks)
{
    cursor_t *const cursor = &drain->at->cursors[ring];
    const volatile tt_record_t *const record = (const volatile tt_record_t *)slot; /* each field is read once */
    const uint64_t converted = timeline_ts(&drain->timeline, ticks);
    const uint64_t ts = converted > cursor->last_ts ? converted : cursor->last_ts;
    const uint32_t kind = record->kind, type = tt_kind_type(kind);
    if (UNLIKELY(ticks >= drain->lanes[ring].steal_due)) {
        tell_steal(drain, chunk, ring, ts);
        return false;
    }
    if (UNLIKELY(!is_recordable(type))) {
        if (type == TT_LOST)
            tell_drops(drain, chunk, ring, record->arg, ts);
        else
            drain->fault = "an event has an unknown type: its ring was overwritten";
        return !drain->fault;
    }
    event_t *const event = chunk->next++;
    event->type = (uint8_t)type;
    event->measured = (uint8_t)tt_kind_measured(kind);
    event->core = (uint16_t)ring;
    event->tid = record->tid;
    event->seq = cursor->seq++;
    event->ts = cursor->last_ts = ts;
    event->vp = record->vp;
    event->unit = record->unit;
    event->arg = record->arg;
    const label_t *const name = event->name = labels_name(&drain->labels, tt_kind_name(kind));
    const label_t *const site = event->site = labels_site(&drain->labels, record->site);
    if (event->measured)
        memcpy(event->counters, slot + offsetof(tt_record_t, counters),
               drain->source->identity.shape.record_bytes == TT_RECORD_NARROW ? 16 : sizeof event->counters);
    chunk->room -= EVENT_FIXED_BYTES + (name ? name->json_length : 0) + (site ? site->json_length : 0);
    return true;
}

static void merge(drain_t *drain, chunk_t *shared_chunk)
{
    chunk_t chunk = *shared_chunk;
    const tt_shape_t shape = drain->source->identity.shape;
    const char *const first_slots = slots_of(drain, 0);
    const uint64_t mask = shape.ring_bytes - 1, horizon = drain->horizon;
    merge_entry_t *const heap = drain->heap;
    uint32_t size = drain->heap_size;
    merge_entry_t top = heap[0];
    uint64_t last_ticks = drain->last_ticks;
    while (size && !chunk_is_full(&chunk)) {
        const char *const slots = first_slots + top.ring * shape.ring_bytes;
        uint64_t *const tail = &drain->at->cursors[top.ring].tail;
        __builtin_prefetch(slots + ((*tail + PREFETCH_BYTES) & mask));
        last_ticks = top.ticks > last_ticks ? top.ticks : last_ticks;
        if (UNLIKELY(!take_record(drain, &chunk, top.ring, slots + (*tail & mask), top.ticks))) {
            if (drain->fault)
                break;
            continue;
        }
        *tail += shape.record_bytes;
        /* Reading at the head would make the kernel allocate that page. */
        top.ticks = *tail != drain->lanes[top.ring].head ? ticks_at(slots, *tail & mask) : UINT64_MAX;
        if (UNLIKELY(top.ticks > horizon))
            top = heap[--size];
        if (size > 1) {
            sift_down(heap, size, 0, top);
            top = heap[0];
        }
    }
    heap[0] = top;
    drain->heap_size = size;
    drain->last_ticks = last_ticks;
    *shared_chunk = chunk;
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
    if (!drain->fault)
        merge(drain, &chunk);
    for (const event_t *event = events; event < chunk.next; event++)
        drain->at->last_ts = event->ts > drain->at->last_ts ? event->ts : drain->at->last_ts;
    if (drain->heap_size == 0)
        close_lanes(drain, &chunk);
    return (size_t)(chunk.next - events);
}

bool drain_is_complete(const drain_t *drain)
{
    return drain->fault || drain->closing_ring == ring_count(drain);
}

void drain_end(drain_t *drain)
{
    const uint64_t ticks = drain->heap_size ? drain->last_ticks : drain->horizon;
    if (ticks > drain->at->anchor.ticks)
        drain->at->anchor = (tt_sync_t){ticks, timeline_ts(&drain->timeline, ticks)};
}
