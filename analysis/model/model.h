/* Pairs events into units, spans and each thread's phases, in one pass and in memory that follows the live VPs.
 *
 * Feed it every event. What it hands to a callback is valid during that call only.
 */
#ifndef TT_ANALYSIS_MODEL_MODEL_H
#define TT_ANALYSIS_MODEL_MODEL_H

#include "analysis/model/chain.h"
#include "analysis/read/relay.h"
#include "analysis/read/window.h"

/* As a duration. */
#define NOT_MEASURED UINT64_MAX

typedef enum {
    PHASE_WORK,
    PHASE_OFF_CPU, /* within a unit, but the thread's CPU time stood still */
    PHASE_HANDLER,
    PHASE_GUARD,
    PHASE_ASSIGNER,
    PHASE_LOOP,
    PHASE_IDLE,
    PHASE_STALL,
    PHASE_UNKNOWN,
    PHASE_BETWEEN, /* between two units, with no event to say on what; reports count it as unknown */
    PHASE_COUNT
} phase_t;

/* When and where an event was recorded. */
typedef struct {
    uint64_t ts;
    uint32_t core;
    uint32_t has; /* as in event_t, with POINT_RECORDED; 0 when there was no such event */
    uint64_t counters[INPUT_MAX_COUNTERS];
} point_t;

#define POINT_RECORDED (1u << 31)

/* A unit's life, in order. */
typedef enum {
    POINT_PREVIOUS_HANDLER_END, /* of the request that came before it */
    POINT_ASSIGNER_START,
    POINT_ASSIGNER_END,
    POINT_WORK_START,
    POINT_WORK_END,
    POINT_REQUEST_READ, /* app_responder_invocation_start */
    POINT_HANDLER_START,
    POINT_HANDLER_END,
    POINT_COUNT
} point_name_t;

/* What the counters advanced by. */
typedef struct {
    uint32_t measured; /* bit i: value[i] is one */
    uint64_t value[INPUT_MAX_COUNTERS];
} deltas_t;

typedef struct {
    const run_t *run;
    uint64_t vp, number;    /* the number is TT_NO_UNIT if the events have none */
    uint32_t tid, depth;    /* the depth counts the units that it is nested in */
    uint32_t site, request; /* of its work_end */
    uint32_t previous_site; /* where the VP's unit before it ended, which is where it was blocked */
    bool unfinished;        /* still running when the input ended: POINT_WORK_END has only a `ts` */
    bool clipped;           /* it straddles an edge of the window, and its times are of the part within */
    uint64_t work_ns;       /* without nested units, stalls and time off the CPU */
    uint64_t off_cpu_ns;    /* this and all below can be NOT_MEASURED */
    uint64_t blocked_at, unblocked_at;
    uint64_t blocked_ns, ready_ns, assigner_ns; /* before the work; the assigner's time is part of ready_ns */
    uint64_t between_ns;                        /* since the thread's last unit, less idle time and stalls */
    uint64_t guard_ns, handler_ns;              /* after the work, for its request */
    deltas_t counters;                          /* without nested units */
    point_t points[POINT_COUNT];
} unit_t;

/* A thread. */
typedef struct {
    const run_t *run;
    uint32_t index; /* from 0, across all runs */
    uint32_t tid;
    uint32_t core;  /* the latest */
    bool moved;     /* it has been on more than one */
    bool schedules; /* it has recorded more than spans, marks and values */
} lane_t;

typedef struct span {
    const run_t *run;
    uint64_t vp;         /* 0 outside any */
    uint32_t tid;        /* at its begin */
    uint32_t name, site; /* the site is its begin's */
    uint64_t arg, end_arg;
    uint64_t start, end;
    uint32_t core, end_core; /* NO_CORE if not recorded */
    bool clipped;
    bool crosses;              /* a span that began within it is still open */
    uint64_t children_ns;      /* in the spans directly within it */
    uint64_t blocked_ns;       /* NOT_MEASURED unless it is in a VP whose scheduler records waits */
    deltas_t counters;         /* while its VP ran, or else its thread */
    const lane_t *lane;        /* on which it ended */
    const struct span *parent; /* the open span around it, whose `end` is not yet known; or NULL */
} span_t;

#define NO_CORE UINT32_MAX

typedef struct {
    window_t window;  /* times are cut to it, and what lies outside is not reported; WINDOW_ALL for everything */
    bool follow_path; /* for model_path() */
    bool place_path;  /* its links also say when and on which lane */
    void *context;    /* for the callbacks, each of which may be NULL */

    /* Called once the unit's request has been handled, or it is clear that no handler will be recorded. */
    void (*on_unit)(void *context, const unit_t *unit);
    void (*on_span)(void *context, const span_t *span);

    /* A VP's wait at `site` is over, be it through its next unit, its exit or the end of the input. */
    void (*on_blocked)(void *context, uint32_t site, uint64_t ns);

    /* A lane's phases follow each other from its run's start to its end; under the pthread adapter, from the thread's
     * start to its end. `site` is 0 except on the last stretch of a unit's work. */
    void (*on_phase)(void *context, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site);
} model_options_t;

/* All within the window. */
typedef struct {
    uint64_t start, end; /* of the events */
    uint64_t seen;       /* bit N: the input has type N, in or out of the window */
    uint64_t events, lost, steals;
    uint64_t before_joining; /* of `lost`: they came before this reader of the live stream did */
    uint64_t host_steal_ns;
    uint64_t idle_ready_ns;   /* threads idle while as many VPs were ready, summed over threads */
    uint64_t unpaired_units;  /* a work_start or a work_end whose other half is missing */
    uint64_t unpaired_spans;  /* the same for begin and end */
    uint64_t broken_spans;    /* left out, since events were lost within them and the pairing may be false */
    uint64_t unknown_wakers;  /* dependencies on a VP of which nothing is known, or no longer */
    uint64_t dependencies;    /* creations, wake-ups and `depend` events that were followed */
    uint64_t longest_work_ns; /* along any chain of dependencies; needs follow_path */
    bool has_cpu_time;
} model_totals_t;

/* Remembers a run's index. Reading it for each event would share a cache line with the counts that the reader keeps
 * writing, from another thread. All zeros is empty. */
typedef struct {
    const run_t *run;
    uint32_t index;
} run_memo_t;

static inline uint32_t run_index(run_memo_t *memo, const run_t *run)
{
    if (memo->run != run)
        *memo = (run_memo_t){run, run->index};
    return memo->index;
}

typedef struct model model_t;

model_t *model_new(const input_t *input, const model_options_t *options);
void model_free(model_t *model);

void model_feed(model_t *model, const event_t *event);

/* Reports each lane's current phase as far as its run's latest event, for a live view. */
void model_catch_up(model_t *model);

/* Closes what is still open, at the end of the input. */
void model_finish(model_t *model);

/* Whether the event is a `lost` that stands for what a core had recorded before the reader joined. */
bool model_is_joining(model_t *model, const event_t *event);

const model_totals_t *model_totals(const model_t *model);

static inline bool model_saw(const model_totals_t *totals, tt_event_type_t type)
{
    return totals->seen >> type & 1;
}

/* The chain of units and waits that ends with the latest unit. Visits its links, last first; `visit` may be NULL. */
const chain_t *model_path(const model_t *model, link_visitor_t *visit, void *context);

#endif
