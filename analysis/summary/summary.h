/* A tally made ready for people: sites resolved and merged by source line, all sorted, with the conclusions. */
#ifndef TT_ANALYSIS_SUMMARY_SUMMARY_H
#define TT_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/summary/tally.h"
#include "base/format.h"

/* The phases that reports show: PHASE_BETWEEN is part of PHASE_UNKNOWN. */
enum { SHOWN_PHASES = PHASE_BETWEEN };

typedef struct {
    const char *key; /* in JSON */
    const char *title;
} naming_t;

extern const naming_t phase_names[PHASE_COUNT], segment_names[SEGMENT_KIND_COUNT], spread_names[SPREAD_BETWEEN];

/* A site, or a span's name. */
typedef struct {
    char *label;
    const char *request; /* of a site; "" if unknown */
    role_t role;         /* of that request, or of a span's name */
    const site_t *site;  /* NULL for the units that never ended */
    sums_t sums;
    uint64_t path_work_ns, path_wait_ns, path_blocked_ns;
} entry_t;

typedef VECTOR(entry_t) entries_t;

typedef struct {
    char *label; /* "core 1", "thread 4711", "rank 3" */
    lane_t lane;
    bool is_core;
    uint64_t ns[SHOWN_PHASES], total_ns;
} thread_row_t;

typedef struct {
    const run_t *run;
    uint64_t mpi_ns, compute_ns, calls;
} rank_t;

typedef struct {
    const char *kind;
    char *text;
    double weight; /* roughly, the share of the time that it concerns */
} finding_t;

typedef struct {
    const tally_t *tally;
    const model_totals_t *totals;
    char *title;
    uint64_t wall_ns;

    VECTOR(thread_row_t) rows;
    uint64_t ns[SHOWN_PHASES], thread_ns; /* over all rows */
    uint64_t between_ns;                  /* the part of the unknown time that lies between units */
    bool measured[SHOWN_PHASES];
    bool knows_ready, knows_blocked;
    uint64_t units;
    uint64_t overhead_ns;    /* for each request; or NOT_MEASURED */
    bool overhead_is_median; /* of the gaps between units, for want of idle events */
    uint64_t tracing_ns;     /* an estimate; or NOT_MEASURED */

    entries_t sites, spans;             /* longest first */
    const chain_t *path;                /* NULL without units */
    VECTOR(const entry_t *) path_sites; /* most work first */
    uint64_t longest_ns;                /* the most work along any chain of dependencies */
    double parallelism;                 /* 0 if unknown */

    VECTOR(rank_t) ranks;
    double mpi_share, imbalance; /* the busiest rank's computation over the mean, less 1 */
    const rank_t *busiest_rank;

    int cycles, instructions, cpu_time; /* counters, or -1 */
    VECTOR(finding_t) findings;         /* weightiest first */
    VECTOR(char *) notes;               /* what is uncertain */
    size_t own_notes;                   /* the rest are the reader's */
} summary_t;

/* Valid until the tally is fed again. */
summary_t *summary_new(const tally_t *tally);
void summary_free(summary_t *summary);

/* False for a site that is only on the critical path, such as one where a VP was created. */
static inline bool entry_has_figures(const entry_t *entry)
{
    return entry->sums.count || entry->sums.blocks;
}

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
void summary_add_findings(summary_t *summary);
void summary_add_notes(summary_t *summary);

#endif
