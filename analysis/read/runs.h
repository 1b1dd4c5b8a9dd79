/* The runs of an input: their facts, their place on its time axis, and whether their events add up. */
#ifndef TT_ANALYSIS_READ_RUNS_H
#define TT_ANALYSIS_READ_RUNS_H

#include "analysis/read/catalog.h"

typedef struct {
    run_t run;
    int64_t start_ns;          /* on the wall clock; 0 if unknown */
    VECTOR(uint64_t) next_seq; /* by core; 0 before its first event */
    uint64_t skipped;          /* events before the first that we have of each core */
    uint64_t latest_ts, late;
} run_state_t;

typedef struct {
    VECTOR(run_state_t *) all;
    int64_t origin_ns;
    bool origin_is_fixed; /* an event has been given out */
    bool live;
} runs_t;

run_state_t *runs_add(runs_t *runs, text_t name);
void runs_free(runs_t *runs);

/* Takes over `info`, which came from `label`. False, after a message, if its format is too new. */
bool runs_describe(runs_t *runs, run_state_t *state, cJSON *info, catalog_t *catalog, const char *label);

/* Counts an event that has a core and a `seq`. False if that `seq` has been passed already. */
static inline bool run_account(run_state_t *state, const event_t *event)
{
    uint64_t *const next = VECTOR_AT(&state->next_seq, event->core);
    const bool is_gap = event->type == TT_LOST;
    if (event->seq < *next && !is_gap)
        return false;
    if (event->seq > *next)
        *(*next ? &state->run.missing : &state->skipped) += event->seq - *next;
    if (event->seq >= *next)
        *next = event->seq + (is_gap ? event->arg : 1);
    if (event->ts < state->latest_ts)
        state->late++;
    else
        state->latest_ts = event->ts;
    return true;
}

/* Notes what the input as a whole lacks. */
void runs_review(const runs_t *runs, catalog_t *catalog);

#endif
