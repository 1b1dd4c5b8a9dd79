/* What the model's files share. */
#ifndef TT_ANALYSIS_MODEL_STATE_H
#define TT_ANALYSIS_MODEL_STATE_H

#include "analysis/model/interpreter.h"
#include "analysis/model/model.h"
#include "analysis/model/openmp.h"
#include "base/map.h"

#include <string.h>

/* A thread's running totals, for pieces. The last two count the steps that were not measured. */
typedef struct {
    uint64_t ns, off_ns;
    uint64_t seen_ns, claimed_ns; /* in finished pieces; in those that were claimed */
    uint64_t no_cpu_time, breaks;
} odometer_t;

/* What a VP's threads did while it was suspended. */
typedef struct {
    bool paused;
    uint32_t tid; /* where it last went on */
    uint64_t skipped[INPUT_MAX_COUNTERS];
    uint64_t spoiled_at[INPUT_MAX_COUNTERS]; /* the latest edge without a reading, as a position among the events */
    odometer_t skipped_odometer;
} meter_t;

/* Where a measurement starts. */
typedef struct {
    uint64_t position, losses, ts;
    uint32_t tid;
    bool is_paused;
    odometer_t odometer;
    deltas_t counters;
} reading_t;

typedef struct {
    bool is_known;
    uint64_t ts, ns; /* the last reading of a thread's CPU time */
} cpu_clock_t;

typedef struct open_span {
    span_t span;
    reading_t start;
    uint64_t blocked_ns; /* its VP's total then */
    bool early;          /* it began before the window */
} open_span_t;

/* A VP or a thread, as what spans belong to. */
typedef struct {
    open_span_t *top; /* innermost first, through span.parent */
    uint32_t count;
    open_span_t *fragment; /* since its last MPI call; or NULL */
    meter_t *meter;        /* NULL unless it has been suspended with something open */
} owner_t;

typedef struct thread thread_t;
typedef struct vp vp_t;
typedef struct run_state run_state_t;
typedef struct kernel kernel_t;
typedef struct rank_state rank_state_t;
typedef struct mpi_call mpi_call_t;
typedef struct matching matching_t;
typedef struct os_thread os_thread_t;

/* A unit from the assigner's choice until it is reported. */
typedef struct {
    unit_t unit;
    reading_t start;
    vp_t *outer;                                  /* the VP whose unit it is nested in */
    bool is_split;                                /* it has segments that wait for its site */
    uint64_t written_work_ns, written_off_cpu_ns; /* how much of it is in the graph already */
    uint64_t written_to;                          /* and up to when, where that is ahead of the thread */
    uint64_t handling_stall_ns;                   /* its handler's thread's total at the latest responder event */

    bool within;   /* it started before the window's end */
    bool was_idle; /* its thread was, when it started */
} open_unit_t;

typedef struct {
    uint64_t clock;                  /* how far its segments reach */
    uint64_t fell_asleep, asleep_ns; /* a sleep is any wait that no edge ends */
    uint64_t busy_ns;                /* since its first sleep */
    uint32_t holders, sleeps, wakes, sleep_label;
    bool has_timer; /* its last sleep had */
    bool may_lag;   /* since an edge, the path may be behind its clock */
} task_t;

typedef struct {
    VECTOR(step_t) steps;
    size_t head;   /* those before it have been delivered */
    uint64_t base; /* how many came before steps[0] */
} queue_t;

/* All that is kept of a VP after its exit, until one with a colliding id exits. */
typedef struct {
    uint64_t id;
    uint32_t task, last_label;
} tombstone_t;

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
    owner_t owner;
    waker_t waker;
    uint32_t task; /* 0 until its first step */
    uint32_t last_site, last_label;
    uint32_t lane;          /* of its latest unit */
    role_t last_role;       /* of the request that ended its last unit */
    uint32_t lock, held;    /* the one that it waits for; the last that it has taken */
    bool is_holder_unknown; /* of the first */
    uint64_t barrier;       /* that it waits at */
    uint32_t round;         /* the task of that barrier's round */
    uint64_t chain;         /* in an OpenMP team, the least chain clock at which it can go on */
    uint64_t waits_on;      /* the key of the thread that waits with it */
};

struct thread {
    lane_t lane;
    run_state_t *run;
    uint64_t key;
    phase_t phase;
    uint64_t since;
    bool looping; /* it is known to be in a scheduler's loop */
    bool doubted; /* events were lost on its core since its last one */
    vp_t *vp;     /* of the innermost running unit */
    uint32_t depth;
    uint32_t last_task;      /* only with on_step: the one that it ran when the kernel's events ended */
    uint64_t ended_vp;       /* whose unit has just ended here, with no sign yet of a handler */
    uint64_t waiting_vp;     /* that is this thread, and waits */
    os_thread_t *os;         /* the same thread in the kernel's events, while it lives */
    bool is_recent;          /* it has had an event since the last sweep */
    bool was_displaced;      /* since its last unit, another thread of its run has had its core */
    bool is_covered;         /* those give its phases and segments */
    VECTOR(uint64_t) unread; /* queued steps that wait for its next reading */
    uint64_t startup_ts, startup_ns, startup_cpu_ns;
    uint32_t startup_name, startup_task;
    uint64_t work_ns_when_read;
    uint64_t overcounted_ns; /* work that its CPU time does not bear out */
    uint64_t alone_mark;     /* its run's `alone_ns` at `since` */
    uint64_t last_event_at;
    uint64_t starved_mark; /* its run's `starved_ns` when its last unit ended */
    uint64_t between_ns, stall_ns, work_ns, off_cpu_ns;
    point_t assigner_start;
    uint64_t search_stall_ns;
    cpu_clock_t cpu;
    uint64_t excused_ns; /* outside units since then */
    owner_t owner;
    mpi_call_t *call; /* or NULL, before its first */
    bool is_in_mpi;   /* whose end will write its segments */
    bool is_rank;     /* its MPI calls give its phases, and the segments of `startup_task` */
    odometer_t odometer;
    cpu_clock_t odometer_cpu;
    uint64_t team, chain_lead; /* see team.h */
    uint32_t member;
    bool after_stall;
};

enum { RECENT_THREADS = 64 };

struct run_state {
    model_t *model;
    const run_t *run;
    uint32_t index, program;
    char *job;
    bool is_kernel, is_described; /* the second: it has a run.json */
    bool has_forgotten_threads, has_messages;
    bool thread_has_ended; /* with the event in hand */
    kernel_t *kernel;      /* if it has the kernel's events */
    map_t threads, vps;
    map_t teams;                      /* OpenMP's, by the VP that waits for each */
    map_t rounds;                     /* by barrier, the task of the one that nobody has left yet */
    map_t holds;                      /* (VP, lock) */
    uint32_t in_units;                /* threads */
    uint64_t alone_ns, alone_to;      /* how long there was just one, and up to when that is counted */
    thread_t *recent[RECENT_THREADS]; /* by core, to save a look-up */
    uint64_t start, end;              /* cut to the window */
    bool all_early, passed_window;    /* where its events so far end, relative to the window */
    uint64_t seen, position;
    bool joining;                                                 /* its time starts with the next event */
    bool gaps_are_waits, threads_are_vps, has_tasks, has_workers; /* as its interpreters say */
    uint64_t losses;
    VECTOR(uint64_t) loss_position; /* the latest, by core */
    uint64_t loss_anywhere;         /* the same for a loss that names no core */
    uint64_t idle, ready, counted_to;
    uint64_t starved_ns; /* how long a thread worked while nothing was ready for the others */
    uint32_t generation;
    size_t sweep_at, sweep_threads_at;
    VECTOR(uint64_t) leaving; /* VPs that have exited and been reported during this event */
    VECTOR(tombstone_t) tombstones;
};

typedef struct {
    uint32_t name, program, label;
} label_memo_t;

struct model {
    const input_t *input;
    model_options_t options;
    model_totals_t totals;
    VECTOR(run_state_t *) runs; /* by index; NULL once ended */
    run_memo_t latest_run;
    uint32_t lanes;
    VECTOR(uint8_t) roles; /* by name */
    size_t counter_count;
    int cpu_counter;
    bool begun;
    uint64_t now;     /* the current event's time, cut to the window */
    bool early, late; /* whether it is before the window, or after */
    bool is_carrying; /* a snapshot's window has yet to start */
    bool is_cutting;  /* a snapshot's run is ending, and what is open has not failed to end */

    VECTOR(open_unit_t *) spare_units;
    VECTOR(open_span_t *) spare_spans;
    labels_t labels;
    VECTOR(label_memo_t) label_memos; /* by site */
    VECTOR(uint8_t) name_sources;     /* by name: 0 if unread, else 1 + its interpreter's index */
    VECTOR(uint64_t) mark_counts;     /* by name */
    VECTOR(uint32_t) open_counts;     /* spans, by name */
    VECTOR(kernel_t *) kernels;
    VECTOR(rank_state_t *) ranks; /* by run; they outlast it, since others may have waited for it */
    matching_t *matching;
    bool serves;          /* a running process was attached to */
    VECTOR(lock_t) locks; /* from 1 */
    map_t lock_numbers;
    openmp_t openmp;
    VECTOR(const schedule_t *) schedules; /* by name */
    queue_t queue;
    VECTOR(task_t) tasks; /* from 1 */
    VECTOR(uint32_t) spare_tasks;
};

static inline role_t role_of(model_t *model, uint32_t name)
{
    uint8_t *const role = VECTOR_AT(&model->roles, name);
    if (*role == ROLE_UNREAD)
        *role = (uint8_t)role_named(input_name(model->input, name));
    return *role;
}

static inline uint32_t unit_label(const run_state_t *run, uint32_t site, uint32_t request)
{
    label_memo_t *const memo = VECTOR_AT(&run->model->label_memos, site);
    if (!memo->label || memo->name != request || memo->program != run->program)
        *memo = (label_memo_t){request, run->program,
                               labels_add(&run->model->labels, (label_t){LABEL_UNIT, site, 0, request, run->program})};
    return memo->label;
}

static inline bool role_takes_lock(role_t role)
{
    return role == ROLE_LOCK || role == ROLE_SPIN;
}

/* Of the edge that ends a wait. */
static inline edge_kind_t edge_kind_for(role_t wait)
{
    return role_takes_lock(wait) ? EDGE_LOCK : wait == ROLE_JOIN ? EDGE_JOIN : EDGE_WAKE;
}

static inline task_t *task_at(const model_t *model, uint32_t task)
{
    return &model->tasks.items[task];
}

static inline bool has_cpu_reading(const model_t *model, const event_t *event)
{
    return model->cpu_counter >= 0 && event->has & HAS_COUNTER(model->cpu_counter);
}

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

/* model.c: without a run.json, only a name tells which adapter wrote the run. */
void infer_interpreter(run_state_t *run, uint32_t name);

/* roles.c: the one that knows a name; or NULL. */
const interpreter_t *interpreter_of(model_t *model, uint32_t name);

/* scheduler.c */
void scheduler_take(run_state_t *run, const event_t *event);
void scheduler_take_loss(run_state_t *run, const event_t *event);
void scheduler_finish_thread(run_state_t *run, thread_t *thread);

/* kernel.c; the first returns whether the event concerned a thread that counts */
bool kernel_take(run_state_t *run, const event_t *event);
void kernel_take_loss(run_state_t *run, const event_t *event);
void kernel_catch_up(run_state_t *run);
void kernel_cut_off(run_state_t *run);
void kernel_finish(run_state_t *run);
/* Writes the segments of the threads that `run` has, blocked ones too, up to now. */
void kernel_write_waits(const kernel_t *kernel, const run_state_t *run);

/* os_threads.c: where a run with units meets the kernel's events */
void os_attach(model_t *model, thread_t *thread);
void os_detach(model_t *model, thread_t *thread);
/* After each of the thread's events: takes up the task and the phase that it has now. */
void os_follow(model_t *model, const thread_t *thread, bool is_leaving);
/* Accounts for the time up to now. Accepts NULL. */
void os_advance(model_t *model, os_thread_t *os);
/* The task that the thread runs becomes its own. */
void os_inherit(model_t *model, os_thread_t *os);
uint64_t os_cpu_ns(model_t *model, os_thread_t *os);
/* The task that is behind what the thread does now. */
uint32_t os_cause(model_t *model, os_thread_t *os);
os_thread_t *os_waiting_as(const run_state_t *run, const vp_t *vp);
/* An adapter tells what ended a wait. Returns whether the kernel has done so already. */
bool os_explain_wait(model_t *model, os_thread_t *os, bool has_waker);

/* pthread.c */
/* Whether the VP's exit is its thread's too. */
bool pthread_ends_thread(run_state_t *run, const thread_t *thread, const vp_t *vp);
void pthread_add_startup(run_state_t *run, thread_t *thread);

/* openmp.c; the first returns whether the event was about a loop, and the second comes after each event */
bool openmp_take_loop(run_state_t *run, thread_t *thread, const event_t *event);
void openmp_follow(run_state_t *run, thread_t *thread, const event_t *event);
/* Gives up the teams that have not ended. */
void openmp_finish(run_state_t *run);

/* barriers.c */
void barrier_block(run_state_t *run, const thread_t *thread, vp_t *vp, uint64_t object);
void barrier_end_task(run_state_t *run, const thread_t *thread, const vp_t *vp);
void barrier_leave(run_state_t *run, const thread_t *thread, vp_t *vp);
void barriers_forget(run_state_t *run);

/* locks.c */
uint32_t lock_at(run_state_t *run, uint64_t object, uint32_t site);
uint32_t lock_waited_in(model_t *model, uint32_t label);
void lock_blocks(const model_t *model, vp_t *vp);
void lock_waited(const model_t *model, uint32_t lock, uint32_t label, uint64_t ns);
void lock_sampled(const model_t *model, uint32_t lock, uint32_t label, uint64_t ns);
void lock_take_event(run_state_t *run, vp_t *vp, const event_t *event);
void locks_release_all(run_state_t *run, vp_t *vp);

/* asides.c */
uint32_t thread_task(model_t *model, const thread_t *thread);
void aside_whose(run_state_t *run, const thread_t *thread);
void aside_lock(model_t *model, aside_t kind, const vp_t *vp, uint32_t lock, uint32_t label);
/* Brings each task up to now. */
void asides_finish(run_state_t *run);

/* story.c; `span` may be NULL */
span_t *span_around(const thread_t *thread);
void span_saw_wait(span_t *span, uint32_t label, uint64_t ns);
void span_saw_sample(span_t *span, const char *function);
void span_saw_mark(model_t *model, span_t *span, uint32_t name);
void span_saw_inner(const model_t *model, span_t *span, const span_t *inner);

/* mpi.c */
void mpi_begin_call(run_state_t *run, thread_t *thread, const event_t *event);
void mpi_end_call(run_state_t *run, thread_t *thread, const event_t *event);
/* Counts the calls that are still open as far as now. */
void mpi_catch_up(run_state_t *run);
/* Brings the task of a thread that `is_rank` up to now, and returns it. */
uint32_t mpi_split(run_state_t *run, thread_t *thread, const event_t *event);
void mpi_abandon_call(run_state_t *run, thread_t *thread);
void mpi_stop_being_rank(run_state_t *run, thread_t *thread);
void mpi_free_call(thread_t *thread);
void mpi_take_polling(const thread_t *thread, const event_t *event);
void mpi_take_sample(const thread_t *thread, uint32_t label, const char *function);
void mpi_end_fragment(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event);
void mpi_start_fragment(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event);

/* mpi_matching.c */
void mpi_take_message(run_state_t *run, const thread_t *thread, const event_t *event);
void mpi_finish_matching(model_t *model);
void mpi_stop_matching(model_t *model);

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
void spans_report_unfinished(run_state_t *run);
void spans_abandon(model_t *model, owner_t *owner);
open_span_t *span_new(model_t *model);
void span_release(model_t *model, open_span_t *open);

/* meter.c; an event is NULL where there is no reading */
void odometer_advance(const model_t *model, thread_t *thread, const event_t *event);
void meter_pause(const run_state_t *run, const thread_t *thread, vp_t *vp, bool unit_goes_on, const event_t *event);
void meter_resume(const run_state_t *run, const thread_t *thread, vp_t *vp, const event_t *event);
void meter_read(const run_state_t *run, const thread_t *thread, const meter_t *meter, const event_t *event,
                reading_t *reading);
void meter_since(const meter_t *meter, const reading_t *start, const event_t *event, deltas_t *deltas);
/* Completes the piece that `event` ends, and hands it to on_piece. */
void piece_report(run_state_t *run, thread_t *thread, const meter_t *meter, const reading_t *start,
                  const event_t *event, piece_t *piece);

/* threads.c */
thread_t *thread_of(run_state_t *run, const event_t *event);
/* Accounts for the time up to now. `event` is the thread's own, or NULL; `site` is that of a unit that ends now. */
void thread_advance(run_state_t *run, thread_t *thread, const event_t *event, uint32_t site);
void thread_enter(run_state_t *run, thread_t *thread, phase_t phase);
/* The time between two of its units, as `unit_t.between_ns` has it. */
void thread_begin_gap(run_state_t *run, thread_t *thread);
uint64_t thread_end_gap(run_state_t *run, const thread_t *thread);
void thread_free(model_t *model, thread_t *thread);
void thread_remove(run_state_t *run, thread_t *thread);

/* vps.c */
vp_t *vp_get(run_state_t *run, uint64_t id);
void vp_set_ready(run_state_t *run, vp_t *vp, bool ready);
void vp_forget_waits(vp_t *vp);
/* Reports how long the VP has been blocked, and returns that; NOT_MEASURED if it was not. */
uint64_t vp_end_wait(run_state_t *run, vp_t *vp);
/* Counts idle time with work ready; call it before either number changes. */
void count_idle_ready(run_state_t *run);

/* edges.c */
void vp_wait(run_state_t *run, const vp_t *vp, segment_kind_t kind);
/* Brings a running VP's task up to now. */
void vp_split(model_t *model, const vp_t *vp);
/* Of the thread's last `ns`, so much has turned out to be work, and so much off the CPU. */
void vp_settle_unread(model_t *model, thread_t *thread, uint64_t ns, uint64_t work_ns, uint64_t off_cpu_ns);
void vp_starts_unit(run_state_t *run, thread_t *thread, vp_t *vp, segment_kind_t wait);
void vp_ends_unit(run_state_t *run, const vp_t *vp, bool can_be_last);
void vp_regains_thread(run_state_t *run, const vp_t *outer, const vp_t *inner);
void vp_wakes(run_state_t *run, thread_t *thread, vp_t *vp, edge_kind_t kind, uint64_t waker);
void vp_depends(run_state_t *run, vp_t *vp, uint64_t other);
void vp_leave_tombstone(run_state_t *run, vp_t *vp);

/* tasks.c */
uint32_t task_new(model_t *model);
void task_begin(model_t *model, uint32_t task);
/* A task is forgotten when its last holder lets go. */
uint32_t task_hold(const model_t *model, uint32_t task);
void task_release(model_t *model, uint32_t task);
/* A hint that the task is about to be released. */
void task_prefetch(const model_t *model, uint32_t task);
void task_assign(model_t *model, uint32_t *holder, uint32_t task);
/* A segment of a measured length. */
void task_run(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns);
/* Two of an estimated length. Returns their position, for task_unread_steps(), which is NULL once it is too late. */
uint64_t task_run_unread(model_t *model, uint32_t task, uint32_t label, uint32_t lane, uint64_t work, uint64_t off_cpu);
step_t *task_unread_steps(const model_t *model, uint64_t position);
void tasks_drain(model_t *model, size_t most_left);
/* Segments that last until now: any; one that a scheduler ends; one that no edge does. */
void task_wait(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label);
void task_dispatch(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label);
void task_sleep(model_t *model, uint32_t task, uint32_t label, bool is_timer);
/* Fills in the rest of `edge`. */
void task_edge(model_t *model, step_t *edge);
bool task_polled_for(const model_t *model, uint32_t task, uint32_t cause);
void task_note(model_t *model, uint32_t task, step_type_t type, uint32_t label);
/* Fills in the time of `step`. */
void task_write(model_t *model, step_t *step);

#endif
