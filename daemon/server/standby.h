/* A private collector has no service manager to hold its segments. So it starts a process that shares its table of
 * descriptors and sleeps. If the collector dies, that process has every segment and connection as they were at that
 * instant, even those of programs that have ended. It then becomes the next collector, and a child of the launcher. */
#ifndef TT_DAEMON_STANDBY_H
#define TT_DAEMON_STANDBY_H

#include "base/vector.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    VECTOR(int) segments, connections;
} inheritance_t;

/* Returns its pid, which it also notes in the journal, or -1. Call it before any thread is started. */
pid_t standby_start(char *const *arguments);

void standby_dismiss(pid_t standby);

/* The segments and connections that this process has open. Both vectors are to free. */
inheritance_t standby_inheritance(void);

#endif
