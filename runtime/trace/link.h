/* The connection to the collector. Nothing here blocks; all of it is signal-safe and may change errno. */
#ifndef TT_TRACE_LINK_H
#define TT_TRACE_LINK_H

#include "runtime/trace/descriptor.h"

/* Hands the segment over, now or whenever a collector appears. */
void tt_link_open(const tt_descriptor_t *segment);

/* The heartbeat is stale at tick `now`: looks for a collector, and not again for a moment. */
void tt_link_check(uint64_t now);
void tt_link_check_at_exit(void);

/* A process that could not make its rings still calls, so that its job counts it as untraced. */
void tt_link_own_up(void);

void tt_link_wake(void);

/* In a forked child, whose connection is still the parent's. */
void tt_link_forget(void);

#endif
