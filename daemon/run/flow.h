/* When a run's rings are looked at, and what happens to the events there. */
#ifndef TT_DAEMON_FLOW_H
#define TT_DAEMON_FLOW_H

#include "daemon/run/run.h"

/* Polling costs CPU, so it is fast only while events flow and someone is watching. A ring that fills wakes us. */
#define WATCHED_INTERVAL_NS (TT_NS_PER_MS * 3 / 4)
#define UNWATCHED_INTERVAL_NS (8 * TT_NS_PER_MS)
#define IDLE_INTERVAL_NS (50 * TT_NS_PER_MS)

typedef enum { FLOW_CAUGHT_UP, FLOW_HAS_MORE, FLOW_AWAITS_DISK } flow_t;

/* Moves one turn's events from the rings to the files and the readers. */
flow_t flow_turn(run_t *run, uint64_t now_ns, uint64_t backlog);

/* Tells the readers and run.json of new modules and annotations. */
void flow_notice_revision(run_t *run);

/* For a program that has gone. Without an exit time, the last event is the last that we know of it. */
uint64_t flow_last_known_ts(const run_t *run);

uint64_t flow_next_poll(run_t *run, uint64_t now_ns, bool had_events);

#endif
