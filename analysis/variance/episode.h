/* Finds, in one lane's verdicts, the stretches that were slow as a whole.
 *
 * Each slice adds its time beyond its limit to a running score, which fast slices lower again. A stretch runs from the
 * score's first rise to its peak, and is over once the score is back at 0 or has long set no new peak.
 */
#ifndef TT_ANALYSIS_VARIANCE_EPISODE_H
#define TT_ANALYSIS_VARIANCE_EPISODE_H

#include "analysis/variance/slices.h"

enum { SUSPECTS = 4 };

typedef struct {
    uint64_t start, end;
    uint64_t slow_ns; /* how much of it lay in slow slices */
    double ns, off_ns, best_ns, usual_ns, limit_ns;
    double jitter_squares;
    struct {
        const cluster_t *cluster;
        double lost_ns;
    } suspects[SUSPECTS];
} stretch_t;

/* Starts as zeros. */
typedef struct {
    stretch_t peak;          /* `end` is 0 while nothing is slow */
    VECTOR(verdict_t) since; /* the slices after the peak; from `judged` on they are yet to be looked at */
    size_t judged;
    double excess_ns; /* of those before `judged`; never positive */
} episode_t;

void episode_add(episode_t *episode, const verdict_t *verdict);

/* Gives the next stretch that is over. No slice that ends before `now` is still to come. */
bool episode_next(episode_t *episode, uint64_t now, stretch_t *stretch);

/* Tells an incident from an interrupt or two, and from a run of bad luck. */
bool stretch_matters(const stretch_t *stretch, uint64_t shortest_ns);

code_t stretch_culprit(const stretch_t *stretch);

#endif
