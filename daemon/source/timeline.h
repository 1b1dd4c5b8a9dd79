/* Ticks to nanoseconds since the run began. Each pass of draining draws a line from the last instant converted to a
 * fresh reading of both clocks, so there is no frequency to calibrate, no drift, and no step backwards. */
#ifndef TT_DAEMON_TIMELINE_H
#define TT_DAEMON_TIMELINE_H

#include "shm/clock.h"

#define SLOPE_BITS 48

typedef struct {
    tt_sync_t anchor;
    uint64_t slope;      /* ns a tick, from the anchor to now */
    uint64_t long_slope; /* the same over the whole run, for a late event from before the anchor */
} timeline_t;

static inline uint64_t slope_between(tt_sync_t from, tt_sync_t to)
{
    if (to.ticks <= from.ticks || to.ns <= from.ns)
        return 0;
    return (uint64_t)(((unsigned __int128)(to.ns - from.ns) << SLOPE_BITS) / (to.ticks - from.ticks));
}

/* `now.ns` counts from the run's start too. */
static inline timeline_t timeline_draw(uint64_t start_ticks, tt_sync_t anchor, tt_sync_t now)
{
    return (timeline_t){anchor, slope_between(anchor, now), slope_between((tt_sync_t){start_ticks, 0}, now)};
}

static inline uint64_t slope_apply(uint64_t slope, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * slope >> SLOPE_BITS);
}

static inline uint64_t timeline_ts(const timeline_t *line, uint64_t ticks)
{
    if (__builtin_expect(ticks >= line->anchor.ticks, 1))
        return line->anchor.ns + slope_apply(line->slope, ticks - line->anchor.ticks);
    const uint64_t before = slope_apply(line->long_slope, line->anchor.ticks - ticks);
    return before < line->anchor.ns ? line->anchor.ns - before : 0;
}

#endif
