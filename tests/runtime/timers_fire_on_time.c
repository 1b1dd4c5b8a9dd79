#include "tests/runtime/support.h"

enum { SLEEPERS = 60 };

static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
static tt_cond_t conds[SLEEPERS];
static int64_t epoch;
static int waiting;

static void *sleep_a_while(void *arg)
{
    const int64_t duration = (intptr_t)arg * 37 % SLEEPERS * 50000, before = now_on(CLOCK_MONOTONIC);
    sleep_for(duration);
    return (void *)(intptr_t)(now_on(CLOCK_MONOTONIC) - before >= duration);
}

static void *no_sleep_is_cut_short(void *arg)
{
    CHECK_EQ(run_threads(SLEEPERS, sleep_a_while), SLEEPERS);
    CHECK(tt_nanosleep(&(struct timespec){0, 1000000000}, NULL) == -1 && errno == EINVAL);
    return arg;
}

static void *lock_in_vain(void *arg)
{
    const int64_t deadline = now_on(CLOCK_REALTIME) + MILLISECOND;
    const struct timespec time = as_timespec(deadline);
    CHECK_EQ(tt_mutex_timedlock(&mutex, &time), ETIMEDOUT);
    CHECK(now_on(CLOCK_REALTIME) >= deadline);
    CHECK_EQ(tt_mutex_timedlock(&mutex, &(struct timespec){-5, 0}), ETIMEDOUT);
    CHECK_EQ(tt_mutex_timedlock(&mutex, &(struct timespec){0, -1}), EINVAL);
    return arg;
}

static void *lock_patiently(void *arg)
{
    CHECK_EQ(tt_mutex_timedlock(&mutex, &(struct timespec){INT64_MAX, 0}), 0);
    CHECK_EQ(tt_mutex_unlock(&mutex), 0);
    return arg;
}

static void *a_timed_lock_gives_up(void *arg)
{
    tt_mutex_lock(&mutex);
    tt_thread_t patient = start(lock_patiently, NULL);
    run_threads(3, lock_in_vain);
    CHECK_EQ(tt_mutex_unlock(&mutex), 0);
    finish(patient);
    return arg;
}

/* The odd ones time out. The even ones would wait an hour, and hold up tt_run() if their timers stayed. */
static void *wait_on_own(void *arg)
{
    const intptr_t index = (intptr_t)arg;
    const int64_t deadline = epoch + index * 37 % SLEEPERS * 50000 + (index % 2 ? 0 : 3600000 * MILLISECOND);
    const struct timespec time = as_timespec(deadline);
    tt_mutex_lock(&mutex);
    waiting++;
    CHECK_EQ(tt_cond_timedwait(&conds[index], &mutex, &time), index % 2 ? ETIMEDOUT : 0);
    CHECK(index % 2 == 0 || now_on(CLOCK_MONOTONIC) >= deadline);
    CHECK_EQ(tt_mutex_unlock(&mutex), 0);
    return NULL;
}

static void *signal_the_even(void *arg)
{
    for (bool all_wait = false; !all_wait; tt_yield()) {
        tt_mutex_lock(&mutex);
        all_wait = waiting == SLEEPERS;
        tt_mutex_unlock(&mutex);
    }
    for (int i = 0; i < SLEEPERS; i += 2) {
        tt_cond_signal(&conds[i * 7 % SLEEPERS]);
        sleep_for(20000);
    }
    return arg;
}

static void *cancelled_timers_leave_the_rest(void *arg)
{
    tt_condattr_t attr;
    clockid_t clock = -1;
    CHECK_EQ(tt_condattr_init(&attr), 0);
    CHECK_EQ(tt_condattr_setclock(&attr, CLOCK_THREAD_CPUTIME_ID), EINVAL);
    CHECK_EQ(tt_condattr_setclock(&attr, CLOCK_MONOTONIC), 0);
    CHECK(tt_condattr_getclock(&attr, &clock) == 0 && clock == CLOCK_MONOTONIC);
    for (int i = 0; i < SLEEPERS; i++)
        tt_cond_init(&conds[i], &attr);
    CHECK_EQ(tt_condattr_destroy(&attr), 0);
    waiting = 0;
    epoch = now_on(CLOCK_MONOTONIC);
    tt_thread_t signaller = start(signal_the_even, NULL);
    run_threads(SLEEPERS, wait_on_own);
    finish(signaller);
    return arg;
}

static void *race_the_clock(void *arg)
{
    for (int round = 0; round < 200; round++) {
        const struct timespec time = as_timespec(now_on(CLOCK_MONOTONIC) + round % 20 * 300);
        tt_mutex_lock(&mutex);
        const int result = tt_cond_timedwait(&conds[0], &mutex, &time);
        CHECK(result == 0 || result == ETIMEDOUT);
        waiting++;
        CHECK_EQ(tt_mutex_unlock(&mutex), 0);
        tt_cond_signal(&conds[0]);
    }
    return arg;
}

static void *a_signal_and_a_timeout_wake_once(void *arg)
{
    waiting = 0;
    run_threads(8, race_the_clock);
    CHECK_EQ(waiting, 8 * 200);
    CHECK_EQ(tt_cond_destroy(&conds[0]), 0);
    return arg;
}

int main(void)
{
    RUN_EVERY_WAY(no_sleep_is_cut_short);
    RUN_EVERY_WAY(a_timed_lock_gives_up);
    RUN_EVERY_WAY(cancelled_timers_leave_the_rest);
    RUN_EVERY_WAY(a_signal_and_a_timeout_wake_once);
    return 0;
}
