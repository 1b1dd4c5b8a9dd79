/* The relaxation method for linear inequalities: the knots that a broken bound depends on are moved straight towards
 * where it holds, and almost as far again. That ends if there is a solution, but cannot tell that there is none. */
#include "analysis/read/clock_nudge.h"

#include "analysis/read/clock_doubt.h"
#include "base/alloc.h"

#include <string.h>

enum { MOST_SWEEPS = 20000, MOST_CHECKS = 4 << 20, WANTED_NS = 4 };

static const double overshoot = 1.9;

/* The two knots around a moment, and the later one's share in it. */
typedef struct {
    double *knots, part;
} handle_t;

static handle_t handle_at(host_clock_t *clock, int64_t own)
{
    const int64_t length = INT64_C(1) << clock->piece_bits, within = own < 0 ? 0 : own;
    return (handle_t){&clock->knots[within >> clock->piece_bits], (double)(within & (length - 1)) / (double)length};
}

static double leverage(handle_t handle)
{
    return handle.part * handle.part + (1 - handle.part) * (1 - handle.part);
}

static void pull(handle_t handle, double force)
{
    handle.knots[0] += force * (1 - handle.part);
    handle.knots[1] += force * handle.part;
}

/* This and the next return whether anything was wrong. */
static bool mend_link(host_clock_t *clocks, const link_t *link)
{
    bool was_broken = false;
    for (size_t i = 0; i < link->bounds.count; i++) {
        const bound_t bound = link->bounds.items[i];
        const double ns = transit_time(clocks, link, bound);
        if (ns >= WANTED_NS / 2.0)
            continue;
        const handle_t from = handle_at(&clocks[link->from], bound.sent);
        const handle_t to = handle_at(&clocks[link->to], bound.received);
        const double force =
            overshoot * (WANTED_NS - ns) / ((link->from ? leverage(from) : 0) + (link->to ? leverage(to) : 0));
        pull(from, link->from ? -force : 0);
        pull(to, link->to ? force : 0);
        was_broken = true;
    }
    return was_broken;
}

static bool mend_slopes(host_clock_t *clock)
{
    const double most = ldexp(CLOCK_STEEPEST, (int)clock->piece_bits);
    bool was_broken = false;
    for (double *knots = clock->knots; knots < clock->knots + clock->pieces; knots++) {
        const double rise = knots[1] - knots[0];
        if (fabs(rise) <= 1.01 * most)
            continue;
        const double force = overshoot * (rise - copysign(most, rise)) / 2;
        knots[0] += force;
        knots[1] -= force;
        was_broken = true;
    }
    return was_broken;
}

bool clocks_nudge(host_clock_t *clocks, size_t count, const bounds_t *bounds)
{
    host_clock_t *const tried = memcpy(xcalloc(count, sizeof *clocks), clocks, count * sizeof *clocks);
    const size_t checks = bounds->kept + count * clocks->pieces;
    bool is_broken = true;
    for (size_t sweep = 0; is_broken && sweep < MOST_SWEEPS && sweep * checks < MOST_CHECKS; sweep++) {
        is_broken = false;
        for (size_t i = 0; i < bounds->links.count; i++)
            is_broken |= mend_link(tried, bounds->links.items[i]);
        for (size_t host = 1; host < count; host++)
            is_broken |= mend_slopes(&tried[host]);
    }
    if (!is_broken)
        memcpy(clocks, tried, count * sizeof *clocks);
    free(tried);
    return !is_broken;
}
