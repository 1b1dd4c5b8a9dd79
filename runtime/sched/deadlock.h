/* The VPs that are left when the cores have stopped. */
#ifndef TT_SCHED_DEADLOCK_H
#define TT_SCHED_DEADLOCK_H

#include <stdbool.h>

/* Prints who waits at which site. Returns whether any VP does. */
bool tt_deadlock_report(void);

/* Takes them out of the queues that they wait in, so that those objects can still be destroyed. */
void tt_deadlock_discard(void);

#endif
