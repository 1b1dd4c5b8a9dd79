#include "analysis/summary/histogram.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEP_BITS = 5, STEPS = 1 << STEP_BITS };

static uint32_t bucket_of(uint64_t ns)
{
    const uint32_t shift = octave_of(ns | STEPS) - STEP_BITS;
    return shift * STEPS + (uint32_t)(ns >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
    if (bucket < STEPS)
        return bucket;
    const uint32_t shift = bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

/* A whole octave at a time. */
static __attribute__((noinline)) void make_room(histogram_t *histogram, uint32_t bucket)
{
    uint32_t first = bucket / STEPS * STEPS, end = first + STEPS;
    if (histogram->size) {
        first = first < histogram->first ? first : histogram->first;
        end = end > histogram->first + histogram->size ? end : histogram->first + histogram->size;
    }
    uint64_t *const counts = xcalloc(end - first, sizeof *counts);
    if (histogram->size)
        memcpy(counts + (histogram->first - first), histogram->counts, histogram->size * sizeof *counts);
    free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->size = end - first;
}

static uint64_t *counter_of(histogram_t *histogram, uint32_t bucket)
{
    if (bucket - histogram->first >= histogram->size)
        make_room(histogram, bucket);
    return &histogram->counts[bucket - histogram->first];
}

static void add_totals(histogram_t *histogram, uint64_t count, uint64_t total, uint64_t least, uint64_t most)
{
    histogram->least = !histogram->count || least < histogram->least ? least : histogram->least;
    histogram->most = most > histogram->most ? most : histogram->most;
    histogram->count += count;
    histogram->total += total;
}

void histogram_add(histogram_t *histogram, uint64_t ns)
{
    ++*counter_of(histogram, bucket_of(ns));
    add_totals(histogram, 1, ns, ns, ns);
}

void histogram_merge(histogram_t *into, const histogram_t *from)
{
    if (!from->count)
        return;
    counter_of(into, from->first + from->size - 1);
    for (uint32_t i = 0; i < from->size; i++)
        *counter_of(into, from->first + i) += from->counts[i];
    add_totals(into, from->count, from->total, from->least, from->most);
}

void histogram_free(histogram_t *histogram)
{
    free(histogram->counts);
    *histogram = (histogram_t){0};
}

uint64_t histogram_quantile(const histogram_t *histogram, double share)
{
    const uint64_t rank = (uint64_t)ceil(share * (double)histogram->count);
    uint64_t seen = 0;
    for (uint32_t i = 0; i < histogram->size && rank < histogram->count; i++) {
        seen += histogram->counts[i];
        if (seen < rank)
            continue;
        const uint64_t ns = middle_of(histogram->first + i);
        return ns < histogram->least ? histogram->least : ns > histogram->most ? histogram->most : ns;
    }
    return histogram->most;
}

uint64_t histogram_octave(const histogram_t *histogram, uint32_t octave)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < histogram->size; i++)
        count += octave_of(middle_of(histogram->first + i)) == octave ? histogram->counts[i] : 0;
    return count;
}
