#include "daemon/source/warm.h"

#include "base/minmax.h"

#include <unistd.h>

#define LEAST_BYTES (UINT64_C(64) << 10)
#define MOST_LEAD_BYTES (4 * TT_HUGE_PAGE)
#define LEAD_PER_HEAD 16 /* so that a program that records little is given little */

static uint64_t head_in_first_lap(const source_t *source, uint32_t ring)
{
    return min_u64(atomic_load_explicit(&source->rings[ring].head, memory_order_relaxed),
                   source->identity.shape.ring_bytes);
}

/* What the ring will take in about 30 ms, at the pace since its record at `from`. */
static uint64_t lead_for(const source_t *source, uint32_t ring, uint64_t from, uint64_t head)
{
    const tt_clock_t clock = (tt_clock_t)source->identity.clock;
    const uint64_t at =
        source->layout.slots + ring * source->identity.shape.ring_bytes + from - from % TT_RECORD_NARROW;
    const uint64_t age = elapsed(*(const volatile uint64_t *)(source->memory + at), tt_clock_read(clock));
    const uint64_t bytes = (head - from) * (tt_clock_moment(clock) / 8) / (age + 1);
    return LEAST_BYTES + min_u64(bytes, min_u64(MOST_LEAD_BYTES, LEAD_PER_HEAD * head));
}

void warm_ahead(source_t *source, warmth_t *rings)
{
    const uint64_t ring_bytes = source->identity.shape.ring_bytes;
    if (atomic_load_explicit(&source->header->exited, memory_order_relaxed))
        return;
    for (uint32_t i = 0; i < source->identity.shape.ring_count; i++) {
        warmth_t *const ring = &rings[i];
        if (ring->until >= ring_bytes || ring->head >= ring_bytes)
            continue;
        const uint64_t head = head_in_first_lap(source, i), added = elapsed(ring->head, head);
        const uint64_t lead = added ? lead_for(source, i, ring->head, head) : 0;
        ring->head = head;
        /* In a burst, the program would overtake us among small pages. */
        const uint64_t to_huge_page = -(source->layout.slots + i * ring_bytes + head) % TT_HUGE_PAGE;
        const uint64_t from = max_u64(ring->until, head + (lead >= TT_HUGE_PAGE ? to_huge_page : 0));
        if (!lead || head < LEAST_BYTES || from >= min_u64(head + lead, ring_bytes))
            continue;
        ring->until = source_warm(source, i, from, min_u64(head + lead + LEAST_BYTES, ring_bytes));
        ring->bytes += ring->until - from;
    }
}

uint64_t warm_missed_pages(const source_t *source, const warmth_t *rings)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < source->identity.shape.ring_count; i++) {
        const uint64_t head = head_in_first_lap(source, i);
        bytes += elapsed(elapsed(elapsed(head, rings[i].until), rings[i].bytes), head);
    }
    return bytes / (uint64_t)getpagesize();
}
