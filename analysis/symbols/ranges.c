#include "analysis/symbols/ranges.h"

#include "base/minmax.h"

void ranges_add(ranges_t *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start < end)
        VECTOR_PUSH(ranges, (range_t){start, end, value, 0});
}

static int by_start(const void *a, const void *b)
{
    const range_t *const x = a, *const y = b;
    return x->start != y->start ? COMPARE(x->start, y->start) : COMPARE(x->value, y->value);
}

void ranges_sort(ranges_t *ranges)
{
    VECTOR_SORT(ranges, by_start);
    uint64_t reach = 0;
    for (size_t i = 0; i < ranges->count; i++)
        ranges->items[i].reach = reach = max_u64(reach, ranges->items[i].end);
}

static size_t count_started(const ranges_t *ranges, uint64_t address)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const range_t *ranges_next(const ranges_t *ranges, uint64_t address, const range_t *previous)
{
    size_t at = previous ? (size_t)(previous - ranges->items) : count_started(ranges, address);
    while (at-- > 0 && ranges->items[at].reach > address)
        if (ranges->items[at].end > address)
            return &ranges->items[at];
    return NULL;
}

const range_t *ranges_find(const ranges_t *ranges, uint64_t address)
{
    const range_t *best = NULL;
    for (const range_t *range = NULL; (range = ranges_next(ranges, address, range));)
        if (!best || range->value > best->value)
            best = range;
    return best;
}
