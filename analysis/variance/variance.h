/* Finds when, where and by how much the same work ran slower, in one pass and bounded memory. */
#ifndef TT_ANALYSIS_VARIANCE_VARIANCE_H
#define TT_ANALYSIS_VARIANCE_VARIANCE_H

#include "analysis/model/model.h"

/* What says that two pieces of work are the same, best first. */
typedef enum { WORKLOAD_INSTRUCTIONS, WORKLOAD_ARG, WORKLOAD_CPU_TIME, WORKLOAD_NONE } workload_t;
typedef enum { CAUSE_UNKNOWN, CAUSE_HYPERVISOR, CAUSE_PREEMPTED } cause_t;

/* As in JSON. */
extern const char *const workload_names[WORKLOAD_NONE + 1];
extern const char *const cause_names[CAUSE_PREEMPTED + 1];
extern const char *const piece_kind_names[PIECE_FRAGMENT + 1];

/* The code between two sites. `name` is the span's, or that of the request or call that ends the piece. */
typedef struct {
    piece_kind_t kind;
    uint32_t name, from_site, to_site;
} code_t;

typedef struct {
    const run_t *run;
    uint32_t core;
    uint64_t start_ns, end_ns;
    double performance; /* the fastest time of the same work over its time here, from 0 to 1 */
    uint64_t lost_ns;   /* beyond its usual time */
    cause_t cause;
    code_t code; /* that lost the most */
} incident_t;

#define HEAT_COLUMNS 512

/* One core of one run. */
typedef struct {
    const run_t *run;
    uint32_t core;
    float best_ns[HEAT_COLUMNS], spent_ns[HEAT_COLUMNS]; /* their ratio is the performance; 0 spent: no data */
    double recent;                                       /* the performance over about the last second of work */
    bool is_slow;                                        /* an incident is under way */
} heat_row_t;

/* Valid until the next call on the engine. */
typedef struct {
    workload_t workload;  /* the one behind most of the covered time */
    double coverage;      /* covered over observed time */
    double performance;   /* of all the covered work; this and the next are 0 if there is none */
    double tolerance;     /* how many times slower than usual that work may run without being an incident */
    uint64_t observed_ns; /* in units, spans and fragments, each moment of a thread once */
    uint64_t covered_ns[WORKLOAD_NONE]; /* in fixed workloads */
    const incident_t *incidents;        /* that have ended, by start */
    size_t incident_count;
    const incident_t *shifts; /* weaker evidence: the same code took more CPU time; performance is usual over actual */
    size_t shift_count;
    uint64_t omitted;   /* the smallest incidents and shifts, beyond the thousands that are kept */
    uint64_t discarded; /* pieces not judged: events were lost or tracing stalled in them, or a table was full */
    uint64_t heat_start_ns, heat_column_ns;
    const heat_row_t *const *rows; /* by run, then core */
    size_t row_count;
} variance_result_t;

typedef struct {
    window_t window;      /* what is judged; what is usual is learnt from the whole input */
    double threshold;     /* slow means below this share of the usual speed */
    uint64_t shortest_ns; /* of an incident */
    /* May be NULL. Called when an incident has lasted long enough to be one, and again when it has ended. */
    void (*announce)(void *context, const incident_t *incident, bool ended);
    void *context;
} variance_options_t;

#define VARIANCE_DEFAULTS ((variance_options_t){.window = WINDOW_ALL, .threshold = 0.8, .shortest_ns = 20000000})

typedef struct variance variance_t;

variance_t *variance_new(const input_t *input, const variance_options_t *options);
void variance_free(variance_t *variance);

/* Every event, in the reader's order. On a live input, verdicts follow about half a second behind. */
void variance_add(variance_t *variance, const event_t *event);

/* On INPUT_IDLE, so that verdicts do not wait for the next event. */
void variance_idle(variance_t *variance);

/* At the input's end: judges all that is pending. */
void variance_finish(variance_t *variance);

/* What has been judged so far. */
const variance_result_t *variance_result(variance_t *variance);

#endif
