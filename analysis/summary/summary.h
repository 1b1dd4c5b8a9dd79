/* A tally made ready for people: sites resolved and merged by source line, all sorted, with the conclusions. */
#ifndef TT_ANALYSIS_SUMMARY_SUMMARY_H
#define TT_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/summary/mpi.h"
#include "analysis/summary/openmp.h"
#include "analysis/summary/outlook.h"
#include "analysis/summary/profile.h"
#include "base/format.h"

/* The phases that reports show: PHASE_BETWEEN is part of PHASE_UNKNOWN. */
enum { SHOWN_PHASES = PHASE_BETWEEN };

typedef struct {
    const char *key; /* in JSON */
    const char *title;
} naming_t;

extern const naming_t phase_names[PHASE_COUNT], segment_names[SEGMENT_KIND_COUNT], spread_names[SPREAD_BETWEEN],
    wait_kind_names[WAIT_KIND_COUNT];

/* A site with its request, or a span's name. */
typedef struct {
    char *label;
    const char *words;   /* for its work in a sentence, if it has no site; or NULL */
    const char *request; /* of a site; "" if unknown */
    role_t role;         /* of that request, or of a span's name */
    const site_t *site;  /* NULL for the units that never ended */
    sums_t sums;
    uint64_t path_work_ns, path_wait_ns;
    uint32_t number; /* in the order made */
} entry_t;

typedef VECTOR(entry_t) entries_t;

typedef struct {
    char *label; /* "core 1", "thread 4711", "rank 3" */
    lane_t lane;
    bool is_core;
    const char *name; /* the thread's own, or its program's; or "" */
    uint32_t pid;     /* or 0 */
    uint64_t ns[SHOWN_PHASES], total_ns;
} thread_row_t;

typedef struct {
    const site_t *frame; /* or NULL */
    uint64_t count, ns;
} lock_user_t;

typedef VECTOR(lock_user_t) lock_users_t;

typedef struct {
    uint32_t lock;
    char *label;
    const char *symbol; /* or NULL */
    uint64_t waits, wait_ns, held_ns;
    uint64_t work_ns;              /* while it was held for writing */
    lock_users_t holders, waiters; /* longest first; not both empty */
    const char *busiest;           /* the function with the most samples under it; or NULL */
    const site_t *busiest_caller;  /* its first caller in the program's own code; or NULL */
    uint64_t busiest_ns, sampled_ns;
} lock_row_t;

typedef struct {
    const char *name;
    const site_t *site;
    const mark_sums_t *sums;
} mark_row_t;

typedef VECTOR(mark_row_t) mark_rows_t;

typedef struct {
    const char *kind;
    char *text;
    double weight; /* roughly, the share of the time that it concerns */
} finding_t;

struct summary {
    const tally_t *tally;
    const model_totals_t *totals;
    char *title;
    uint64_t wall_ns, stall_ns;
    uint32_t cores; /* that it could use */
    uint32_t crew;  /* the most threads at one time that work for a good part of their lives */

    VECTOR(thread_row_t) rows;
    uint64_t ns[SHOWN_PHASES], thread_ns; /* over all rows */
    uint64_t between_ns;                  /* the part of the unknown time that lies between units */
    bool measured[SHOWN_PHASES];
    bool knows_ready, knows_blocked;
    uint64_t units;
    uint64_t overhead_ns;    /* for each request; or NOT_MEASURED */
    bool overhead_is_median; /* of the gaps between units, for want of idle events */
    uint64_t tracing_ns;     /* an estimate; or NOT_MEASURED */
    uint64_t collector_ns;   /* its CPU time; or NOT_MEASURED */
    uint64_t busy_ns;        /* what tracing is a share of: the threads' time that may have been on a CPU */

    entries_t sites, spans;             /* longest first */
    const chain_t *path;                /* NULL without units */
    VECTOR(const entry_t *) path_sites; /* most work first */
    uint64_t longest_ns;                /* the most work along any chain of dependencies */
    uint64_t serial_ns;                 /* that, or all the work under one lock if that is more */
    VECTOR(const entry_t *) site_of_label;
    profile_t profile;
    VECTOR(lock_row_t) locks;  /* longest waited for first */
    mark_rows_t marks, gauges; /* most frequent first */
    openmp_summary_t openmp;
    outlook_t outlook;
    VECTOR(char *) violations; /* of the invariants */
    double parallelism;        /* 0 if unknown */

    VECTOR(rank_t) ranks;
    double mpi_share, imbalance; /* the busiest rank's computation over the mean, less 1 */
    const rank_t *busiest_rank;
    mpi_summary_t mpi;

    int cycles, instructions, cpu_time; /* counters, or -1 */
    VECTOR(finding_t) findings;         /* weightiest first */
    VECTOR(char *) notes;               /* what is uncertain */
    size_t own_notes;                   /* the rest are the reader's */
};

/* Valid until the tally is fed again. */
summary_t *summary_new(const tally_t *tally);
void summary_free(summary_t *summary);

/* Puts a fuller account of a slow span first among the findings, in place of its own. NULL only removes that. */
void summary_retell_slow_span(summary_t *summary, char *text);

/* Of a snapshot, the run in which its first trigger fired, or else any; otherwise NULL. */
const run_t *summary_snapshot_run(const summary_t *summary);

/* False for a site that is only on the critical path, such as one where a VP was created. */
static inline bool entry_has_figures(const entry_t *entry)
{
    return entry->sums.count || entry->sums.blocks;
}

static inline bool has_few_samples(const summary_t *summary, const code_row_t *row, scope_t scope)
{
    const uint64_t ns = max_u64(row->self_ns[scope], row->total_ns[scope]);
    return ns && ns < FEW_SAMPLES * summary->totals->period_ns;
}

/* The two halves of the words for the work that ends at a site: "the work before " and "solve (app.c:12)". */
const char *work_before(const summary_t *summary, const entry_t *entry);

static inline const char *work_place(const entry_t *entry)
{
    return entry->words ? "" : entry->label;
}

/* "solve (app.c:12)", or "the code before" a call's line. The caller frees it. */
char *delay_words(const delay_t *cause);

/* Instructions per cycle; 0 if unknown. */
double entry_ipc(const summary_t *summary, const entry_t *entry);

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* "core 1", after the rank or the run's name if the input has several runs. The caller frees it. */
char *place_label(const input_t *input, const run_t *run, const char *kind, uint32_t number);

/* "0%", "0.4%", "37%" */
figure_t format_share(double share);

/* The steps of summary_new() that have files of their own. */
void summary_add_sites(summary_t *summary);
void summary_add_spans(summary_t *summary);
void summary_add_marks(summary_t *summary);
void summary_add_locks(summary_t *summary);
void summary_add_mpi(summary_t *summary);
void summary_check_invariants(summary_t *summary);
void summary_add_findings(summary_t *summary);
void summary_add_notes(summary_t *summary);

#endif
