/* A clock can be put back by the shortest chain of transit times that leads to it from host 0, and forward by the
 * shortest that leads back, before something arrives too early. */
#include "analysis/read/clock_doubt.h"

#include "base/alloc.h"

#include <stdbool.h>

static int64_t stretch_of(const bounds_t *bounds, bound_t bound)
{
    return bound.sent < 0 ? 0 : bound.sent / (bounds->end / STRETCHES + 1);
}

fastest_t link_fastest(const host_clock_t *clocks, const bounds_t *bounds, const link_t *link)
{
    fastest_t fastest;
    for (size_t i = 0; i <= STRETCHES; i++)
        fastest.ns[i] = INFINITY;
    for (size_t i = 0; link && i < link->bounds.count; i++) {
        const bound_t bound = link->bounds.items[i];
        const double ns = transit_time(clocks, link, bound);
        const int64_t stretch = stretch_of(bounds, bound);
        fastest.ns[stretch] = fmin(fastest.ns[stretch], ns);
        fastest.ns[STRETCHES] = fmin(fastest.ns[STRETCHES], ns);
    }
    return fastest;
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Each piece of a correction can be wrong by itself, so a stretch gets the median of its pieces' fastest. */
static fastest_t link_usual(const host_clock_t *clocks, const bounds_t *bounds, const link_t *link)
{
    fastest_t usual = link_fastest(clocks, bounds, link);
    const bound_t *const items = link->bounds.items;
    double pieces[CLOCK_MOST_PIECES + 1];
    for (size_t i = 0, count = 0; i < link->bounds.count; i++) {
        const double ns = transit_time(clocks, link, items[i]);
        if (!count ||
            (items[i].sent > 0 && items[i].sent >> clocks->piece_bits != items[i - 1].sent >> clocks->piece_bits))
            pieces[count++] = ns;
        pieces[count - 1] = fmin(pieces[count - 1], ns);
        if (i + 1 < link->bounds.count && stretch_of(bounds, items[i + 1]) == stretch_of(bounds, items[i]))
            continue;
        qsort(pieces, count, sizeof *pieces, by_size);
        usual.ns[stretch_of(bounds, items[i])] = pieces[count / 2];
        count = 0;
    }
    return usual;
}

/* By host; to be freed. */
static fastest_t *shortest_chains(const fastest_t *by_link, size_t count, const bounds_t *bounds, bool outward)
{
    fastest_t *const chains = xcalloc(count, sizeof *chains);
    for (size_t host = 1; host < count; host++)
        chains[host] = link_fastest(NULL, bounds, NULL);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < bounds->links.count; i++) {
            const link_t *const link = bounds->links.items[i];
            const fastest_t *const near = &chains[outward ? link->from : link->to];
            fastest_t *const far = &chains[outward ? link->to : link->from];
            for (size_t stretch = 0; stretch <= STRETCHES; stretch++) {
                const double ns = near->ns[stretch] + fmax(0, by_link[i].ns[stretch]);
                has_changed |= ns < far->ns[stretch];
                far->ns[stretch] = fmin(far->ns[stretch], ns);
            }
        }
    }
    return chains;
}

static doubt_t doubt_of(const fastest_t *out, const fastest_t *back)
{
    doubt_t doubt = {TIE_BOTH_WAYS, fmax(out->ns[STRETCHES], back->ns[STRETCHES])};
    if (isinf(doubt.ns))
        return (doubt_t){.tie = isinf(out->ns[STRETCHES]) && isinf(back->ns[STRETCHES]) ? TIE_NONE : TIE_ONE_WAY};
    size_t one_way = 0;
    for (size_t i = 0; i < STRETCHES; i++) {
        one_way += !isinf(out->ns[i]) != !isinf(back->ns[i]);
        if (!isinf(out->ns[i]) && !isinf(back->ns[i]))
            doubt.ns = fmax(doubt.ns, fmax(out->ns[i], back->ns[i]));
    }
    doubt.tie = one_way > STRETCHES / 2 ? TIE_MOSTLY_ONE_WAY : TIE_BOTH_WAYS;
    return doubt;
}

doubt_t *clocks_doubt(const host_clock_t *clocks, size_t count, const bounds_t *bounds)
{
    fastest_t *const by_link = xcalloc(bounds->links.count + 1, sizeof *by_link);
    for (size_t i = 0; i < bounds->links.count; i++)
        by_link[i] = link_usual(clocks, bounds, bounds->links.items[i]);
    fastest_t *const out = shortest_chains(by_link, count, bounds, true);
    fastest_t *const back = shortest_chains(by_link, count, bounds, false);
    doubt_t *const doubts = xcalloc(count, sizeof *doubts);
    for (size_t host = 0; host < count; host++)
        doubts[host] = doubt_of(&out[host], &back[host]);
    for (size_t i = 0; i < bounds->links.count; i++) {
        doubt_t *const from = &doubts[bounds->links.items[i]->from], *const to = &doubts[bounds->links.items[i]->to];
        from->tie = from->tie == TIE_NONE ? TIE_ONE_WAY : from->tie;
        to->tie = to->tie == TIE_NONE ? TIE_ONE_WAY : to->tie;
    }
    free(back);
    free(out);
    free(by_link);
    return doubts;
}
