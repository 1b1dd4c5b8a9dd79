#include "cli/output/html/bins.h"

#include "base/minmax.h"

#include <string.h>

enum { MOST_BINS = 400000 };

static void widen(bins_t *bins)
{
    bins->shift++;
    bins->count = 0;
    for (size_t number = 0; number < bins->series.count; number++) {
        series_t *const series = &bins->series.items[number];
        const size_t odd = series->first & 1;
        for (size_t i = 1; i < series->ns.count; i++) {
            uint64_t *const sum = &series->ns.items[(i + odd) / 2];
            *sum = series->ns.items[i] + ((i + odd) % 2 ? *sum : 0);
        }
        series->first /= 2;
        series->ns.count = series->ns.count ? (series->ns.count + odd + 1) / 2 : 0;
        bins->count += series->ns.count;
    }
}

static void cover(bins_t *bins, series_t *series, uint64_t start, uint64_t end)
{
    for (;; widen(bins)) {
        series->first = series->ns.count ? series->first : start >> bins->shift;
        const uint64_t before = elapsed(start >> bins->shift, series->first), count = series->ns.count;
        const uint64_t added = before + elapsed(series->first + count, ((end - 1) >> bins->shift) + 1);
        if (!added)
            return;
        if (bins->count + added > MOST_BINS)
            continue;
        (void)VECTOR_AT(&series->ns, count + added - 1);
        if (before) {
            memmove(series->ns.items + before, series->ns.items, count * sizeof(uint64_t));
            memset(series->ns.items, 0, before * sizeof(uint64_t));
        }
        series->first -= before;
        bins->count += added;
        return;
    }
}

void bins_add(bins_t *bins, uint32_t number, uint64_t start, uint64_t end)
{
    if (end <= start)
        return;
    series_t *const series = VECTOR_AT(&bins->series, number);
    cover(bins, series, start, end);
    for (uint64_t at = start; at < end;) {
        const uint64_t index = at >> bins->shift, edge = min_u64((index + 1) << bins->shift, end);
        series->ns.items[index - series->first] += edge - at;
        at = edge;
    }
}

void bins_free(bins_t *bins)
{
    for (size_t i = 0; i < bins->series.count; i++)
        VECTOR_FREE(&bins->series.items[i].ns);
    VECTOR_FREE(&bins->series);
}
