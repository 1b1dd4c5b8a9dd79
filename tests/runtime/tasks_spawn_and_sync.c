#include "tests/runtime/support.h"

static atomic_int alive, most_alive, done;
static tt_task_group_t common = TT_TASK_GROUP_INITIALIZER;

static void *fib(void *arg)
{
    intptr_t *const n = arg;
    const int now_alive = ++alive;
    if (now_alive > most_alive)
        most_alive = now_alive;
    if (*n >= 2) {
        intptr_t a = *n - 1, b = *n - 2;
        tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
        CHECK_EQ(tt_task_spawn(&group, fib, &a), 0);
        CHECK_EQ(tt_task_spawn(&group, fib, &b), 0);
        CHECK_EQ(tt_task_sync(&group), 0);
        *n = a + b;
    }
    alive--;
    return NULL;
}

/* Breadth first, thousands would be alive at once. */
static void *recursion_goes_depth_first(void *arg)
{
    intptr_t n = UNDER_TSAN ? 10 : 20;
    most_alive = 0;
    fib(&n);
    CHECK_EQ(n, UNDER_TSAN ? 55 : 6765);
    CHECK(most_alive <= 150 * (int)tt_core_count());
    return arg;
}

static void *spawn_into_common(void *arg)
{
    for (intptr_t i = 0; i < (intptr_t)arg; i++)
        CHECK_EQ(tt_task_spawn(&common, spawn_into_common, (void *)i), 0);
    sleep_for(100000);
    done++;
    tt_thread_exit(NULL);
}

static void *sync_common(void *arg)
{
    CHECK_EQ(tt_task_sync(&common), 0);
    CHECK_EQ(done, 32);
    return arg;
}

static void *sync_waits_for_the_whole_group(void *arg)
{
    CHECK_EQ(tt_task_sync(&common), 0);
    CHECK_EQ(tt_task_spawn(&common, NULL, NULL), EINVAL);
    done = 0;
    CHECK_EQ(tt_task_spawn(&common, spawn_into_common, (void *)5), 0);
    run_threads(2, sync_common);
    return arg;
}

static void *relay(void *channels)
{
    int item;
    CHECK_EQ(tt_thread_detach(tt_thread_self()), EINVAL);
    CHECK_EQ(tt_channel_receive(((tt_channel_t **)channels)[0], &item), 0);
    item += (int)finish(start(identity, (void *)1));
    CHECK_EQ(tt_channel_send(((tt_channel_t **)channels)[1], &item), 0);
    return NULL;
}

static void *languages_mix(void *arg)
{
    enum { CHANNELS = 9 };
    tt_channel_t *channels[CHANNELS];
    for (size_t i = 0; i < CHANNELS; i++)
        CHECK_EQ(tt_channel_create(&channels[i], sizeof(int), 0), 0);
    for (size_t i = 0; i + 1 < CHANNELS; i++)
        CHECK_EQ(tt_task_spawn(&common, relay, &channels[i]), 0);
    int item = 100;
    CHECK(tt_channel_send(channels[0], &item) == 0 && tt_channel_receive(channels[8], &item) == 0);
    CHECK_EQ(item, 108);
    tt_task_sync(&common);
    for (size_t i = 0; i < CHANNELS; i++)
        tt_channel_destroy(channels[i]);
    return arg;
}

int main(void)
{
    RUN_EVERY_WAY(recursion_goes_depth_first);
    RUN_EVERY_WAY(sync_waits_for_the_whole_group);
    RUN_EVERY_WAY(languages_mix);
    return 0;
}
