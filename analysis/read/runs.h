/* The runs of an input: their facts, their place on its time axis, and whether their events add up. */
#ifndef TT_ANALYSIS_READ_RUNS_H
#define TT_ANALYSIS_READ_RUNS_H

#include "analysis/read/catalog.h"
#include "analysis/read/host_clock.h"

typedef struct {
    run_t run;
    const char *folder;        /* where its run.json lies, or NULL; the ledger owns it */
    int64_t start_ns;          /* on the wall clock; 0 if unknown */
    const host_clock_t *clock; /* NULL unless hosts' clocks were corrected */
    int64_t wall_offset_ns;    /* with a `clock`: what `offset_ns` was before */
    uint32_t layout;           /* of its modules; 0 until it is needed */
    VECTOR(uint64_t) next_seq; /* by core; 0 before its first event */
    uint64_t skipped;          /* events before the first that we have of each core */
    uint64_t latest_ts;
    uint64_t late, late_in_a_row, most_late_in_a_row;
    uint64_t late_behind;        /* `latest_ts` when the last late event came */
    bool has_parts, lacks_parts; /* closed ones */
    bool is_skimmed;             /* so gaps in `seq` are ours */
    bool was_found;              /* in a folder of runs, rather than named */
} run_ledger_t;

typedef struct {
    VECTOR(run_ledger_t *) all;
    int64_t origin_ns, aligned_ns;
    host_clock_t *clocks; /* of the hosts that have ranks, if those are several */
    size_t clock_count;
    bool origin_is_fixed; /* an event has been given out */
    bool live;
} runs_t;

run_ledger_t *runs_add(runs_t *runs, text_t name);
void runs_free(runs_t *runs);

/* Takes over `info`, which came from `label`. False, after a message, if its format is too new. */
bool runs_describe(runs_t *runs, run_ledger_t *ledger, cJSON *info, catalog_t *catalog, const char *label);

/* Gives each run its `offset_ns`, after runs_describe(). */
void runs_align(runs_t *runs);

bool info_is_kernel(const cJSON *info);

/* What is the same for a run and its copies, to be freed; NULL if run.json does not say. */
char *run_identity(const cJSON *info);
bool run_is_same(const cJSON *info, const cJSON *other);

void run_count_late(run_ledger_t *ledger);

/* Counts an event that has a core and a `seq`. False if that `seq` has been passed already. */
static inline bool run_account(run_ledger_t *ledger, const event_t *event)
{
    uint64_t *const next = VECTOR_AT(&ledger->next_seq, event->core);
    const bool is_gap = event->type == TT_LOST;
    if (event->seq < *next && !is_gap)
        return false;
    if (event->seq > *next && !ledger->is_skimmed)
        *(*next ? &ledger->run.missing : &ledger->skipped) += event->seq - *next;
    if (event->seq >= *next)
        *next = event->seq + (is_gap ? event->arg : 1);
    if (event->ts < ledger->latest_ts)
        run_count_late(ledger);
    else
        ledger->latest_ts = event->ts;
    return true;
}

#endif
