#ifndef TT_DAEMON_LOCK_H
#define TT_DAEMON_LOCK_H

#include <stdbool.h>

/* Locks `fd` until this process ends. False if another collector keeps it locked; one that is dying gets a moment. */
bool lock_against_rivals(int fd, const char *path);

typedef enum { LOCK_IS_FREE, LOCK_IS_HELD, LOCK_IS_UNKNOWN } lock_state_t;

/* Whether someone holds an flock on it. NFS answers only for a file that is open for writing. */
lock_state_t lock_probe(int fd);

#endif
