/* --max-disk. A survey shows it each of our runs' folders; then it removes the oldest of what it was shown. */
#ifndef TT_DAEMON_CAP_H
#define TT_DAEMON_CAP_H

#include "base/vector.h"
#include "daemon/run/runs.h"

/* What an open run takes at the least, once its closed parts are removed. */
#define CAP_OPEN_RUN_BYTES (8 * FILE_BLOCK)

/* An ended run, or one file of an open run's closed part. */
typedef struct {
    uint64_t written_ns, bytes;
    uint32_t part;  /* PART_OPEN: the whole run */
    uint64_t inode; /* of an open run's segment */
    bool is_spared, is_snapshot;
    char run_id[RUN_ID_BYTES];
    char *path;
} piece_t;

typedef struct {
    runs_t *runs;
    VECTOR(piece_t) pieces;
    size_t next_piece;
    uint64_t measured, written_before;    /* by the last survey, and what had been written when it began */
    uint64_t measuring, written_at_start; /* the same of the one under way */
    uint64_t pinned, pinned_so_far;       /* bytes, by those two surveys */
    uint64_t written_meanwhile;           /* during the last survey, which may have measured it */
    uint64_t ceiling;                     /* where writing waits for the next survey, if that is over the cap */
    uint64_t over_since_ns;               /* nothing more could be removed, and it did not fit; else 0 */
    bool has_warned;
    struct {
        uint64_t runs, parts, bytes;
    } removed;
} cap_t;

/* As last measured, plus what has been written since that survey began. Some may be counted twice. */
uint64_t cap_used(const cap_t *cap);

bool cap_is_near(const cap_t *cap);

/* Whether anything was written since the last survey began. */
bool cap_is_filling(const cap_t *cap);

/* Shares the room that is left among the runs, for their next turn. Returns whether those that waited may go on. */
bool cap_share_room(cap_t *cap);

/* Whether all writing has stopped for want of room. */
bool cap_awaits_survey(const cap_t *cap);

/* After a survey, whatever it has freed: writing must not wait for what cannot be removed. */
void cap_grant_room(cap_t *cap);

void cap_begin_survey(cap_t *cap);

/* `path` is from the output folder. With a `writer`, its closed parts may go; without, all of it, if `is_over`. */
void cap_measure(cap_t *cap, int folder, const char *path, const cJSON *document, const run_t *writer, bool is_over);

/* Leaves that run's folder alone until it is measured again. */
void cap_spare(cap_t *cap, const char *run_id);

void cap_end_survey(cap_t *cap);

/* Removes one run or part, if need be. Returns whether there is more to do. */
bool cap_step(cap_t *cap, int output);

#endif
