/* Yield, condition hand-off, and create and join. One source serves ticktrail and pthreads, by renaming. */
#include "bench/runtime/slice.h"

#ifdef WITH_PTHREADS
#include <pthread.h>
#include <sched.h>
#define THREAD(name) pthread_##name
#define SYNC(name) pthread_##name
#define INITIALIZER(kind) PTHREAD_##kind##_INITIALIZER
#define YIELD() sched_yield()
#else
#include <ticktrail/thread.h>
#define THREAD(name) tt_thread_##name
#define SYNC(name) tt_##name
#define INITIALIZER(kind) TT_##kind##_INITIALIZER
#define YIELD() tt_yield()
#endif

static SYNC(mutex_t) mutex = INITIALIZER(MUTEX);
static SYNC(cond_t) changed = INITIALIZER(COND);
static long turn, rounds;

static long run_pair(void *(*function)(void *), long count)
{
    static long sides[] = {0, 1};
    THREAD(t) threads[2];
    rounds = count / 2;
    for (int i = 0; i < 2; i++)
        expect(THREAD(create)(&threads[i], NULL, function, &sides[i]) == 0, "cannot create a thread");
    for (int i = 0; i < 2; i++)
        THREAD(join)(threads[i], NULL);
    return 2 * rounds;
}

static void *keep_yielding(void *arg)
{
    for (long i = 0; i < rounds; i++)
        YIELD();
    return arg;
}

static void *take_turns(void *arg)
{
    const long side = *(const long *)arg;
    for (long i = 0; i < rounds; i++) {
        SYNC(mutex_lock)(&mutex);
        while (turn != side)
            SYNC(cond_wait)(&changed, &mutex);
        turn = !side;
        SYNC(mutex_unlock)(&mutex);
        SYNC(cond_signal)(&changed);
    }
    return arg;
}

static void *nothing(void *arg)
{
    return arg;
}

static long yield(long count)
{
    return run_pair(keep_yielding, count);
}

static long hand_off(long count)
{
    return run_pair(take_turns, count);
}

static long create(long count)
{
    for (long i = 0; i < count; i++) {
        THREAD(t) thread;
        expect(THREAD(create)(&thread, NULL, nothing, NULL) == 0, "cannot create a thread");
        THREAD(join)(thread, NULL);
    }
    return count;
}

static int argument_count;

static void *first(void *argv)
{
    static const measure_t measures[] = {{"yield", yield}, {"hand-off", hand_off}, {"create", create}, {NULL, NULL}};
    time_slice(measures, argument_count, argv);
    return NULL;
}

int main(int argc, char **argv)
{
    argument_count = argc;
#ifdef WITH_PTHREADS
    return first(argv) != NULL;
#else
    return tt_run(NULL, first, argv);
#endif
}
