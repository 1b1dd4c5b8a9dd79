/* What the model's files share. Each uses only those that are listed after it below. */
#ifndef TT_ANALYSIS_MODEL_STATE_H
#define TT_ANALYSIS_MODEL_STATE_H

#include "analysis/model/model.h"
#include "base/map.h"

#include <string.h>

/* Counter readings where a measurement last went on. They only compare with the same thread's. */
typedef struct {
    uint32_t tid;
    bool running;
    uint64_t counters[INPUT_MAX_COUNTERS];
} meter_t;

typedef struct open_span {
    span_t span;
    meter_t meter;
    uint64_t position;   /* of its begin among the run's events */
    uint64_t blocked_ns; /* its VP's total then */
    bool early;          /* it began before the window */
} open_span_t;

/* Innermost first, through span.parent. */
typedef struct {
    open_span_t *top;
    uint32_t count;
} span_stack_t;

typedef struct thread thread_t;
typedef struct vp vp_t;

/* A unit from the assigner's choice until it is reported. */
typedef struct {
    unit_t unit;
    meter_t meter;
    vp_t *outer;              /* the VP whose unit it is nested in */
    uint64_t label;           /* for its links until its site is known; 0 unless it has been split */
    uint64_t chained_work_ns; /* how much of it is on its VP's chain already */
    uint64_t chained_off_cpu_ns;
    uint64_t handling_stall_ns; /* its handler's thread's total at the latest responder event */

    bool within;   /* it started before the window's end */
    bool was_idle; /* its thread was, when it started */
} open_unit_t;

/* What a VP hands on to one that depends on it. */
typedef struct {
    chain_t chain;
    uint64_t depth_ns; /* the most work along any chain of dependencies up to it */
    uint32_t last_site;
} past_t;

/* All that is kept of a VP after its exit, until one with a colliding id exits. */
typedef struct {
    uint64_t id;
    past_t past;
} epitaph_t;

struct vp {
    uint64_t id;
    thread_t *thread;               /* that it runs on; or NULL */
    open_unit_t *unit;              /* running, or ended and not yet reported */
    open_unit_t *next;              /* assigned and not yet started */
    uint32_t generation;            /* the run's when it was last looked up */
    uint64_t ready_epoch;           /* the run's `losses` + 1 while it is counted as ready; otherwise 0 */
    uint64_t losses;                /* the run's when it was last looked up */
    uint64_t losses_when_suspended; /* if there are more by its next unit, its waits may be those of another */
    bool created, exited;
    uint64_t ended_at, blocked_at, unblocked_at, ready_at; /* since its last unit; or NOT_MEASURED */
    uint64_t blocked_ns;                                   /* in all */
    point_t handler_end;
    span_stack_t spans;
    past_t past;
};

struct thread {
    lane_t lane;
    uint64_t key;
    phase_t phase;
    uint64_t since;
    bool looping; /* it is known to be in a scheduler's loop */
    bool doubted; /* events were lost on its core since its last one */
    vp_t *vp;     /* of the innermost running unit */
    uint32_t depth;
    uint64_t ended_vp; /* whose unit has just ended here, with no sign yet of a handler */
    uint32_t ended_request;
    uint64_t between_ns, stall_ns, work_ns, off_cpu_ns;
    point_t assigner_start;
    uint64_t search_stall_ns;
    bool has_cpu;
    uint64_t cpu_ts, cpu_ns; /* the last reading of its CPU time */
    uint64_t excused_ns;     /* outside units since then */
    span_stack_t spans;
};

enum { RECENT_THREADS = 64 };

typedef struct {
    model_t *model;
    const run_t *run;
    map_t threads, vps;
    thread_t *recent[RECENT_THREADS]; /* by core, to save a look-up */
    uint64_t start, end;              /* cut to the window */
    bool all_early, passed_window;    /* where its events so far end, relative to the window */
    uint64_t seen, position;
    bool joining;         /* its time starts with the next event */
    bool gaps_are_waits;  /* the pthread or the OpenMP adapter: outside units, a thread waits */
    bool threads_are_vps; /* the pthread adapter */
    uint64_t losses;
    VECTOR(uint64_t) loss_position; /* the latest, by core */
    uint64_t loss_anywhere;         /* the same for a loss that names no core */
    uint64_t idle, ready, counted_to;
    uint32_t generation;
    size_t sweep_at;
    VECTOR(uint64_t) leaving; /* VPs that have exited and been reported during this event */
    VECTOR(epitaph_t) epitaphs;
} run_state_t;

struct model {
    const input_t *input;
    model_options_t options;
    model_totals_t totals;
    VECTOR(run_state_t *) runs; /* by index; NULL once ended */
    run_memo_t latest_run;
    uint32_t lanes;
    size_t counter_count;
    int cpu_counter;
    bool begun;
    uint64_t now;     /* the current event's time, cut to the window */
    bool early, late; /* whether it is before the window, or after */

    VECTOR(open_unit_t *) spare_units;
    VECTOR(open_span_t *) spare_spans;
    chains_t chains;
    chain_t path;
};

static inline bool is_within(const model_t *model)
{
    return !model->early && !model->late;
}

static inline bool run_saw(const run_state_t *run, tt_event_type_t type)
{
    return run->seen >> type & 1;
}

/* Whether a VP that suspends without `block` can be taken to be ready. */
static inline bool records_waits(const run_state_t *run)
{
    return run_saw(run, TT_BLOCK) || run_saw(run, TT_UNBLOCK) || run_saw(run, TT_APP_RESPONDER_END) ||
           (run_saw(run, TT_TIMESTAMP_START) && run_saw(run, TT_VP_CREATE));
}

static inline uint32_t counters_of(const event_t *event)
{
    return event->has >> TT_COLUMN_COUNT & ((1u << INPUT_MAX_COUNTERS) - 1);
}

static inline void point_set(point_t *point, const model_t *model, const event_t *event)
{
    point->ts = model->now;
    point->core = event->core;
    point->has = event->has | POINT_RECORDED;
    if (counters_of(event))
        memcpy(point->counters, event->counters, sizeof point->counters);
}

static inline void meter_resume(meter_t *meter, deltas_t *deltas, const event_t *event)
{
    deltas->measured &= meter->running ? 0 : counters_of(event);
    meter->running = true;
    meter->tid = event->tid;
    if (deltas->measured)
        memcpy(meter->counters, event->counters, sizeof meter->counters);
}

static inline void meter_start(meter_t *meter, deltas_t *deltas, const event_t *event)
{
    *deltas = (deltas_t){.measured = UINT32_MAX};
    meter->running = false;
    meter_resume(meter, deltas, event);
}

/* `event` is NULL when there is no reading. */
static inline void meter_pause(meter_t *meter, deltas_t *deltas, const event_t *event)
{
    deltas->measured &= event && meter->running && event->tid == meter->tid ? counters_of(event) : 0;
    meter->running = false;
    for (uint32_t i = 0; event && deltas->measured >> i; i++) {
        if (!(deltas->measured >> i & 1))
            continue;
        if (event->counters[i] < meter->counters[i])
            deltas->measured &= ~(1u << i);
        else
            deltas->value[i] += event->counters[i] - meter->counters[i];
    }
}

/* events.c */
void events_take(run_state_t *run, const event_t *event);
void events_take_loss(run_state_t *run, const event_t *event);
void events_finish_thread(run_state_t *run, thread_t *thread);

/* units.c */
void unit_assigned(run_state_t *run, thread_t *thread, const event_t *event);
void unit_start(run_state_t *run, thread_t *thread, const event_t *event);
void unit_end(run_state_t *run, thread_t *thread, const event_t *event);
void unit_handling(run_state_t *run, const thread_t *thread, const event_t *event, point_name_t point);
/* Reports the VP's ended unit, if it has one. */
void unit_settle(run_state_t *run, vp_t *vp);
void unit_settle_last(run_state_t *run, thread_t *thread);
/* Gives up the thread's running units down to `keep`, whose ends are missing. */
void units_abandon(run_state_t *run, thread_t *thread, const vp_t *keep);
/* Reports the units that are still running, down to `keep`, as unfinished. */
void units_cut_off(run_state_t *run, thread_t *thread, const vp_t *keep, bool can_be_last);
void units_release(run_state_t *run, vp_t *vp);

/* spans.c */
void span_begin(run_state_t *run, thread_t *thread, const event_t *event);
void span_end(run_state_t *run, thread_t *thread, const event_t *event);
void spans_pause(span_stack_t *spans, const event_t *event);
void spans_resume(span_stack_t *spans, const event_t *event);
void spans_abandon(model_t *model, span_stack_t *spans);

/* threads.c */
thread_t *thread_of(run_state_t *run, const event_t *event);
/* Accounts for the time up to now. `event` is the thread's own, or NULL; `site` is that of a unit that ends now. */
void thread_advance(run_state_t *run, thread_t *thread, const event_t *event, uint32_t site);
void thread_enter(run_state_t *run, thread_t *thread, phase_t phase);
void thread_remove(run_state_t *run, thread_t *thread);

/* vps.c */
vp_t *vp_get(run_state_t *run, uint64_t id);
void vp_set_ready(run_state_t *run, vp_t *vp, bool ready);
void vp_forget_waits(vp_t *vp);
/* Reports how long the VP has been blocked, and returns that; NOT_MEASURED if it was not. */
uint64_t vp_end_wait(run_state_t *run, vp_t *vp);
/* Counts idle time with work ready; call it before either number changes. */
void count_idle_ready(run_state_t *run);

/* path.c; each does nothing unless the path is followed */
void path_wait(run_state_t *run, vp_t *vp, link_kind_t kind);
void path_start(run_state_t *run, vp_t *vp, vp_t *outer, link_kind_t wait);

void path_end(run_state_t *run, vp_t *vp, bool can_be_last);
void path_abandon(run_state_t *run, const vp_t *vp);
void path_return(run_state_t *run, vp_t *outer, const vp_t *inner);
void path_wake(run_state_t *run, vp_t *vp, uint64_t waker);
void path_depend(run_state_t *run, vp_t *vp, uint64_t other);
void path_exit(run_state_t *run, const vp_t *vp);
void path_compact(model_t *model);

#endif
