/* Reads an input on the calling thread while a second thread takes its events, since each is about half the work. */
#ifndef TT_ANALYSIS_READ_RELAY_H
#define TT_ANALYSIS_READ_RELAY_H

#include "analysis/read/input.h"

#include <pthread.h>

typedef void event_taker_t(void *context, const event_t *event);

/* Reads to INPUT_END or INPUT_ERROR, and returns once every event has been taken, in order. The reader holds `lock`
 * while it works, and so must `take` whenever it looks at the input, or at a run's facts other than index and name. */
input_status_t relay_events(input_t *input, pthread_mutex_t *lock, event_taker_t *take, void *context);

/* For code that runs with a relay or without, when `lock` is NULL. */
static inline void relay_lock(pthread_mutex_t *lock)
{
    if (lock)
        pthread_mutex_lock(lock);
}

static inline void relay_unlock(pthread_mutex_t *lock)
{
    if (lock)
        pthread_mutex_unlock(lock);
}

#endif
