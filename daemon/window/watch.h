/* Follows one run's events as they are drained: it measures the spans, and under --keep-last keeps the window and
 * tells of each trigger that fires. */
#ifndef TT_DAEMON_WATCH_H
#define TT_DAEMON_WATCH_H

#include "daemon/source/drain.h"
#include "daemon/window/latency.h"
#include "daemon/window/spans.h"
#include "daemon/window/state.h"

/* Triggers that several runs share. */
typedef struct {
    tt_triggers_t triggers;
    bool is_seen[TT_MAX_TRIGGERS]; /* an event of its kind has had its name */
    uint32_t holders;
} rules_t;

/* Both give a new hold on them. */
rules_t *rules_new(const tt_triggers_t *triggers);
rules_t *rules_share(rules_t *rules);
void rules_release(rules_t *rules);

#define TICKET_SKIPPED UINT64_MAX

typedef struct {
    tt_trigger_kind_t kind;
    const char *rule, *name; /* may be NULL */
    uint64_t ts, vp, value;
    uint32_t tid;
    uint64_t begin_ts; /* a span's */
    bool is_open;
    uint32_t repeats; /* others like it, of which no more is known */
    uint64_t ticket;  /* of a span that has ended: what it was answered while it was open, or 0 */
} firing_t;

typedef struct watch watch_t;

/* What the watches of all runs share. */
typedef struct {
    tt_keep_t keep;
    quotas_t quotas;
    latencies_t latencies;
    rules_t *rules;                                                        /* for new runs */
    uint64_t (*fire)(void *owner, watch_t *watch, const firing_t *firing); /* returns a ticket, never 0 */
    void *owner;
} watches_t;

struct watch {
    watches_t *all;
    drain_t *drain; /* NULL until it is started */
    rules_t *rules;
    map_t names; /* what each means to us */
    spans_t spans;
    window_t window;
    state_t state;
    uint64_t generation; /* the gate's */
    uint64_t horizon_ts; /* it has seen every event up to here */
    uint64_t overdue_ts; /* no open span passes its limit before this */
    uint64_t rested_ts;  /* the open spans are not searched again before this */
    uint64_t wanted_ts;  /* someone waits for the horizon to get here */
    bool ends_in_loss;   /* its latest event is a `lost` line */
    struct {
        uint64_t ts, until_ts;
    } outage; /* the latest such line: it has the time of the event before it, but the loss went on until we looked */
};

void watches_init(watches_t *watches, const options_t *options);

void watch_init(watch_t *watch, watches_t *watches);
void watch_start(watch_t *watch, drain_t *drain, uid_t uid, uint32_t counters);
void watch_free(watch_t *watch);

static inline bool watch_keeps(const watch_t *watch)
{
    return watch->drain && tt_keeps(watch->all->keep);
}

/* It takes a hold of its own. */
void watch_set_rules(watch_t *watch, rules_t *rules);

/* The set of types that it looks at. */
uint64_t watch_types(const watch_t *watch);

void watch_events(watch_t *watch, const event_t *events, size_t count);

/* Whether it needs a pass of draining, even with no event waiting. */
bool watch_is_due(const watch_t *watch, uint64_t now_ns);

/* After each turn of draining. If that `is_complete`, it looks for spans that have been open too long, counting
 * no further than `alive_ts`. */
void watch_settle(watch_t *watch, bool is_complete, uint64_t alive_ts);

/* The program was killed, or crashed. */
void watch_death(watch_t *watch, uint64_t ts);

/* Whether something that was open may be missing from the start of an excerpt. */
static inline bool watch_has_forgotten(const watch_t *watch)
{
    return watch->spans.has_forgotten || watch->state.has_forgotten;
}

/* As window_excerpt(), with all that was open at its start. */
excerpt_t watch_excerpt(const watch_t *watch, uint64_t from_ts, uint64_t needed_ts, uint64_t to_ts,
                        uint64_t most_events);

#endif
