/* A first pass over an MPI job, which turns its messages and collectives between hosts into bounds on their clocks. */
#ifndef TT_ANALYSIS_READ_CLOCK_SURVEY_H
#define TT_ANALYSIS_READ_CLOCK_SURVEY_H

#include "analysis/read/clock_bounds.h"
#include "analysis/read/plan.h"

typedef enum {
    SURVEY_WHOLE,
    SURVEY_PARTIAL,   /* messages could not be matched to the end */
    SURVEY_AMBIGUOUS, /* a rank occurs twice, so there are no bounds */
    SURVEY_FAILED,    /* after a message */
} survey_status_t;

/* Whether its messages were recorded. */
bool run_is_rank(const run_t *run);

/* Reads copies of the sources, which must be files. Sets the `base_ns` of each of the job's clocks. */
survey_status_t survey_job(job_t *job, const sources_t *sources, bounds_t *bounds);

#endif
