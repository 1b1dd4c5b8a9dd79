/* What the plain programs share, to put their threads in a known order. */
#ifndef TT_TESTS_ADAPTERS_PLAIN_H
#define TT_TESTS_ADAPTERS_PLAIN_H

#include "tests/check.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static _Atomic pid_t started_tid;

static inline struct timespec in_ms(clockid_t clock, long ms)
{
    struct timespec time;
    clock_gettime(clock, &time);
    const long ns = time.tv_nsec + ms % 1000 * 1000000;
    return (struct timespec){time.tv_sec + ms / 1000 + ns / 1000000000, ns % 1000000000};
}

static __attribute__((noinline, unused)) void burn_ms(long ms)
{
    const struct timespec until = in_ms(CLOCK_THREAD_CPUTIME_ID, ms);
    for (struct timespec now = {0};
         now.tv_sec < until.tv_sec || (now.tv_sec == until.tv_sec && now.tv_nsec < until.tv_nsec);)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
}

/* 0 for a thread that is gone. */
static inline char state_of(pid_t tid)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    FILE *file = fopen(path, "r");
    if (file && fscanf(file, "%*d %*s %c", &state) != 1)
        state = 0;
    if (file)
        fclose(file);
    return state;
}

static inline void await_state(pid_t tid, char state)
{
    for (int seen = 0; seen < 3; usleep(1000))
        seen = state_of(tid) == state ? seen + 1 : 0;
}

static inline void *run(void *function)
{
    started_tid = gettid();
    ((void (*)(void))function)();
    return NULL;
}

static inline pthread_t start(void (*function)(void))
{
    pthread_t thread;
    started_tid = 0;
    CHECK(pthread_create(&thread, NULL, run, (void *)function) == 0);
    while (!started_tid)
        usleep(100);
    return thread;
}

static inline pthread_t start_sleeper(void (*function)(void))
{
    const pthread_t thread = start(function);
    await_state(started_tid, 'S');
    return thread;
}

static inline void join(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

#endif
