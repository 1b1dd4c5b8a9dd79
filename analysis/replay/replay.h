/* Plays a job's graph again, on any number of cores and with changes. */
#ifndef TT_ANALYSIS_REPLAY_REPLAY_H
#define TT_ANALYSIS_REPLAY_REPLAY_H

#include "analysis/replay/script.h"

enum { MOST_CHANGES = 16 };

typedef enum { CHANGE_FASTER, CHANGE_PARALLEL, CHANGE_WITHOUT_LOCK } change_kind_t;

typedef struct {
    change_kind_t kind;
    double factor;
    VECTOR(bool) targets; /* by label, or by lock */
} change_t;

typedef struct {
    uint32_t cores; /* 0: as recorded */
    const change_t *changes;
    size_t change_count;
    bool explains; /* fill in all of the outcome */
} scenario_t;

typedef struct {
    uint64_t wall_ns, cpu_ns;
    VECTOR(uint64_t) held_ns;           /* by lock */
    VECTOR(uint64_t) work_ns, sleep_ns; /* by label, on the chain that ends the replay */
} outcome_t;

outcome_t replay(const script_t *script, const scenario_t *scenario);
void outcome_free(outcome_t *outcome);

#endif
