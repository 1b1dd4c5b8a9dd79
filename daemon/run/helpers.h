/* Drains a backlog on several threads. Each merges and encodes a slice of time into memory of its own, and the
 * collector's thread appends those to the batch in order. A round ends before the loop does anything else, so the
 * checkpoints and the lines are those of one thread. */
#ifndef TT_DAEMON_HELPERS_H
#define TT_DAEMON_HELPERS_H

#include "daemon/io/crew.h"
#include "daemon/run/run.h"

typedef struct share share_t;

typedef struct {
    crew_t crew;
    bool is_asked_for; /* by --threads; otherwise they help only a run that falls behind */
    share_t *shares;   /* one for each job that can be under way */
    uint64_t events;   /* that went this way */
} helpers_t;

void helpers_init(helpers_t *helpers, const options_t *options);

/* Whether they should help in this turn. */
bool helpers_are_due(const helpers_t *helpers, const run_t *run, uint64_t backlog, uint64_t now_ns);

/* Within a pass, with a batch open: adds at most `most_bytes` to it. Returns how many events it took; or SIZE_MAX if it
 * is no use to ask again in this pass. */
size_t helpers_drain(helpers_t *helpers, run_t *run, uint64_t most_bytes);

/* Before that run is freed. */
void helpers_forget(helpers_t *helpers, const run_t *run);

#endif
