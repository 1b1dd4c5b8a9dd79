#include "tests/runtime/support.h"

enum { THREADS = 6, ROUNDS = 1000 };

static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
static tt_cond_t changed = TT_COND_INITIALIZER;
static tt_barrier_t barrier;
static intptr_t shared;

static void *increment(void *arg)
{
    for (int round = 0; round < ROUNDS; round++) {
        if ((intptr_t)arg % 3 == 0) {
            while (tt_mutex_trylock(&mutex) != 0)
                continue;
        } else {
            CHECK_EQ(tt_mutex_lock(&mutex), 0);
        }
        const intptr_t seen = shared;
        if (round % 50 == 0)
            tt_yield();
        shared = seen + 1;
        CHECK_EQ(tt_mutex_unlock(&mutex), 0);
    }
    return NULL;
}

static void *a_mutex_excludes(void *arg)
{
    shared = 0;
    run_threads(THREADS, increment);
    CHECK_EQ(shared, THREADS * ROUNDS);
    CHECK_EQ(tt_mutex_destroy(&mutex), 0);
    return arg;
}

static void *meddle(void *held)
{
    CHECK_EQ(tt_mutex_unlock(held), EPERM);
    CHECK_EQ(tt_mutex_trylock(held), EBUSY);
    CHECK_EQ(tt_cond_wait(&changed, held), EPERM);
    return NULL;
}

static void init_with_type(tt_mutex_t *typed, int type)
{
    tt_mutexattr_t attr;
    int seen = -1;
    CHECK_EQ(tt_mutexattr_init(&attr), 0);
    CHECK_EQ(tt_mutexattr_settype(&attr, 9), EINVAL);
    CHECK_EQ(tt_mutexattr_settype(&attr, type), 0);
    CHECK(tt_mutexattr_gettype(&attr, &seen) == 0 && seen == type);
    CHECK_EQ(tt_mutex_init(typed, &attr), 0);
    CHECK_EQ(tt_mutexattr_destroy(&attr), 0);
}

static void *signal_under(void *lock)
{
    CHECK_EQ(tt_mutex_lock(lock), 0);
    CHECK_EQ(tt_cond_signal(&changed), 0);
    CHECK_EQ(tt_mutex_unlock(lock), 0);
    return NULL;
}

static void *mutex_types_differ(void *arg)
{
    tt_mutex_t typed;
    init_with_type(&typed, TT_MUTEX_ERRORCHECK);
    CHECK_EQ(tt_mutex_unlock(&typed), EPERM);
    CHECK_EQ(tt_mutex_lock(&typed), 0);
    CHECK_EQ(tt_mutex_lock(&typed), EDEADLK);
    CHECK_EQ(tt_mutex_trylock(&typed), EBUSY);
    CHECK_EQ(tt_mutex_destroy(&typed), EBUSY);
    finish(start(meddle, &typed));
    CHECK_EQ(tt_mutex_unlock(&typed), 0);

    init_with_type(&typed, TT_MUTEX_RECURSIVE);
    CHECK(tt_mutex_lock(&typed) == 0 && tt_mutex_trylock(&typed) == 0 && tt_mutex_lock(&typed) == 0);
    tt_thread_t signaller = start(signal_under, &typed);
    CHECK_EQ(tt_cond_wait(&changed, &typed), 0);
    finish(signaller);
    for (int depth = 3; depth > 0; depth--) {
        finish(start(meddle, &typed));
        CHECK_EQ(tt_mutex_unlock(&typed), 0);
    }
    CHECK_EQ(tt_mutex_unlock(&typed), EPERM);
    return arg;
}

static void *take_turns(void *arg)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        tt_mutex_lock(&mutex);
        while (shared % THREADS != (intptr_t)arg)
            CHECK_EQ(tt_cond_wait(&changed, &mutex), 0);
        shared++;
        CHECK_EQ(tt_mutex_unlock(&mutex), 0);
        CHECK_EQ(tt_cond_broadcast(&changed), 0);
    }
    return NULL;
}

/* A lost wake-up ends in EDEADLK. */
static void *no_wake_up_is_lost(void *arg)
{
    shared = 0;
    run_threads(THREADS, take_turns);
    CHECK_EQ(shared, THREADS * ROUNDS / 10);
    return arg;
}

static void *wait_once(void *arg)
{
    tt_mutex_lock(&mutex);
    shared++;
    tt_cond_wait(&changed, &mutex);
    shared--;
    tt_mutex_unlock(&mutex);
    return arg;
}

static void await_waiters(intptr_t count)
{
    for (bool are_there = false; !are_there; tt_yield()) {
        tt_mutex_lock(&mutex);
        are_there = shared == count;
        tt_mutex_unlock(&mutex);
    }
}

static void *a_signal_wakes_the_oldest_waiter_only(void *arg)
{
    shared = 0;
    tt_thread_t older = start(wait_once, NULL);
    await_waiters(1);
    tt_thread_t younger = start(wait_once, NULL);
    await_waiters(2);
    tt_cond_signal(&changed);
    finish(older);
    CHECK_EQ(tt_cond_destroy(&changed), EBUSY);
    tt_cond_signal(&changed);
    finish(younger);
    CHECK_EQ(tt_cond_destroy(&changed), 0);
    return arg;
}

static void *keep_in_step(void *arg)
{
    static int rounds[THREADS];
    intptr_t serial = 0;
    for (int round = 0; round < ROUNDS / 10; round++) {
        rounds[(intptr_t)arg] = round;
        serial += tt_barrier_wait(&barrier) == TT_BARRIER_SERIAL_THREAD;
        for (int other = 0; other < THREADS; other++)
            CHECK_EQ(rounds[other], round);
        tt_barrier_wait(&barrier);
    }
    return (void *)serial;
}

static void *a_barrier_keeps_threads_in_step(void *arg)
{
    tt_barrierattr_t attr;
    CHECK_EQ(tt_barrierattr_init(&attr), 0);
    CHECK_EQ(tt_barrier_init(&barrier, &attr, 0), EINVAL);
    CHECK_EQ(tt_barrier_init(&barrier, &attr, THREADS), 0);
    CHECK_EQ(tt_barrierattr_destroy(&attr), 0);
    CHECK_EQ(run_threads(THREADS, keep_in_step), ROUNDS / 10);
    CHECK_EQ(tt_barrier_destroy(&barrier), 0);
    return arg;
}

int main(void)
{
    RUN_EVERY_WAY(a_mutex_excludes);
    RUN_EVERY_WAY(mutex_types_differ);
    RUN_EVERY_WAY(no_wake_up_is_lost);
    RUN_EVERY_WAY(a_signal_wakes_the_oldest_waiter_only);
    RUN_EVERY_WAY(a_barrier_keeps_threads_in_step);
    return 0;
}
