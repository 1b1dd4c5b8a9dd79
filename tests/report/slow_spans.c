/* A service in which one request of 40 is slow: slow_spans sleep|work|lock|chain|pipe|deadlock. Beside it, two
 * threads contend for another lock and work in another function. A line that a report has to name ends in a comment.
 * With ON_RUNTIME, its threads are VPs. */
#include "burn.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#ifdef ON_RUNTIME
#define CALL(name) tt_##name
#define THREAD(name) tt_thread_##name
#define MUTEX TT_MUTEX_INITIALIZER
#define CONDITION TT_COND_INITIALIZER
#define NANOSLEEP tt_nanosleep
#else
#define CALL(name) pthread_##name
#define THREAD(name) pthread_##name
#define MUTEX PTHREAD_MUTEX_INITIALIZER
#define CONDITION PTHREAD_COND_INITIALIZER
#define NANOSLEEP nanosleep
#endif

#define NOINLINE __attribute__((noinline))
#define NAP(us) NANOSLEEP(&(struct timespec){.tv_nsec = (us)*1000L}, NULL)

enum { REQUESTS = 40, SLOW = 30, DELAY_US = 100000 };

static CALL(mutex_t) table_lock = MUTEX, decoy_lock = MUTEX, reply_lock = MUTEX;
static CALL(cond_t) replied = CONDITION;
static atomic_bool is_due, is_held, is_missed, is_over, has_reply;
static const char *cause;
static int channel[2];

static bool is(const char *name)
{
    return strcmp(cause, name) == 0;
}

static NOINLINE void planted(void)
{
    burn(DELAY_US);
}

static NOINLINE void decoy(int64_t us)
{
    burn(us + 1);
}

static void await(const atomic_bool *flag)
{
    while (!*flag)
        NAP(200);
}

static void *contend(void *unused)
{
    while (!is_over) {
        CALL(mutex_lock)(&decoy_lock);
        decoy(500);
        NAP(2000);
        CALL(mutex_unlock)(&decoy_lock);
        NAP(100);
    }
    return unused;
}

static void *compact(void *unused)
{
    await(&is_due);
    tt_begin(tt_name("compaction"), 0);
    CALL(mutex_lock)(&table_lock); /* holder */
    is_held = true;
    if (is("deadlock"))
        CALL(mutex_lock)(&reply_lock);
    await(&is_missed);
    planted();
    if (is("pipe") && write(channel[1], "", 1) != 1)
        _exit(1);
    CALL(mutex_unlock)(&table_lock);
    tt_end(tt_name("compaction"), 0);
    return unused;
}

static void *answer(void *unused)
{
    await(&is_held);
    CALL(mutex_lock)(&table_lock); /* backend */
    CALL(mutex_unlock)(&table_lock);
    CALL(mutex_lock)(&reply_lock);
    has_reply = true;
    CALL(cond_signal)(&replied);
    CALL(mutex_unlock)(&reply_lock);
    return unused;
}

static NOINLINE void miss(void)
{
    char byte;
    tt_mark(tt_name("cache_miss"), 0); /* mark */
    is_missed = true;
    if (is("sleep"))
        NAP(DELAY_US); /* sleeper */
    if (is("work"))
        planted();
    if (is("pipe") && read(channel[0], &byte, 1) != 1) /* reader */
        _exit(1);
    if (is("lock") || is("deadlock")) {
        CALL(mutex_lock)(&table_lock); /* victim */
        CALL(mutex_unlock)(&table_lock);
    }
    if (is("chain")) {
        CALL(mutex_lock)(&reply_lock);
        while (!has_reply)
            CALL(cond_wait)(&replied, &reply_lock); /* client */
        CALL(mutex_unlock)(&reply_lock);
    }
}

static void *serve(void *unused)
{
    const tt_name_t request = tt_name("request"), parse = tt_name("parse"), db = tt_name("db");
    for (uint64_t i = 1; i <= REQUESTS; i++) {
        if (i == SLOW && is("deadlock"))
            CALL(mutex_lock)(&reply_lock);
        is_due = i >= SLOW && !is("sleep") && !is("work");
        if (is_due)
            await(&is_held);
        tt_begin(request, i); /* request */
        tt_begin(parse, 0);
        burn(50);
        tt_end(parse, 0);
        tt_begin(db, 0);
        burn(150);
        if (i == SLOW)
            miss();
        tt_end(db, 0);
        tt_end(request, i);
        NAP(1000);
    }
    is_over = true;
    return unused;
}

static void *run_all(void *unused)
{
    void *(*const bodies[])(void *) = {contend, contend, serve, compact, answer};
    const size_t count = is("sleep") || is("work") ? 3 : is("chain") ? 5 : 4;
    THREAD(t) threads[5];
    for (size_t i = 0; i < count; i++)
        THREAD(create)(&threads[i], NULL, bodies[i], NULL);
    if (is("deadlock")) {
        await(&is_held);
        NAP(3 * DELAY_US);
        kill(getpid(), SIGKILL);
    }
    for (size_t i = 0; i < count; i++)
        THREAD(join)(threads[i], NULL);
    return unused;
}

int main(int argc, char **argv)
{
    cause = argc == 2 ? argv[1] : "";
    if (pipe(channel) != 0)
        return 1;
#ifdef ON_RUNTIME
    return tt_run(&(tt_config_t){.cores = 2}, run_all, NULL);
#else
    return run_all(NULL) != NULL;
#endif
}
