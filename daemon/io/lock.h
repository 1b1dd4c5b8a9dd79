#ifndef TT_DAEMON_LOCK_H
#define TT_DAEMON_LOCK_H

#include <stdbool.h>

/* Locks `fd` until this process ends. False if another collector keeps it locked; one that is dying gets a moment. */
bool lock_against_rivals(int fd);

#endif
