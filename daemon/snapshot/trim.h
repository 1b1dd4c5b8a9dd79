/* Keeps the windows to --keep-last and --max-kept. */
#ifndef TT_DAEMON_TRIM_H
#define TT_DAEMON_TRIM_H

#include "daemon/run/runs.h"

/* It also sets each run's `lingers`. Returns the bytes that it dropped early, for want of memory. */
uint64_t trim_windows(runs_t *runs, uint64_t now_ns);

/* Whether the window is about to lose what came at `ns`, if it has to give up more. */
bool trim_would_reach(const run_t *run, uint64_t ns);

/* Whether an ended run still belongs in a snapshot that is triggered at `ns`. */
bool trim_is_recent(const run_t *run, uint64_t ns);

#endif
