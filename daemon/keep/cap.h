/* --max-disk. A survey shows it each of our runs' folders; then it removes the oldest of what it was shown. */
#ifndef TT_DAEMON_CAP_H
#define TT_DAEMON_CAP_H

#include "daemon/run.h"

/* For `status`. */
typedef struct {
    uint64_t runs, parts, bytes;
} cap_removed_t;

extern cap_removed_t cap_removed;

/* As last measured, plus what has been written since that survey began. Some may be counted twice. */
uint64_t cap_used(void);

bool cap_is_near(void);

/* Whether anything was written since the last survey began. */
bool cap_is_filling(void);

/* A run has ended, and its folder takes more room than its events. */
void cap_count_documents(void);

void cap_begin_survey(void);

/* `path` is from the output folder. With a `writer`, its closed parts may go; without, all of it, if `is_over`. */
void cap_measure(int folder, const char *path, const char *run_id, const run_t *writer, bool is_over);

/* Leaves that run's folder alone until it is measured again. */
void cap_spare(const char *run_id);

void cap_end_survey(void);

/* Removes one run or part, if need be. Returns whether there is more to do. */
bool cap_step(int output);

#endif
