/* Looking after the output folder: now and then a walk through it, in slices between the runs' turns, closes the runs
 * that cannot be resumed and feeds the disk cap. A private collector does neither. */
#ifndef TT_DAEMON_SURVEY_H
#define TT_DAEMON_SURVEY_H

#include "daemon/retention/cap.h"
#include "daemon/retention/recovery.h"

#include <limits.h>

/* It starts as zeros, but for both `runs`, `adopt` and `owner`. */
typedef struct {
    runs_t *runs;
    bool (*adopt)(void *owner, const cJSON *document); /* true if it will continue this open run */
    void *owner;
    cap_t cap;
    DIR *output, *user_folder;
    char user[NAME_MAX + 1];
    bool is_walking, saw_open_run;
    recovery_t *recovery;
    uint64_t unknown_runs; /* those of predecessors that it has closed, with their losses unknown */
    uint64_t due_ns, cap_due_ns, busy_ns;
} survey_t;

/* Returns when it is next due. */
uint64_t survey_step(survey_t *survey, uint64_t now_ns);

/* This run has come back: whatever was planned for its folder no longer holds. */
void survey_let_go(survey_t *survey, const char *run_id);

#endif
