#include "daemon/snapshot/trim.h"

#include "base/minmax.h"

#define LATE_NS (100 * TT_NS_PER_MS) /* we hear of a trigger up to a poll after it */
#define LINGER_NS (2 * TT_NS_PER_S)  /* when the window is a size */
#define MOST_LINGERING 64

bool trim_would_reach(const run_t *run, uint64_t ns)
{
    const chunk_t *const oldest = run->watch.window.first;
    return oldest && oldest->next && run->source.identity.start.ns + oldest->next->last_ts >= ns;
}

bool trim_is_recent(const run_t *run, uint64_t ns)
{
    const uint64_t keep_ns = run->runs->options->keep.ns;
    return run->source.identity.start.ns + run->end_ts + (keep_ns ? keep_ns : LINGER_NS) > ns;
}

static uint64_t bytes_since(const window_t *window, uint64_t ts)
{
    uint64_t bytes = window->bytes;
    for (const chunk_t *chunk = window->first; chunk && chunk->last_ts < ts; chunk = chunk->next)
        bytes -= WINDOW_CHUNK_BYTES;
    return bytes;
}

/* While a trigger waits for its snapshot, the setting counts back from there. */
static void trim_to_setting(run_t *run)
{
    const tt_keep_t keep = run->runs->options->keep;
    window_t *const window = &run->watch.window;
    const uint64_t ts = min_u64(run->watch.horizon_ts, elapsed(run->source.identity.start.ns, run->needed_ns));
    if (keep.ns)
        window_trim(window, elapsed(keep.ns + LATE_NS, ts), UINT64_MAX);
    else
        window_trim(window, 0, keep.bytes + (run->needed_ns == UINT64_MAX ? 0 : bytes_since(window, ts)));
}

/* The largest window of a user who is at a limit, or NULL. A trigger that waits for its snapshot is not given up. */
static window_t *next_to_shrink(const runs_t *runs)
{
    window_t *largest = NULL;
    for (run_t *run = runs->first; run; run = run->next) {
        window_t *const window = &run->watch.window;
        if (window->first != window->last && (!largest || window->bytes > largest->bytes) &&
            quota_is_spent(window->quota) && !trim_would_reach(run, run->needed_ns))
            largest = window;
    }
    return largest;
}

uint64_t trim_windows(runs_t *runs, uint64_t now_ns)
{
    const options_t *const options = runs->options;
    uint64_t places = options->is_private && !runs->is_stopping ? min_u64(MOST_LINGERING, options->runs.in_all / 8) : 0;
    for (run_t *run = runs->first; run; run = run->next) {
        if (!watch_keeps(&run->watch))
            continue;
        if (run->phase < PHASE_CLOSING)
            trim_to_setting(run);
        const bool is_wanted = run->phase == PHASE_DONE && places && trim_is_recent(run, now_ns - LATE_NS);
        places -= is_wanted;
        run->lingers = run->phase < PHASE_DONE || is_wanted || run->needed_ns != UINT64_MAX;
    }
    uint64_t dropped = 0;
    for (window_t *window; (window = next_to_shrink(runs)) && window_drop(window);)
        dropped += WINDOW_CHUNK_BYTES;
    return dropped;
}
