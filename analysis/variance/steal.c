#include "analysis/variance/steal.h"

enum { MOST_READINGS = 1 << 13 };

/* The kernel counts in steps of 10 ms, and the collector looks every 20 ms or a little later. */
#define REPORTED_WITHIN_NS UINT64_C(60000000)

void steal_add(steal_t *steal, uint64_t ts, uint64_t ns)
{
    if (steal->count == MOST_READINGS) { /* the older half gets coarser */
        steal->count = 0;
        for (size_t i = 1; i < MOST_READINGS; i += i < MOST_READINGS / 2 ? 2 : 1)
            steal->items[steal->count++] = steal->items[i];
    }
    const steal_reading_t last = steal->count ? *VECTOR_LAST(steal) : (steal_reading_t){0};
    VECTOR_PUSH(steal, (steal_reading_t){ts > last.ts ? ts : last.ts, last.total_ns + ns});
}

static uint64_t total_at(const steal_t *steal, uint64_t ts)
{
    size_t low = 0, high = steal->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (steal->items[middle].ts <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? steal->items[low - 1].total_ns : 0;
}

uint64_t steal_between(const steal_t *steal, uint64_t start, uint64_t end)
{
    return total_at(steal, end + REPORTED_WITHIN_NS) - total_at(steal, start);
}
