/* Threads that help the collector's own with work in memory. They start when first needed, and do no I/O. */
#ifndef TT_DAEMON_CREW_H
#define TT_DAEMON_CREW_H

#include "daemon/config/options.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Jobs are numbered from 0 in each round. */
typedef struct {
    void (*work)(void *owner, size_t job);     /* on any thread */
    size_t (*finish)(void *owner, size_t job); /* on the caller's, in order. Returns how many jobs there now are */
    void *owner;
    size_t jobs;
} round_t;

#define CREW_AHEAD_EACH 2u

typedef struct {
    uint32_t wanted, started; /* threads, the caller's too */
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_progress;
    round_t round;
    size_t claimed, finished, working;
    bool is_worked[MOST_THREADS * CREW_AHEAD_EACH];
} crew_t;

void crew_init(crew_t *crew, uint32_t threads);

/* No job is begun until the one that many before it is finished. */
static inline size_t crew_ahead(const crew_t *crew)
{
    return (size_t)crew->wanted * CREW_AHEAD_EACH;
}

/* Returns when all jobs are finished, and no thread is at work. */
void crew_run(crew_t *crew, round_t round);

#endif
