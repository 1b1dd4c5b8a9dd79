/* MPI's ranks, calls and messages. What mpi.c, mpi_matching.c and mpi_causes.c share. */
#ifndef TT_ANALYSIS_MODEL_MPI_H
#define TT_ANALYSIS_MODEL_MPI_H

#include "analysis/model/state.h"

/* A point in a rank's run that another may have waited for. All zeros is none. */
typedef struct {
    rank_state_t *rank;
    uint64_t ts;
    uint64_t ideal_ns; /* when it would have come on an ideal network */
    uint32_t task;     /* held, and stays at that point */
} stamp_t;

/* A stretch of a rank's past. Its waits go by what they were charged to. */
typedef struct {
    uint64_t end, ns;
    uintptr_t key; /* a function, or else the label */
    uint32_t label;
    const rank_state_t *origin;
} deed_t;

#define NO_RANK UINT32_MAX

enum { REMEMBERED_DEEDS = 128 };

struct rank_state {
    rank_totals_t totals;
    const run_t *run;
    uint32_t number, looks; /* or NO_RANK; how often that was looked for */
    uint32_t depth;         /* threads in calls */
    uint64_t since;         /* when the times were last brought up to date */
    uint64_t useful_ns, ideal_ns, useful_at_step;
    uint64_t met_at;  /* the end of its last call that depended on another rank */
    bool is_timed;    /* between MPI_Init and MPI_Finalize */
    stamp_t any_post; /* its latest receive with a wildcard */
    uint64_t deed_count;
    deed_t deeds[REMEMBERED_DEEDS];
};

typedef struct {
    stamp_t stamp;
    wait_kind_t kind;
} need_t;

/* A thread's call, or the time since its last. */
struct mpi_call {
    bool is_open, is_poll;
    role_t role;
    uint32_t label;
    uint64_t start, ended_at;
    uint64_t polled_ns;            /* or NOT_MEASURED */
    uint64_t told_to;              /* how far the rank's deeds reach */
    uint64_t ready_ns, blocked_ns; /* its thread's totals: at its start; at `told_to` */
    deed_t sampled;                /* the latest since the last call; or zeros */
    cpu_clock_t cpu;
    VECTOR(need_t) needs;
    VECTOR(uint32_t) sends; /* that complete with it */
    uint64_t communicator, collective;
    role_t part; /* in that collective; ROLE_UNREAD without one */
};

/* mpi.c */
rank_state_t *rank_of(run_state_t *run);
stamp_t stamp_now(run_state_t *run, const thread_t *thread);
/* The task that the thread runs, brought up to now unless it is in a call. */
uint32_t mpi_task(run_state_t *run, const thread_t *thread);
/* Takes over the stamp's task. */
void call_needs(model_t *model, const thread_t *thread, stamp_t stamp, wait_kind_t kind);

/* mpi_matching.c */
void matching_end_call(run_state_t *run, thread_t *thread);

/* mpi_causes.c */
void rank_did(rank_state_t *rank, deed_t deed);
/* Reports that `waiter` waited `ns` for the stamp, from `start` on, and charges that to what made it late. */
void charge_wait(model_t *model, rank_state_t *waiter, uint32_t label, const need_t *need, uint64_t start, uint64_t ns);

#endif
