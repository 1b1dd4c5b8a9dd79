#include "analysis/read/clock_bounds.h"

#include "analysis/read/host_clock.h"

#include <stdbool.h>

enum { BUDGET = 1 << 20, SMALLEST_BATCH = 32, MOST_PARTINGS = 1024 };

bounds_t bounds_new(void)
{
    return (bounds_t){.by_hosts = MAP_OF(link_t), .end = 1, .most_bins = CLOCK_MOST_PIECES, .budget = BUDGET};
}

void bounds_free(bounds_t *bounds)
{
    for (size_t i = 0; i < bounds->links.count; i++)
        VECTOR_FREE(&bounds->links.items[i]->bounds);
    VECTOR_FREE(&bounds->links);
    map_free(&bounds->by_hosts);
    for (size_t i = 0; i < bounds->partings.count; i++)
        VECTOR_FREE(&bounds->partings.items[i].kept);
    VECTOR_FREE(&bounds->partings);
}

void bounds_add_parting(bounds_t *bounds, uint32_t host, parting_t parting)
{
    partings_t *const partings = VECTOR_AT(&bounds->partings, host);
    if (partings->seen++ % (UINT64_C(1) << partings->halvings))
        return;
    VECTOR_PUSH(&partings->kept, parting);
    if (partings->kept.count < MOST_PARTINGS)
        return;
    partings->kept.count /= 2;
    partings->halvings++;
    for (size_t i = 0; i < partings->kept.count; i++)
        partings->kept.items[i] = partings->kept.items[2 * i];
}

static int by_sending(const void *a, const void *b)
{
    const bound_t *const first = a, *const second = b;
    return first->sent != second->sent ? COMPARE(first->sent, second->sent)
                                       : COMPARE(first->received, second->received);
}

static bool is_implied(bound_t before, bound_t bound, bound_t after)
{
    return (__int128)(bound.received - before.received) * (after.sent - before.sent) >=
           (__int128)(after.received - before.received) * (bound.sent - before.sent);
}

static void thin(bounds_t *bounds, link_t *link)
{
    bound_t *const items = link->bounds.items;
    size_t ordered = 1, kept = 0;
    while (ordered < link->bounds.count && by_sending(&items[ordered - 1], &items[ordered]) <= 0)
        ordered++;
    if (ordered < link->bounds.count)
        VECTOR_SORT(&link->bounds, by_sending);
    for (size_t i = 0; i < link->bounds.count; i++) {
        const bound_t bound = items[i];
        if (kept && items[kept - 1].sent == bound.sent)
            continue;
        while (kept >= 2 && items[kept - 2].sent >> bounds->bin_bits == bound.sent >> bounds->bin_bits &&
               is_implied(items[kept - 2], items[kept - 1], bound))
            kept--;
        items[kept++] = bound;
    }
    bounds->kept += kept - link->thinned;
    link->thinned = link->bounds.count = kept;
}

void bounds_thin(bounds_t *bounds)
{
    for (size_t i = 0; i < bounds->links.count; i++)
        thin(bounds, bounds->links.items[i]);
}

static void widen_bins(bounds_t *bounds)
{
    while (bounds->end >> bounds->bin_bits >= bounds->most_bins)
        bounds->bin_bits++;
}

void bounds_add(bounds_t *bounds, uint32_t from, uint32_t to, bound_t bound)
{
    link_t *const link = map_get(&bounds->by_hosts, from, to);
    if (!link->bounds.count) {
        *link = (link_t){.from = from, .to = to};
        VECTOR_PUSH(&bounds->links, link);
    }
    VECTOR_PUSH(&link->bounds, bound);
    const int64_t later = bound.sent > bound.received ? bound.sent : bound.received;
    if (later >= bounds->end) {
        bounds->end = later + 1;
        widen_bins(bounds);
    }
    if (link->bounds.count >= 2 * link->thinned + SMALLEST_BATCH)
        thin(bounds, link);
    if (bounds->kept <= bounds->budget)
        return;
    if (bounds->most_bins > 1)
        bounds->most_bins /= 2;
    else
        bounds->budget *= 2;
    widen_bins(bounds);
    bounds_thin(bounds);
}
