/* What the runtime's C tests share. */
#ifndef TT_TESTS_RUNTIME_SUPPORT_H
#define TT_TESTS_RUNTIME_SUPPORT_H

#include "tests/check.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <ticktrail/channel.h>
#include <ticktrail/task.h>
#include <ticktrail/thread.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MILLISECOND INT64_C(1000000)

/* Under TSan each VP is as dear as a thread. */
#if defined(__SANITIZE_THREAD__)
#define UNDER_TSAN 1
#elif defined(__has_feature)
#define UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define UNDER_TSAN 0
#endif

/* Runs a test on one core and on all, with one slot and several, with fast paths and without. */
#define RUN_EVERY_WAY(test) run_every_way(#test, test)

static inline void run_every_way(const char *name, void *(*test)(void *))
{
    for (unsigned way = 0; way < 8; way++) {
        const tt_config_t config = {
            .cores = way & 1 ? 1 : 4, .slots = way & 2 ? 3 : 1, .flags = way & 4 ? TT_ALWAYS_SUSPEND : 0};
        fprintf(stderr, "%s: up to %u cores, %u slots, flags %d\n", name, config.cores, config.slots,
                (int)config.flags);
        CHECK_EQ(tt_run(&config, test, NULL), 0);
    }
}

static inline tt_thread_t start(void *(*function)(void *), void *arg)
{
    tt_thread_t thread = NULL;
    CHECK_EQ(tt_thread_create(&thread, NULL, function, arg), 0);
    return thread;
}

static inline intptr_t finish(tt_thread_t thread)
{
    void *result = NULL;
    CHECK_EQ(tt_thread_join(thread, &result), 0);
    return (intptr_t)result;
}

/* Runs function(0) to function(count - 1) as threads, and adds up their results. */
static inline intptr_t run_threads(intptr_t count, void *(*function)(void *))
{
    tt_thread_t *const threads = calloc((size_t)count, sizeof(tt_thread_t));
    CHECK(threads);
    for (intptr_t i = 0; i < count; i++)
        threads[i] = start(function, (void *)i);
    intptr_t sum = 0;
    for (intptr_t i = 0; i < count; i++)
        sum += finish(threads[i]);
    free(threads);
    return sum;
}

static inline void *identity(void *arg)
{
    return arg;
}

static inline int64_t now_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline struct timespec as_timespec(int64_t ns)
{
    return (struct timespec){ns / 1000000000, ns % 1000000000};
}

static inline void sleep_for(int64_t ns)
{
    const struct timespec duration = as_timespec(ns);
    CHECK_EQ(tt_nanosleep(&duration, NULL), 0);
}

#endif
