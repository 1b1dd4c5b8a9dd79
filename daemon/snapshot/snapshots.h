/* The flight recorder's snapshots. A trigger opens one, which gathers until a little after it, and takes in the
 * triggers that come meanwhile. Once every run that it covers has been drained that far, it is sealed: it takes an
 * excerpt of each one's window, and writes those one after another.
 *
 * Under ticktraild a snapshot covers the run that fired. Under a private collector it covers the whole job. */
#ifndef TT_DAEMON_SNAPSHOTS_H
#define TT_DAEMON_SNAPSHOTS_H

#include "daemon/run/runs.h"
#include "daemon/snapshot/limiter.h"

typedef struct snapshot snapshot_t;

/* Someone who waits for snapshots. Whoever brings `holders` to 0 frees it, with snapshot_order_release(). */
typedef struct {
    uint32_t holders; /* the asker, and each snapshot that is not yet written */
    cJSON *folders;
    int error;
} snapshot_order_t;

typedef struct {
    runs_t *runs;
    snapshot_t *first; /* the oldest */
    limiter_t limiter;
    uint64_t last_number;
    uint64_t now_ns;   /* as of the last step */
    uint64_t death_ns; /* from the launcher, which alone sees a kill of a program that only the kernel records */
    struct {
        uint64_t triggers, skipped; /* all that fired; those in no snapshot */
        uint64_t written, failed;   /* snapshots */
        uint64_t dropped_bytes;     /* from windows, to stay within --max-kept */
        uint64_t cut_events;        /* from snapshots, by --max-size */
    } totals;
} snapshots_t;

void snapshots_init(snapshots_t *snapshots, runs_t *runs);

/* After the runs' turns. It also trims the windows, and decides which ended runs stay. Returns when it is next due. */
uint64_t snapshots_step(snapshots_t *snapshots, uint64_t now_ns);

snapshot_order_t *snapshot_order_new(void);
void snapshot_order_release(snapshot_order_t *order);

/* For `ticktrail snapshot`. It is never rate-limited, but returns false while too many snapshots await the disk. */
bool snapshots_take(snapshots_t *snapshots, run_t *run, snapshot_order_t *order);

/* The status document's `keep_last`. */
cJSON *snapshots_describe(const snapshots_t *snapshots);

/* A run's or the collector's `triggers`. */
cJSON *rules_describe(const rules_t *rules);

#endif
