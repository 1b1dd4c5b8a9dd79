/* --max-disk. A survey shows it each of our runs' folders; then it removes the oldest of what it was shown. */
#ifndef TT_DAEMON_CAP_H
#define TT_DAEMON_CAP_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { CAP_KEEP, CAP_WHOLE, CAP_PARTS } cap_removal_t;

/* For `status`. */
typedef struct {
    uint64_t runs, parts, bytes;
} cap_removed_t;

extern cap_removed_t cap_removed;

/* As last measured, plus what has been written since. */
uint64_t cap_used(void);

bool cap_is_near(void);

/* Whether anything was written since the last survey began. */
bool cap_is_filling(void);

/* A run has ended, and its folder takes more room than its events. */
void cap_count_documents(void);

void cap_begin_survey(void);

/* `path` is from the output folder. */
void cap_measure(int folder, const char *path, const char *run_id, cap_removal_t removal);

void cap_end_survey(void);

/* Removes one run or part, if need be. Returns whether there is more to do. */
bool cap_step(int output);

#endif
