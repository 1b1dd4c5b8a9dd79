/* The time that the hypervisor has taken from each CPU. */
#ifndef TT_DAEMON_STEAL_H
#define TT_DAEMON_STEAL_H

#include "shm/segment.h"

#include <stdio.h>

typedef struct {
    uint64_t total_ns[TT_MAX_RINGS]; /* since boot, as last read */
    uint64_t due_ns;
} steal_t;

/* Reads it again, unless the last reading is recent. */
void steal_refresh(steal_t *steal, uint64_t now_ns);

/* Reads text in the form of /proc/stat. Returns how many CPUs it lists. */
uint64_t steal_parse(steal_t *steal, FILE *file);

#endif
