#include "tests/runtime/support.h"

#include <string.h>

static atomic_int released, ended;

static void *await_release(void *arg)
{
    while (!released)
        tt_yield();
    ended++;
    return arg;
}

static __attribute__((noinline)) void leave(void *result)
{
    char frame[100];
    __asm__ __volatile__("" : : "r"(frame) : "memory");
    tt_thread_exit(result);
}

static void *exit_from_deep(void *arg)
{
    leave(arg);
    return NULL;
}

static void *return_self(void *arg)
{
    (void)arg;
    CHECK_EQ(tt_thread_join(tt_thread_self(), NULL), EDEADLK);
    return tt_thread_self();
}

static void *join_gives_the_result(void *arg)
{
    CHECK_EQ(run_threads(40, identity), 40 * 39 / 2);
    CHECK_EQ(run_threads(10, exit_from_deep), 45);
    tt_thread_t thread = start(return_self, NULL);
    CHECK(tt_thread_equal((tt_thread_t)finish(thread), thread));
    CHECK(!tt_thread_equal(thread, tt_thread_self()));
    CHECK_EQ(tt_thread_join(thread, NULL), ESRCH);
    CHECK_EQ(tt_thread_join(NULL, NULL), ESRCH);
    CHECK_EQ(tt_thread_create(&thread, NULL, NULL, NULL), EINVAL);
    return arg;
}

/* It ends first, and tt_run() must still wait for them. */
static void *detached_threads_cannot_be_joined(void *arg)
{
    released = 0;
    tt_thread_attr_t attr;
    int state = -1;
    CHECK_EQ(tt_thread_attr_init(&attr), 0);
    CHECK_EQ(tt_thread_attr_setdetachstate(&attr, 7), EINVAL);
    CHECK_EQ(tt_thread_attr_setdetachstate(&attr, TT_THREAD_CREATE_DETACHED), 0);
    CHECK(tt_thread_attr_getdetachstate(&attr, &state) == 0 && state == TT_THREAD_CREATE_DETACHED);
    tt_thread_t born_detached, detached_later = start(await_release, NULL);
    CHECK_EQ(tt_thread_create(&born_detached, &attr, await_release, NULL), 0);
    CHECK_EQ(tt_thread_attr_destroy(&attr), 0);
    CHECK_EQ(tt_thread_detach(detached_later), 0);
    CHECK_EQ(tt_thread_detach(detached_later), EINVAL);
    CHECK_EQ(tt_thread_join(born_detached, NULL), EINVAL);
    CHECK_EQ(tt_thread_join(detached_later, NULL), EINVAL);
    released = 1;
    return arg;
}

static void *fill_a_megabyte(void *arg)
{
    char frame[1 << 20];
    memset(frame, 1, sizeof frame);
    __asm__ __volatile__("" : : "r"(frame) : "memory");
    return arg;
}

static void *stacks_have_the_size_asked_for(void *arg)
{
    tt_thread_attr_t attr;
    size_t size = 0;
    tt_thread_attr_init(&attr);
    CHECK_EQ(tt_thread_attr_setstacksize(&attr, 100), EINVAL);
    CHECK_EQ(tt_thread_attr_setstacksize(&attr, 1100000), 0);
    CHECK(tt_thread_attr_getstacksize(&attr, &size) == 0 && size == 1100000);
    tt_thread_t thread;
    CHECK_EQ(tt_thread_create(&thread, &attr, fill_a_megabyte, (void *)5), 0);
    CHECK_EQ(finish(thread), 5);
    return fill_a_megabyte(arg);
}

/* More live values than there are callee-saved registers, of both kinds. */
static __attribute__((noinline)) double churn(intptr_t seed, bool yield)
{
    uint64_t a = seed, b = 2, c = 3, d = 5, e = 7, f = 11, g = 13, h = 17, i = 19, j = 23, k = 29;
    double p = (double)seed, q = 1, r = 2, s = 3, t = 4, u = 5, v = 6, w = 7, x = 8;
    for (int round = 0; round < 50; round++) {
        a += k, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, i += h, j ^= i, k += j;
        p = (p + x) / 2, q += p, r += q, s += r, t += s, u += t, v += u, w += v, x = w / 1024;
        if (yield)
            tt_yield();
    }
    return (double)(k % 1000) + x;
}

static void *compare_churns(void *arg)
{
    _Alignas(16) char aligned[16];
    char *volatile address = aligned;
    CHECK_EQ((uintptr_t)address % 16, 0);
    return (void *)(intptr_t)(churn((intptr_t)arg, true) == churn((intptr_t)arg, false));
}

static void *registers_survive_a_switch(void *arg)
{
    CHECK_EQ(run_threads(6, compare_churns), 6);
    return arg;
}

static void *runs_do_not_nest(void *arg)
{
    CHECK_EQ(tt_run(NULL, identity, NULL), EBUSY);
    CHECK(tt_core_count() > 0);
    return arg;
}

static void calls_outside_a_vp_are_refused(void)
{
    tt_thread_t thread;
    tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
    tt_cond_t cond = TT_COND_INITIALIZER;
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    CHECK_EQ(tt_thread_create(&thread, NULL, identity, NULL), EPERM);
    CHECK_EQ(tt_mutex_lock(&mutex), EPERM);
    CHECK_EQ(tt_cond_wait(&cond, &mutex), EPERM);
    CHECK_EQ(tt_task_spawn(&group, identity, NULL), EPERM);
    CHECK(!tt_thread_self());
    CHECK_EQ(tt_core_count(), 0);
    CHECK_EQ(tt_yield(), 0);
    sleep_for(1000);
}

static void bad_configurations_are_refused(void)
{
    const tt_config_t bad[] = {{.slots = 65},
                               {.stack_size = SIZE_MAX},
                               {.flags = 4},
                               {.reserved[3] = 1},
                               {.assigner = &(tt_assigner_t){.state = NULL}}};
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_EQ(tt_run(&bad[i], identity, NULL), EINVAL);
    CHECK_EQ(tt_run(NULL, NULL, NULL), EINVAL);
}

int main(void)
{
    RUN_EVERY_WAY(join_gives_the_result);
    RUN_EVERY_WAY(detached_threads_cannot_be_joined);
    CHECK_EQ(ended, 16);
    RUN_EVERY_WAY(stacks_have_the_size_asked_for);
    RUN_EVERY_WAY(registers_survive_a_switch);
    RUN_EVERY_WAY(runs_do_not_nest);
    calls_outside_a_vp_are_refused();
    bad_configurations_are_refused();
    return 0;
}
