#ifndef TT_DAEMON_WALL_H
#define TT_DAEMON_WALL_H

#include <stdint.h>

#define WALL_BYTES 48

/* Writes "2026-12-25T11:30:52.123456789Z" and a NUL, and returns the NUL's place. */
char *wall_print(char *out, uint64_t unix_ns);

#endif
