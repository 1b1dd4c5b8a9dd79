/* A segment that crashes the collector would come back to every successor, from systemd's store or from its program. So
 * a crash is noted in the segment that was being served, and one with too many is refused. A kill is nobody's fault. */
#ifndef TT_DAEMON_BLAME_H
#define TT_DAEMON_BLAME_H

#include "daemon/source/source.h"

/* Catches faults, and the SIGABRT of systemd's watchdog. They stay fatal. */
void blame_init(void);

/* A crash from now on is this segment's doing; with NULL, nobody's. */
void blame_set(const source_t *source);

/* NULL, or why the segment is no longer served. */
const char *blame_verdict(const source_t *source);

#endif
