/* Gives each thread a reader, from its first reading to its end. */
#ifndef TT_COUNTERS_THREADS_H
#define TT_COUNTERS_THREADS_H

#include "runtime/counters/reader.h"

typedef struct {
    const tt_plan_t *plan;
    tt_on_trouble_t *on_trouble;
    bool (*in_signal_handler)(void);
    bool by_default; /* nobody asked for these counters, so they are not worth any risk */
} tt_thread_policy_t;

/* Set by a reading that found the thread with just two counters, both read in user space, as is the default wherever
 * there is a PMU. Anyone may clear it, and must after a fork. */
extern _Thread_local const tt_group_t *tt_thread_pair __attribute__((tls_model("initial-exec"), visibility("hidden")));

#define TT_PAIR_COLUMNS 3u

/* Once, before the others. */
void tt_threads_start(const tt_thread_policy_t *policy);

/* As tt_reader_read(), for the calling thread. Safe in a signal handler. */
uint32_t tt_thread_read(uint64_t *values);

/* In a forked child, before any reading. */
void tt_threads_after_fork(void);

#endif
