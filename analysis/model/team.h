/* One execution of a parallel region. What openmp.c and openmp_phases.c share.
 *
 * Each thread has a chain clock, which advances by its CPU time in units and is put forward to that of whatever it
 * waits for. So it reads the longest chain of useful time that leads to the thread's present.
 */
#ifndef TT_ANALYSIS_MODEL_TEAM_H
#define TT_ANALYSIS_MODEL_TEAM_H

#include "analysis/model/state.h"

/* Of further loops without a barrier between them, the work counts as outside any. */
enum { PHASE_LOOPS = 8 };

/* A member's part in a loop. */
typedef struct {
    uint64_t lead_in_ns; /* its chain since the loop before, with its waits in this one */
    uint64_t work_ns;
    uint64_t tail_ns; /* of that, what came after the last chunk was handed out */
} share_t;

typedef struct {
    uint64_t vp, thread; /* the second is a key */
    uint64_t useful_ns;  /* in the phases that are over */
    bool has_arrived;

    uint64_t work_at_start, clock_at_start; /* of the phase */
    share_t shares[PHASE_LOOPS];
    uint64_t accounted_ns;            /* the chain that those add up to */
    uint64_t work_ns, rest_ns;        /* at the phase's end: all of it; the chain after its last loop */
    uint64_t simulated_ns, worked_ns; /* its chain, and its work in the loop in question */

    uint32_t loop; /* that it is in, plus 1; or 0 */
    uint64_t loops_ended, work_at_entry, off_cpu_at_entry;
} member_t;

typedef struct {
    uint32_t site, name;
    const schedule_t *schedule;
    uint64_t chunk, count;
} phase_loop_t;

typedef struct {
    uint64_t outer_team; /* of the thread that started it */
    uint32_t site, outer_member, depth;
    uint64_t start, phase_start;
    uint64_t clock; /* at the phase's start */
    uint64_t chain_ns, skew_ns;
    uint64_t settled; /* the latest clock at which one of its units ended */
    VECTOR(member_t) members;

    phase_loop_t loops[PHASE_LOOPS];
    uint32_t loop_count;
    phase_loop_t inlined;       /* what the work outside those is, if it has a schedule */
    bool has_other_work;        /* tasks, `single` or `sections` */
    uint64_t dry_loops, dry_at; /* how many loops the first member has ended, and when */
} team_t;

/* Given each member's `work_ns` and `rest_ns`: adds to the loops' sums, and to the team's and the members'. Returns the
 * phase's longest chain. `peers` is the number of teams that run side by side. */
uint64_t phase_close(run_state_t *run, team_t *team, uint64_t peers);

#endif
