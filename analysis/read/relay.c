#include "analysis/read/relay.h"

#include "base/alloc.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

enum { BATCH_EVENTS = 4096, BATCHES = 8 };

/* One that is not full is the last. */
typedef struct {
    size_t count;
    event_t events[BATCH_EVENTS];
} batch_t;

typedef struct {
    event_taker_t *take;
    void *context;
    sem_t empty, filled;
    batch_t batches[BATCHES];
} relay_t;

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static bool take_batch(relay_t *relay, size_t turn)
{
    await(&relay->filled);
    const batch_t *const batch = &relay->batches[turn % BATCHES];
    const size_t count = batch->count;
    for (size_t i = 0; i < count; i++)
        relay->take(relay->context, &batch->events[i]);
    sem_post(&relay->empty);
    return count == BATCH_EVENTS;
}

static void *take_batches(void *relay)
{
    for (size_t turn = 0; take_batch(relay, turn); turn++)
        continue;
    return NULL;
}

/* The thread takes no signals: SIGINT has to interrupt the reader. */
static bool start_taker(pthread_t *thread, relay_t *relay)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, take_batches, relay) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

input_status_t relay_events(input_t *input, event_taker_t *take, void *context)
{
    relay_t *const relay = xcalloc(1, sizeof *relay);
    relay->take = take;
    relay->context = context;
    sem_init(&relay->empty, 0, BATCHES);
    sem_init(&relay->filled, 0, 0);
    pthread_t thread;
    const bool has_thread = start_taker(&thread, relay);
    input_status_t status = INPUT_EVENT;
    for (size_t turn = 0; status == INPUT_EVENT; turn++) {
        await(&relay->empty);
        batch_t *const batch = &relay->batches[turn % BATCHES];
        status = input_fill(input, batch->events, BATCH_EVENTS, &batch->count);
        sem_post(&relay->filled);
        if (!has_thread)
            take_batch(relay, turn);
    }
    if (has_thread)
        pthread_join(thread, NULL);
    sem_destroy(&relay->empty);
    sem_destroy(&relay->filled);
    free(relay);
    return status;
}
