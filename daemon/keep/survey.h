/* Looking after the output folder: now and then a walk through it, in slices between the runs' turns, closes the runs
 * that cannot be resumed and feeds the disk cap. A private collector does neither. */
#ifndef TT_DAEMON_SURVEY_H
#define TT_DAEMON_SURVEY_H

#include <stdint.h>

/* Returns when it is next due. */
uint64_t survey_step(uint64_t now_ns);

/* This run has come back: whatever was planned for its folder no longer holds. */
void survey_let_go(const char *run_id);

#endif
