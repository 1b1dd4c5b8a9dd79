#ifndef TT_DAEMON_WALL_H
#define TT_DAEMON_WALL_H

#include <stdint.h>

#define WALL_BYTES 48

/* The last second printed. It starts as zeros. */
typedef struct {
    uint64_t second;
    char date[32];
} wall_t;

/* Writes "2026-12-25T11:30:52.123456789Z" and a NUL, and returns the NUL's place. */
char *wall_print(wall_t *wall, char *out, uint64_t unix_ns);

#endif
