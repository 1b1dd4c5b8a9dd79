/* The clock that stamps a run's events. Signal-safe. */
#ifndef TT_SHM_CLOCK_H
#define TT_SHM_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#if defined(__x86_64__)
#include "shm/clock_x86_64.h"
#else
#include "shm/clock_arm64.h"
#endif

#define TT_NS_PER_MS UINT64_C(1000000)
#define TT_NS_PER_S UINT64_C(1000000000)

typedef enum { TT_CLOCK_COUNTER, TT_CLOCK_MONOTONIC, TT_CLOCK_COUNT } tt_clock_t;

/* One instant on a run's clock and on tt_host_ns(). */
typedef struct {
    uint64_t ticks, ns;
} tt_sync_t;

extern const char *const tt_clock_names[TT_CLOCK_COUNT];

/* Learns this process's time namespace. Call it at the start, and again after a fork. */
void tt_clock_init(void);

/* Whether the kernel keeps time by the CPU's counter, which it does only while that is steady and equal on all CPUs. */
bool tt_counter_is_trusted(void);

uint64_t tt_posix_ns(clockid_t clock);

/* CLOCK_MONOTONIC as seen outside any time namespace, so that all processes agree on it. */
uint64_t tt_host_ns(void);

tt_sync_t tt_clock_sync(tt_clock_t clock);

static inline uint64_t tt_clock_read(tt_clock_t clock)
{
    return clock == TT_CLOCK_COUNTER ? tt_counter_read() : tt_host_ns();
}

static inline uint64_t tt_clock_read_ordered(tt_clock_t clock)
{
    return clock == TT_CLOCK_COUNTER ? tt_counter_read_ordered() : tt_host_ns();
}

/* About a quarter of a second, in ticks. */
static inline uint64_t tt_clock_moment(tt_clock_t clock)
{
    return clock == TT_CLOCK_COUNTER ? tt_counter_moment() : TT_NS_PER_S / 4;
}

#endif
