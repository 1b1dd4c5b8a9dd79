/* The open runs, and what they share. */
#ifndef TT_DAEMON_RUNS_H
#define TT_DAEMON_RUNS_H

#include "daemon/run/helpers.h"
#include "daemon/run/origin.h"
#include "daemon/run/run.h"

struct runs {
    const options_t *options;
    io_t *io;
    store_t store;
    live_t live;
    watches_t watches;
    helpers_t helpers;
    steal_t steal;
    origin_t origin;
    const char *job;                           /* a JSON object for each run.json, or NULL */
    uint64_t fastest_clock_ns[TT_CLOCK_COUNT]; /* of a trial of reads; 0 until measured */
    uint64_t fastest_calls_ns;                 /* the same for system calls */
    uint64_t shared_cpu_ns;                    /* what runs_share_cpu_time() has shared out */
    bool is_near_cap;                          /* retention is about to remove something */
    uint64_t allowance; /* the bytes that each may write in a turn; 0 while retention catches up */
    bool is_stopping;
    run_t *first;                                       /* the newest */
    void (*folder_made)(void *owner, const char *path); /* before anything is written in it; or NULL */
    void *owner;
};

void runs_init(runs_t *runs, const options_t *options, io_t *io);

/* Tells `folder_made`. */
void runs_announce_folder(const runs_t *runs, uid_t uid, const char *name);

/* Shares out the CPU time that the collector has used since the last call, by the events that each run had. */
void runs_share_cpu_time(runs_t *runs);

run_t *runs_find(const runs_t *runs, uint64_t inode);
run_t *runs_find_id(const runs_t *runs, const char *id, uid_t uid);

#endif
