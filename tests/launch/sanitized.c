/* Threads that synchronise in every way, so that a sanitizer which an adapter kept from seeing one reports a race.
 * With an argument, it also has the fault that the sanitizer is for. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 50 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t posted;
static int turn, entries, shares[2], handed, is_faulty;
static volatile int raced;

#ifdef OWN_OPTIONS
const char *__asan_default_options(void)
{
    return "detect_leaks=1";
}
#endif

static void *play(void *share)
{
    const int me = (int)((int *)share - shares);
    if (is_faulty)
        raced++;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&mutex);
        while (turn % 2 != me)
            pthread_cond_wait(&changed, &mutex);
        turn++;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
        pthread_rwlock_wrlock(&table);
        entries++;
        pthread_rwlock_unlock(&table);
    }
    shares[me] = 1;
    pthread_barrier_wait(&barrier);
    if (me == 0) {
        handed = shares[1];
        sem_post(&posted);
    } else {
        sem_wait(&posted);
        handed += shares[0];
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    is_faulty = argc > 1;
    pthread_t threads[2];
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&posted, 0, 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, play, &shares[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    volatile char *const block = calloc(8, 1);
    const int byte = block ? block[7 + is_faulty] : 0;
    free((char *)block);
    return printf("%d %d %d %d\n", turn, entries, handed, byte) < 0;
}
