/* With the other clocks fixed, what a host received is a floor under its correction, and what it sent is a ceiling. The
 * correction goes midway, which is right if the fastest messages take equally long both ways.
 *
 * Hosts are placed one by one, the best tied first, each against those before it. While a bound is still broken, each
 * is fitted again against all. If straight lines do not serve, that is repeated with ever shorter pieces.
 */
#include "analysis/read/clock_fit.h"

#include "analysis/read/clock_doubt.h"
#include "analysis/read/clock_nudge.h"
#include "analysis/read/corridor.h"
#include "base/alloc.h"

#include <string.h>

enum { MOST_SWEEPS = 30, IDLE_SWEEPS = 3 };

/* A piece that is many times wider than the host's narrowest has ranks that came late, and a middle that means nothing.
 */
static const double narrowest_width = 1000, trusted_widths = 4;

typedef struct {
    VECTOR(const link_t *) links;
    bool is_placed;
    double looseness; /* of its best tie to a placed host */
} host_t;

typedef struct {
    host_clock_t *clocks;
    size_t count;
    const bounds_t *bounds;
    doubt_t *doubts;
    host_t *hosts;
    VECTOR(uint32_t) order; /* without host 0 */
    corridor_t corridors[CLOCK_MOST_PIECES];
} fitter_t;

typedef struct {
    double ns;
    uint32_t host;
} transit_t;

static uint32_t other_end(const link_t *link, uint32_t host)
{
    return link->from == host ? link->to : link->from;
}

static transit_t fastest_transit(const fitter_t *fitter)
{
    transit_t fastest = {INFINITY, 0};
    for (size_t i = 0; i < fitter->bounds->links.count; i++) {
        const link_t *const link = fitter->bounds->links.items[i];
        const double ns = link_fastest(fitter->clocks, fitter->bounds, link).ns[STRETCHES];
        if (ns < fastest.ns)
            fastest = (transit_t){ns, link->to ? link->to : link->from};
    }
    return fastest;
}

/* The sum of the stretches' round trips, in which the offset cancels. */
static double looseness_of(const fitter_t *fitter, const link_t *link)
{
    const bounds_t *const bounds = fitter->bounds;
    const fastest_t out = link_fastest(fitter->clocks, bounds, link);
    const fastest_t back = link_fastest(fitter->clocks, bounds, map_find(&bounds->by_hosts, link->to, link->from));
    double sum = 0;
    for (size_t i = 0; i < STRETCHES; i++) {
        const int open_ways = !!isinf(out.ns[i]) + !!isinf(back.ns[i]);
        sum += open_ways ? open_ways * (double)bounds->end : fmax(0, out.ns[i] + back.ns[i]);
    }
    return sum;
}

static void choose_order(fitter_t *fitter)
{
    for (uint32_t next = 0; next < fitter->count;) {
        host_t *const host = &fitter->hosts[next];
        host->is_placed = true;
        if (next)
            VECTOR_PUSH(&fitter->order, next);
        for (size_t i = 0; i < host->links.count; i++) {
            host_t *const other = &fitter->hosts[other_end(host->links.items[i], next)];
            if (!other->is_placed)
                other->looseness = fmin(other->looseness, looseness_of(fitter, host->links.items[i]));
        }
        next = (uint32_t)fitter->count;
        for (uint32_t i = 0; i < fitter->count; i++)
            if (!fitter->hosts[i].is_placed &&
                (next == fitter->count || fitter->hosts[i].looseness < fitter->hosts[next].looseness))
                next = i;
    }
}

/* Their heights are relative to the host's present correction. */
static void build_corridors(fitter_t *fitter, uint32_t index)
{
    const host_clock_t *const clock = &fitter->clocks[index];
    const host_t *const host = &fitter->hosts[index];
    const int64_t length = INT64_C(1) << clock->piece_bits;
    for (uint32_t piece = 0; piece < clock->pieces; piece++) {
        corridor_t *const corridor = &fitter->corridors[piece];
        corridor->floor.count = corridor->ceiling.count = 0;
        corridor->length = fmin((double)length, (double)(fitter->bounds->end - piece * length));
    }
    for (size_t i = 0; i < host->links.count; i++) {
        const link_t *const link = host->links.items[i];
        for (size_t j = 0; fitter->hosts[other_end(link, index)].is_placed && j < link->bounds.count; j++) {
            const bound_t bound = link->bounds.items[j];
            const int64_t own = link->to == index ? bound.received : bound.sent, within = own < 0 ? 0 : own;
            corridor_t *const corridor = &fitter->corridors[within / length];
            const double x = (double)(within % length), ns = transit_time(fitter->clocks, link, bound);
            if (link->to == index)
                VECTOR_PUSH(&corridor->floor, (point_t){x, -ns});
            else
                VECTOR_PUSH(&corridor->ceiling, (point_t){x, ns});
        }
    }
}

/* A host that is tied one way only has no middle, and moves no more than it must. */
static void draw_lines(const fitter_t *fitter, uint32_t index, line_t *lines)
{
    const uint32_t pieces = fitter->clocks[index].pieces;
    double margin = fitter->doubts[index].tie >= TIE_MOSTLY_ONE_WAY ? INFINITY : CORRIDOR_LEAST_MARGIN;
    if (pieces > 1 && isinf(margin)) {
        for (uint32_t piece = 0; piece < pieces; piece++) {
            const double width = corridor_line(&fitter->corridors[piece], INFINITY, CLOCK_STEEPEST).width;
            margin = fmin(margin, trusted_widths / 2 * fmax(width, narrowest_width));
        }
        margin = isinf(margin) ? CORRIDOR_LEAST_MARGIN : margin;
    }
    for (uint32_t piece = 0; piece < pieces; piece++)
        lines[piece] = corridor_line(&fitter->corridors[piece], margin, CLOCK_STEEPEST);
}

/* A host that is always late never waits for a message, so one side of its corridor is far from the truth, and so is
 * the middle. The moments at which it left collectives are nearer. */
static void follow_partings(const fitter_t *fitter, uint32_t index, uint32_t piece, line_t *line)
{
    if (index >= fitter->bounds->partings.count)
        return;
    const host_clock_t *const clock = &fitter->clocks[index];
    const partings_t *const partings = &fitter->bounds->partings.items[index];
    points_t trail = {0};
    double took_ns = INFINITY;
    for (size_t i = 0; i < partings->kept.count; i++) {
        const parting_t parting = partings->kept.items[i];
        if (parting.own >> clock->piece_bits != piece)
            continue;
        const double x = (double)(parting.own - ((int64_t)piece << clock->piece_bits));
        const double y = (double)(clock_place(fitter->clocks, parting.reference) - clock_place(clock, parting.own));
        VECTOR_PUSH(&trail, (point_t){x, y});
        took_ns = fmin(took_ns, (double)parting.took_ns);
    }
    if (trail.count && isfinite(line->width) && line->width > trusted_widths * took_ns)
        *line = corridor_follow(&fitter->corridors[piece], *line, &trail, narrowest_width, CLOCK_STEEPEST);
    VECTOR_FREE(&trail);
}

/* Where two lines meet, the one with less room counts for more. */
static double weight_of(line_t line)
{
    const double room = isinf(line.width) && line.start != 0 ? 0 : fmax(line.width, 0);
    return 1 / ((room + narrowest_width) * (room + narrowest_width));
}

static void fit_host(fitter_t *fitter, uint32_t index)
{
    host_clock_t *const clock = &fitter->clocks[index];
    const double length = ldexp(1, (int)clock->piece_bits);
    line_t lines[CLOCK_MOST_PIECES] = {0};
    build_corridors(fitter, index);
    draw_lines(fitter, index, lines);
    for (uint32_t piece = 0; piece < clock->pieces; piece++)
        follow_partings(fitter, index, piece, &lines[piece]);
    for (uint32_t knot = 0; knot <= clock->pieces; knot++) {
        double sum = 0, weights = 0;
        for (uint32_t piece = knot ? knot - 1 : 0; piece <= knot && piece < clock->pieces; piece++) {
            sum += weight_of(lines[piece]) * (lines[piece].start + (piece < knot ? lines[piece].slope * length : 0));
            weights += weight_of(lines[piece]);
        }
        clock->knots[knot] += weights > 0 ? sum / weights : 0;
    }
    /* Doubles are exact only for small corrections. */
    const double whole =
        round(fmin(fmax(clock->knots[0], -0x1p62 - (double)clock->placed_ns), 0x1p62 - (double)clock->placed_ns));
    clock->placed_ns += (int64_t)whole;
    for (uint32_t knot = 0; knot <= clock->pieces; knot++) {
        const double before = knot ? clock->knots[knot - 1] : 0;
        clock->knots[knot] =
            fmin(fmax(clock->knots[knot] - whole, before - CLOCK_STEEPEST * length), before + CLOCK_STEEPEST * length);
    }
    fitter->hosts[index].is_placed = true;
}

static transit_t fit_hosts(fitter_t *fitter)
{
    for (size_t i = 0; i < fitter->order.count; i++)
        fitter->hosts[fitter->order.items[i]].is_placed = false;
    transit_t fastest = {0};
    double best = -INFINITY;
    for (int sweep = 0, idle = 0; sweep < MOST_SWEEPS && idle < IDLE_SWEEPS && fastest.ns <= 0; sweep++) {
        for (size_t i = 0; i < fitter->order.count; i++)
            fit_host(fitter, fitter->order.items[i]);
        fastest = fastest_transit(fitter);
        idle = fastest.ns > 0.9 * best ? 0 : idle + 1;
        best = idle ? best : fastest.ns;
    }
    return fastest.ns <= 0 && clocks_nudge(fitter->clocks, fitter->count, fitter->bounds) ? fastest_transit(fitter)
                                                                                          : fastest;
}

static void halve_pieces(host_clock_t *clock, int64_t end)
{
    const host_clock_t coarse = *clock;
    clock->piece_bits--;
    clock->pieces = (uint32_t)((end - 1) >> clock->piece_bits) + 1;
    for (uint32_t knot = 0; knot <= clock->pieces; knot++)
        clock->knots[knot] = clock_bend(&coarse, (int64_t)knot << clock->piece_bits);
}

/* Where the bounds contradict each other, the simpler correction stands unless the other is far better. */
static fit_t search(fitter_t *fitter, host_clock_t *chosen)
{
    transit_t best = fastest_transit(fitter);
    bool is_moved = false;
    while (best.ns <= 0) {
        const transit_t fastest = fit_hosts(fitter);
        if (fastest.ns > best.ns / 3) {
            memcpy(chosen, fitter->clocks, fitter->count * sizeof *chosen);
            best = fastest;
            is_moved = true;
        }
        if (fitter->clocks[0].piece_bits <= fitter->bounds->bin_bits)
            break;
        for (size_t i = 0; i < fitter->count; i++)
            halve_pieces(&fitter->clocks[i], fitter->bounds->end);
    }
    return (fit_t){is_moved, (uint64_t)fmin(fmax(0, -best.ns), 0x1p63), best.host};
}

fit_t clocks_fit(host_clock_t *clocks, size_t count, const bounds_t *bounds)
{
    fitter_t fitter = {xcalloc(count, sizeof *clocks), count, bounds, .hosts = xcalloc(count, sizeof(host_t))};
    const uint32_t bits = 64 - (uint32_t)__builtin_clzll((uint64_t)bounds->end);
    for (size_t i = 0; i < count; i++) {
        fitter.clocks[i] = clocks[i] = (host_clock_t){clocks[i].base_ns, clocks[i].base_ns, 1, .piece_bits = bits};
        fitter.hosts[i].looseness = INFINITY;
    }
    for (size_t i = 0; i < bounds->links.count; i++) {
        const link_t *const link = bounds->links.items[i];
        VECTOR_PUSH(&fitter.hosts[link->from].links, link);
        VECTOR_PUSH(&fitter.hosts[link->to].links, link);
    }
    fitter.doubts = clocks_doubt(clocks, count, bounds);
    choose_order(&fitter);
    const fit_t fit = search(&fitter, clocks);
    for (size_t i = 0; i < CLOCK_MOST_PIECES; i++) {
        VECTOR_FREE(&fitter.corridors[i].floor);
        VECTOR_FREE(&fitter.corridors[i].ceiling);
    }
    for (size_t i = 0; i < count; i++)
        VECTOR_FREE(&fitter.hosts[i].links);
    VECTOR_FREE(&fitter.order);
    free(fitter.doubts);
    free(fitter.hosts);
    free(fitter.clocks);
    return fit;
}
