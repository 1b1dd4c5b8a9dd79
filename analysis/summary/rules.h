/* What the rules for findings share. Each rule looks at the summary and may add one, weighted by the time at stake. */
#ifndef TT_ANALYSIS_SUMMARY_RULES_H
#define TT_ANALYSIS_SUMMARY_RULES_H

#include "analysis/summary/summary.h"
#include "base/alloc.h"

#include <math.h>
#include <string.h>

#define TIME(ns) format_duration(ns).text
#define SHARE(share) format_share(share).text

typedef uint64_t measure_t(const entry_t *entry);

/* NULL if all measure 0. */
const entry_t *largest(const entries_t *entries, measure_t *measure);

/* Takes over `text`. If there is an opportunity about `subject`, its gain is added. */
void add_finding(summary_t *summary, const char *kind, double weight, const void *subject, char *text);

bool has_finding(const summary_t *summary, const char *kind);

static inline double of_threads(const summary_t *summary, uint64_t ns)
{
    return share_of(ns, summary->thread_ns);
}

static inline double achieved(const summary_t *summary)
{
    return share_of(summary->ns[PHASE_WORK], summary->wall_ns);
}

/* How many threads could have worked at once. */
double capacity(const summary_t *summary);

/* bottleneck.c: what the critical path says. */
void find_lock_contention(summary_t *summary);
void find_spinning(summary_t *summary);
void find_bottleneck(summary_t *summary);
void find_wait(summary_t *summary);
void find_oversubscription(summary_t *summary);
void find_good_scaling(summary_t *summary);

/* mpi.c */
void find_mpi(summary_t *summary);

/* openmp.c; the second says whether a team's long path is down to uneven loops, or to the machine. */
void find_uneven_loops(summary_t *summary);
bool loops_explain_path(const summary_t *summary);

#endif
