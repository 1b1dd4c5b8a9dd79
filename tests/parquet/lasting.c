/* lasting ROUNDS: many short events, among a few things that last. A span covers it all; one thread holds a lock for
 * the middle of it while another waits; a third is seldom heard from; short threads come and go.
 * It runs on the runtime, or with PLAIN on pthreads. */
#include "tests/check.h"

#include <ticktrail/trace.h>

#ifdef PLAIN
#include <pthread.h>
#define NAMED(name) pthread_##name
#define THREAD(name) pthread_##name
#else
#include <ticktrail/thread.h>
#define NAMED(name) tt_##name
#define THREAD(name) tt_thread_##name
#endif

static NAMED(mutex_t) busy, held;
static NAMED(barrier_t) turns;
static long rounds;

static void *step(void *unused)
{
    tt_begin(tt_name("step"), 0);
    NAMED(mutex_lock)(&busy);
    tt_mark(tt_name("inside"), 0);
    NAMED(mutex_unlock)(&busy);
    tt_end(tt_name("step"), 0);
    return unused;
}

static void *work(void *unused)
{
    for (long round = 0; round < rounds; round++) {
        THREAD(t) helper;
        step(NULL);
        if (round % 200 == 0)
            CHECK(THREAD(create)(&helper, NULL, step, NULL) == 0 && THREAD(join)(helper, NULL) == 0);
    }
    return unused;
}

static void *wait_long(void *unused)
{
    tt_begin(tt_name("waiting"), 1);
    NAMED(mutex_lock)(&held);
    NAMED(mutex_unlock)(&held);
    tt_end(tt_name("waiting"), 2);
    return unused;
}

static void *look_in(void *unused)
{
    for (uint64_t turn = 0; turn < 2; turn++) {
        tt_begin(tt_name("look"), turn);
        tt_value(tt_name("turn"), turn);
        tt_end(tt_name("look"), turn);
        NAMED(barrier_wait)(&turns);
    }
    return unused;
}

static void work_in_two(const char *name)
{
    THREAD(t) other;
    tt_begin(tt_name(name), 0);
    CHECK(THREAD(create)(&other, NULL, work, NULL) == 0);
    work(NULL);
    CHECK(THREAD(join)(other, NULL) == 0);
    tt_end(tt_name(name), 0);
}

static void *play(void *unused)
{
    THREAD(t) waiter, looker;
    NAMED(mutex_init)(&busy, NULL);
    NAMED(mutex_init)(&held, NULL);
    NAMED(barrier_init)(&turns, NULL, 2);
    tt_begin(tt_name("all"), 0);
    CHECK(THREAD(create)(&looker, NULL, look_in, NULL) == 0);
    work_in_two("first");
    NAMED(mutex_lock)(&held);
    CHECK(THREAD(create)(&waiter, NULL, wait_long, NULL) == 0);
    work_in_two("second");
    NAMED(barrier_wait)(&turns);
    work_in_two("third");
    NAMED(mutex_unlock)(&held);
    work_in_two("last");
    NAMED(barrier_wait)(&turns);
    CHECK(THREAD(join)(waiter, NULL) == 0 && THREAD(join)(looker, NULL) == 0);
    tt_end(tt_name("all"), 0);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    rounds = strtol(argv[1], NULL, 10);
#ifdef PLAIN
    return play(NULL) != NULL;
#else
    return tt_run(NULL, play, NULL);
#endif
}
