/* What the model makes of OpenMP's parallel regions and loops. All times but `total_ns` are CPU time, so that other
 * programs on the machine change them little. */
#ifndef TT_ANALYSIS_MODEL_OPENMP_H
#define TT_ANALYSIS_MODEL_OPENMP_H

#include "analysis/model/model.h"
#include "base/map.h"

/* Summed over a region's executions. */
typedef struct {
    uint64_t count, total_ns;
    uint64_t mean_ns, most_ns; /* of its threads' useful time */
    uint64_t chain_ns;         /* the longest chain of that */
    uint64_t skew_ns;          /* by how much longer the chain was as it ran, since threads drew unequal shares */
    uint32_t threads;          /* in the largest team */
} region_sums_t;

/* Summed over a loop's executions. */
typedef struct {
    uint64_t count, work_ns;
    uint64_t mean_ns, most_ns; /* of the threads' shares */
    /* Of the phases that it is in, from barrier to barrier: their work, their longest chain, and that with this loop
     * shared evenly. Teams that run side by side count as one. */
    uint64_t phase_work_ns, phase_ns, evened_ns;
} loop_sums_t;

typedef struct {
    const char *kind; /* "static", "dynamic", "guided" or "auto" */
    bool is_handed_out, is_set_at_run_time;
    bool is_inferred; /* the program divided the work by itself, as gcc's code for a static loop does */
} schedule_t;

typedef struct {
    uint32_t run, region, site; /* the run's index, and two sites */
    const schedule_t *schedule;
    uint64_t chunk; /* of its latest execution; 0 if none was given */
    loop_sums_t sums;
} openmp_loop_t;

typedef struct {
    map_t regions; /* (site, 0) -> region_sums_t */
    map_t loops;   /* of openmp_loop_t */
} openmp_t;

const openmp_t *model_openmp(const model_t *model);

/* gcc's runtime, which tells nothing of its regions. */
bool frame_is_in_libgomp(const site_t *frame);

#endif
