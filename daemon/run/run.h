/* One run, from its segment's arrival to its last line. */
#ifndef TT_DAEMON_RUN_H
#define TT_DAEMON_RUN_H

#include "daemon/live/live.h"
#include "daemon/source/drain.h"
#include "daemon/source/life.h"
#include "daemon/source/warm.h"
#include "daemon/store/folder.h"
#include "daemon/store/sink.h"
#include "daemon/window/watch.h"

#include <inttypes.h>

#define RUN_ID_BYTES 17
#define RUN_ID_FORMAT "%016" PRIx64

typedef enum {
    PHASE_WAITING, /* no event yet, so no name and no folder */
    PHASE_FLOWING,
    PHASE_DRAINING, /* it has ended, or we are stopping: taking what is left */
    PHASE_CLOSING,  /* writing run_end and run.json */
    PHASE_DONE,
} phase_t;

typedef struct runs runs_t;

typedef struct run {
    runs_t *runs;
    struct run *next;
    peer_t peer;
    char user[USER_NAME_BYTES];
    char id[RUN_ID_BYTES];
    uint64_t process_start; /* tells it from a later process with its pid */
    label_t *program;
    columns_t columns;

    source_t source;
    checkpoint_t *at;
    drain_t drain;
    warmth_t *warmth;
    sink_t sink;
    feed_t feed;
    life_t life;
    watch_t watch;

    phase_t phase;
    run_outcome_t state;
    const char *reason; /* why it is incomplete */
    bool resumable;     /* we are stopping, and it is not */
    bool stopping;
    bool tried_last_line;
    bool is_first;      /* to be charged to --max-size */
    bool is_shut_out;   /* by the bounds of the capture, before it had a folder */
    bool is_remembered; /* by `status`, once it is done */
    uint64_t until_ticks;
    uint64_t end_ts;
    uint64_t closing_since_ns;

    uint64_t due_ns, interval_ns;
    uint64_t awaited_disk_ns; /* when it last did */
    lines_t usual_slice;      /* only its sizes count */
    uint64_t usual_slice_at;  /* the events written by then */
    uint32_t revision;        /* of the header, as the feed knows it */
    bool documents_are_stale; /* run.json or schema.sql needs writing */
    uint32_t described_part;
    uint64_t documents_due_ns, verify_due_ns;
    uint64_t overhead_bytes; /* what --max-size has been charged for it, beyond its lines */

    uint32_t holders;   /* snapshots that need its segment's texts */
    bool lingers;       /* once it is done, since a snapshot may yet want its window */
    uint64_t needed_ns; /* the earliest trigger that waits for its events, or UINT64_MAX */

    uint64_t cpu_ns, unshared_events; /* see runs_share_cpu_time() */
    uint64_t rate_since_ns, rate_since_events, rate;
} run_t;

/* Takes the descriptor. NULL, with *problem, if it is no segment that fits `most_bytes`. */
run_t *run_new(runs_t *runs, int segment, const peer_t *peer, int connection, uint64_t most_bytes,
               const char **problem);

/* False while it is held, or has I/O under way; call it again. */
bool run_free(run_t *run);

/* Does what is due. Returns when it next has something to do. */
uint64_t run_step(run_t *run, uint64_t now_ns);

static inline void run_wake(run_t *run)
{
    run->due_ns = 0;
}

/* The collector is going: it takes what the rings hold, and closes the files. */
void run_stop(run_t *run);

/* Ends a run that has no folder yet, and turns its recording off. */
void run_shut_out(run_t *run);

/* Whether it ended for us before it ended for the program, so that nobody knows how many events followed. */
static inline bool run_has_unknown_rest(const run_t *run)
{
    return run->resumable || run->drain.fault || run->at->filed.state == RUN_INCOMPLETE;
}

/* Events that were recorded or dropped, as far as we have taken them. */
uint64_t run_emitted(const run_t *run);

/* Of those, the ones that are not and will not be in the files. */
uint64_t run_lost(const run_t *run, lost_place_t place);

#endif
