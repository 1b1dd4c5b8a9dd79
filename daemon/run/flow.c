#include "daemon/run/flow.h"

#include "base/minmax.h"
#include "daemon/run/runs.h"

#include <unistd.h>

#define WINDOW_INTERVAL_NS (25 * TT_NS_PER_MS) /* no file waits for these events */

/* Events in one turn, before other runs and the readers' sockets get theirs. */
#define WATCHED_QUOTA 1024
#define UNWATCHED_QUOTA 8192

#define MANY_EVENTS 1000

void flow_notice_revision(run_t *run)
{
    const uint32_t revision = atomic_load(&run->source.header->revision);
    if (revision == run->revision)
        return;
    run->revision = revision;
    run->documents_are_stale = true;
    feed_revise(&run->feed);
}

uint64_t flow_last_known_ts(const run_t *run)
{
    const uint64_t exit_ticks = atomic_load(&run->source.header->exit_ticks);
    const bool knows_exit = run->state == RUN_EXITED && exit_ticks <= run->drain.now.ticks;
    return max_u64(knows_exit ? timeline_ts(&run->drain.timeline, exit_ticks) : 0, run->at->last_ts);
}

flow_t flow_turn(run_t *run, uint64_t now_ns, uint64_t backlog)
{
    const bool watched = run->feed.subscriptions != NULL;
    const uint64_t allowance = run->at->filed.formats ? run->runs->allowance : UINT32_MAX;
    const uint64_t *const captured = &run->runs->store.captured_bytes, until = *captured + allowance;
    if (!allowance)
        return FLOW_AWAITS_DISK;
    flow_t outcome = FLOW_HAS_MORE;
    if (run->phase == PHASE_FLOWING && run->peer.uid == geteuid()) /* other users pay for their own memory */
        warm_ahead(&run->source, run->warmth);
    steal_refresh(&run->runs->steal, now_ns);
    drain_begin(&run->drain, run->until_ticks, run->phase == PHASE_DRAINING);
    flow_notice_revision(run); /* after the heads, so that a module is told before any site in it */
    size_t quota = watched ? WATCHED_QUOTA : UNWATCHED_QUOTA;
    bool has_help = helpers_are_due(&run->runs->helpers, run, backlog, now_ns);
    size_t taken = 0;
    while (outcome == FLOW_HAS_MORE && taken < quota && *captured < until) {
        event_t events[EVENT_CHUNK];
        const char *lines[EVENT_CHUNK + 1];
        const size_t room = sink_room(&run->sink, now_ns, backlog > MANY_EVENTS);
        if (has_help && sink_awaits_loop(&run->sink, now_ns)) { /* a round would leave the disk idle */
            has_help = false;
            quota = WATCHED_QUOTA;
        }
        const size_t helped = has_help && room ? helpers_drain(&run->runs->helpers, run, elapsed(*captured, until)) : 0;
        has_help &= helped != SIZE_MAX;
        if (has_help && helped) {
            taken += helped;
            continue;
        }
        const size_t most = min_u64(FEED_CHUNK_BYTES, elapsed(*captured, until) + EVENT_MOST_BYTES);
        const size_t count = room ? drain_take(&run->drain, events, min_u64(room, most)) : 0;
        const bool has_lines = sink_write(&run->sink, events, count, watched ? lines : NULL);
        if (watched && count)
            feed_publish(&run->feed, events, count, has_lines ? lines : NULL);
        watch_events(&run->watch, events, count);
        taken += count;
        outcome = !room ? FLOW_AWAITS_DISK : drain_is_complete(&run->drain) ? FLOW_CAUGHT_UP : FLOW_HAS_MORE;
    }
    drain_end(&run->drain);
    run->unshared_events += taken;
    run->awaited_disk_ns = outcome == FLOW_AWAITS_DISK ? now_ns : run->awaited_disk_ns;
    const bool has_gone = run->phase == PHASE_DRAINING || run->life.gone_since_ns;
    watch_settle(&run->watch, outcome == FLOW_CAUGHT_UP && !run->drain.fault,
                 has_gone ? flow_last_known_ts(run) : UINT64_MAX);
    return outcome;
}

uint64_t flow_next_poll(run_t *run, uint64_t now_ns, bool had_events)
{
    const uint64_t unwatched = watch_keeps(&run->watch) ? WINDOW_INTERVAL_NS : UNWATCHED_INTERVAL_NS;
    const uint64_t shortest = run->feed.subscriptions ? WATCHED_INTERVAL_NS : unwatched;
    run->interval_ns = had_events ? shortest : run->interval_ns + run->interval_ns / 2;
    run->interval_ns = min_u64(run->interval_ns, IDLE_INTERVAL_NS);
    /* On a common beat, so that many runs share one wake-up. */
    const uint64_t beat = run->interval_ns == IDLE_INTERVAL_NS ? IDLE_INTERVAL_NS : shortest;
    return (now_ns + run->interval_ns) / beat * beat;
}
