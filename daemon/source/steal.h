/* The time that the hypervisor has taken from each CPU. */
#ifndef TT_DAEMON_STEAL_H
#define TT_DAEMON_STEAL_H

#include <stdint.h>

/* Reads it again, unless the last reading is recent. */
void steal_refresh(uint64_t now_ns);

/* Nanoseconds since boot, as last read. */
uint64_t steal_total(uint32_t cpu);

#endif
