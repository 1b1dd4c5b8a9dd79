/* Interprets events: as the dependency graph, and as units, spans and each thread's phases. It takes one pass, and
 * memory that follows the live VPs. Nothing else pairs events, or knows what a name means.
 *
 * Feed it every event. What it hands to a callback is valid during that call only.
 */
#ifndef TT_ANALYSIS_MODEL_MODEL_H
#define TT_ANALYSIS_MODEL_MODEL_H

#include "analysis/graph/path.h"
#include "analysis/graph/store.h"
#include "analysis/model/labels.h"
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
    PHASE_SPIN, /* on the CPU, but only waiting */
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

/* A thread. */
typedef struct {
    const run_t *run;
    uint32_t index; /* from 0, across all runs */
    uint32_t tid;
    uint32_t core;  /* the latest */
    bool moved;     /* it has been on more than one */
    bool schedules; /* it has recorded more than spans, marks and values */
    bool is_worker; /* it has run units of VPs that share threads */
    bool has_created;
    uint32_t wakes;              /* how often it has woken another; this and the above only where threads are tasks */
    uint32_t pid, name, program; /* only from the kernel */
    uint64_t first_ts;
} lane_t;

/* The edge that a unit's start is owed to. */
typedef struct {
    uint64_t vp; /* 0: none is known */
    uint64_t ts;
    edge_kind_t kind;
} waker_t;

typedef struct {
    const run_t *run;
    uint64_t vp, number;    /* the number is TT_NO_UNIT if the events have none */
    uint64_t began;         /* whatever the window */
    uint32_t tid, depth;    /* the depth counts the units that it is nested in */
    uint32_t site, request; /* of its work_end */
    uint32_t label;         /* of those two */
    uint32_t lane;          /* its index */
    uint32_t previous_site; /* where the VP's unit before it ended, which is where it was blocked */
    bool unfinished;        /* still running when the input ended: POINT_WORK_END has only a `ts` */
    bool clipped;           /* it straddles an edge of the window, and its times are of the part within */
    uint64_t work_ns;       /* without nested units, stalls and time off the CPU */
    uint64_t alone_ns;      /* how long no other thread of its run was in a unit */
    uint64_t off_cpu_ns;    /* this and all below can be NOT_MEASURED */
    uint64_t blocked_at, unblocked_at;
    uint64_t blocked_ns, ready_ns, assigner_ns; /* before the work; the assigner's time is part of ready_ns */
    uint64_t between_ns;                        /* since the thread's last unit, less idle time and stalls */
    uint64_t guard_ns, handler_ns;              /* after the work, for its request */
    deltas_t counters;                          /* without nested units */
    point_t points[POINT_COUNT];
} unit_t;

/* What stood out within a span. */
typedef struct {
    uint64_t inner_ns, wait_ns; /* its longest inner span, and its longest wait */
    uint32_t inner, wait_label;
    uint32_t mark; /* the rarest so far */
    uint32_t lead; /* by how many samples `function` outnumbers all others together, at least */
    const char *function;
} story_t;

typedef struct span {
    const run_t *run;
    uint64_t vp;         /* 0 outside any */
    uint32_t tid;        /* at its begin */
    uint32_t name, site; /* the site is its begin's */
    uint64_t arg, end_arg;
    uint64_t start, end;
    uint64_t began;          /* whatever the window */
    uint32_t task;           /* only with on_step: the one that it ended in, or 0 */
    bool unfinished;         /* with on_step or in a snapshot: it is clipped by its run's end */
    uint32_t core, end_core; /* NO_CORE if not recorded */
    role_t role;
    story_t story;
    bool clipped;
    bool crosses;              /* a span that began within it is still open */
    uint64_t children_ns;      /* in the spans directly within it */
    uint64_t blocked_ns;       /* NOT_MEASURED unless it is in a VP whose scheduler records waits */
    deltas_t counters;         /* while its VP ran, or else its thread */
    const lane_t *lane;        /* on which it ended */
    const struct span *parent; /* the open span around it, whose `end` is not yet known; or NULL */
} span_t;

#define NO_CORE UINT32_MAX

typedef enum { PIECE_UNIT, PIECE_SPAN, PIECE_FRAGMENT } piece_kind_t;

/* A unit, a span, or the fragment between two MPI calls, by the time in which it ran. No window cuts it. */
typedef struct {
    piece_kind_t kind;
    const event_t *end;
    uint32_t from_site;
    uint64_t arg;                     /* of a span */
    uint64_t ns, off_ns;              /* while its VP or thread ran; of that, what is known to have been off the CPU */
    uint64_t unseen_ns, unclaimed_ns; /* outside the pieces within it; outside those of them that were claimed */
    deltas_t counters;
    bool has_cpu_time, is_mpi_call;
    bool is_sound; /* no event was lost in it, and tracing did not stall */
} piece_t;

typedef struct {
    const lane_t *lane;
    const labels_t *labels; /* which last as long as the model */
    uint32_t label;
    uint64_t ns;
    uint32_t runnable; /* threads of the job, this one included */
    bool spins;
    uint64_t ts;
} stack_sample_t;

typedef struct {
    uint64_t object; /* its address; 0 if it is only known by where it was waited for */
    uint32_t site;   /* for input_data_name() */
    uint32_t holders;
    uint64_t unheld_wait; /* when a thread began to wait for it though no holder was known, plus 1; or 0 */
    bool is_python_lock;
} lock_t;

/* One wait for a lock, one hold of it, or one sample of its holder. */
typedef struct {
    uint32_t lock, label;
    uint64_t ns;
    enum { LOCK_WAIT, LOCK_HOLD, LOCK_SAMPLE } kind;
    uint64_t end;  /* of a hold */
    uint32_t lane; /* the holder's */
} lock_use_t;

#define NO_WAKER UINT64_MAX

/* From where something blocked until it could go on. */
typedef struct {
    /* A VP that shares threads, one that is a thread, a thread as the kernel saw it, or an MPI call. */
    enum { WAITER_TASK, WAITER_OWN_THREAD, WAITER_KERNEL, WAITER_RANK } waiter;
    uint32_t lane; /* its index; where a VP ran last */
    uint32_t label, lock;
    uint64_t start, end;
    uint64_t vp;    /* or 0 */
    uint64_t waker; /* a VP for a VP, a lane's index for the kernel, a rank for a rank; or NO_WAKER */
} ended_wait_t;

typedef enum { OS_UNKNOWN, OS_RUNNING, OS_RUNNABLE, OS_BLOCKED } os_state_t;

/* A thread enters a state of the kernel's scheduler. Outside the window, `ts` is that of its edge. */
typedef struct {
    const lane_t *lane;
    os_state_t state;
    uint64_t ts;
    uint64_t waker; /* a lane's index, or NO_WAKER */
    uint32_t label; /* of the block that this ends, if it ends one */
} state_change_t;

/* An MPI message whose send and receive were matched. */
typedef struct {
    uint32_t from_lane, to_lane;
    uint64_t sent, received, bytes, tag;
} delivery_t;

typedef enum { WAIT_LATE_SENDER, WAIT_LATE_RECEIVER, WAIT_COLLECTIVE, WAIT_KIND_COUNT } wait_kind_t;

/* The part of an MPI call's wait that is due to one place on one rank. */
typedef struct {
    wait_kind_t kind;
    uint32_t label, cause_label, cause_rank;
    uint64_t ns;
    bool is_largest; /* of its parts */
} mpi_wait_t;

typedef struct {
    uint64_t mpi_ns, wait_ns; /* without MPI_Init and MPI_Finalize; the part of that for other ranks */
    uint64_t unknown_ns;      /* across losses */
    uint64_t chained_ns;      /* what other ranks add to its useful time, along the longest chain of that */
} rank_totals_t;

typedef struct {
    window_t window;  /* times are cut to it, and what lies outside is not reported; WINDOW_ALL for everything */
    path_t *path;     /* takes the graph as it comes; or NULL */
    store_t *store;   /* keeps it; or NULL */
    bool keeps_spans; /* the graph has their edges too */
    void *context;    /* for the callbacks, each of which may be NULL */

    /* Takes the graph with its asides, in place of `path` and `store`. Steps can come later than the other calls. */
    void (*on_step)(void *context, const step_t *step);

    /* A mark or a stall within a span. */
    void (*on_mark)(void *context, const span_t *span, const event_t *event);

    /* At a unit's start, if it has a waker. */
    void (*on_wake)(void *context, const unit_t *unit, const waker_t *waker);

    /* Returns whether it claims the piece's time. */
    bool (*on_piece)(void *context, const piece_t *piece);

    /* Called once the unit's request has been handled, or it is clear that no handler will be recorded. */
    void (*on_unit)(void *context, const unit_t *unit);
    void (*on_span)(void *context, const span_t *span);

    /* A VP's wait at `label` is over, be it through its next unit, its exit or the end of the input. */
    void (*on_blocked)(void *context, uint32_t label, uint64_t ns);
    void (*on_wait)(void *context, const ended_wait_t *wait);
    void (*on_delivery)(void *context, const delivery_t *delivery);
    void (*on_state)(void *context, const state_change_t *change);
    void (*on_lane)(void *context, const lane_t *lane); /* at the first event of a thread in a traced program */
    void (*on_lock)(void *context, const lock_use_t *use);
    void (*on_mpi_wait)(void *context, const mpi_wait_t *wait);
    void (*on_message)(void *context, uint32_t from, uint32_t to, uint64_t bytes);
    void (*on_sample)(void *context, const stack_sample_t *sample);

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
    uint64_t idle_ready_ns;             /* threads idle while as many VPs were ready, summed over threads */
    uint64_t displaced_gaps;            /* between an adapter's units, in which another thread had the core */
    uint64_t unpaired_units;            /* a work_start or a work_end whose other half is missing */
    uint64_t unpaired_spans;            /* the same for begin and end */
    uint64_t broken_spans;              /* left out, since events were lost within them and the pairing may be false */
    uint64_t unknown_wakers;            /* dependencies on a VP of which nothing is known, or no longer */
    uint64_t dependencies;              /* creations, wake-ups and `depend` events that were followed */
    uint64_t read_work_ns, read_cpu_ns; /* between readings of CPU time */
    uint64_t startup_ns;                /* the longest time before a process's first thread */
    uint64_t covered_stall_ns;          /* of threads whose phases come from the kernel */
    uint64_t cpus, period_ns;           /* of the kernel's events */
    enum { KERNEL_NONE, KERNEL_USER, KERNEL_FULL } kernel;
    bool has_cpu_time, has_untold_locks;
    bool has_scheduler, has_adapter,
        has_tasks; /* kinds of runs with units; the last is any with VPs that share threads */
    bool is_attached, is_snapshot;
    bool has_messages, stopped_matching;
    uint64_t unmatched;                    /* messages and collectives */
    uint64_t steps_most_ns, steps_mean_ns; /* the ranks' useful time, summed over the steps between collectives */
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

/* How many of the steps so far have yet to come. */
size_t model_steps_held_up(const model_t *model);

/* NULL if the run made no MPI call. */
const rank_totals_t *model_rank(const model_t *model, const run_t *run);

labels_t *model_labels(model_t *model);

/* Locks are numbered from 1 to below this. */
uint32_t model_lock_limit(const model_t *model);
const lock_t *model_lock(const model_t *model, uint32_t lock);

/* As role_named(), but by the name's number. */
role_t model_role(model_t *model, uint32_t name);

#endif
