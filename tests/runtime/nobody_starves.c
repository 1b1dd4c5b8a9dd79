/* Each of these hangs if the scheduler is unfair. */
#include "tests/runtime/support.h"

#include <sched.h>

static tt_mutex_t held = TT_MUTEX_INITIALIZER, free_mutex = TT_MUTEX_INITIALIZER;
static tt_cond_t unheard = TT_COND_INITIALIZER;
static atomic_int flag, arrived;

static void *poll_for_flag(void *arg)
{
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    for (const intptr_t way = (intptr_t)arg; !flag;) {
        if (way == 0) {
            tt_yield();
        } else if (way == 1) {
            CHECK_EQ(tt_mutex_trylock(&held), EBUSY);
        } else if (way == 2) {
            tt_mutex_lock(&free_mutex);
            tt_mutex_unlock(&free_mutex);
        } else if (way == 3) {
            tt_cond_signal(&unheard);
        } else {
            tt_task_spawn(&group, identity, NULL);
            tt_task_sync(&group);
        }
    }
    return NULL;
}

static void *raise_flag_later(void *arg)
{
    tt_yield();
    sleep_for(MILLISECOND);
    flag = 1;
    return arg;
}

static void *pollers_starve_no_thread_or_timer(void *arg)
{
    const unsigned cores = tt_core_count();
    tt_mutex_lock(&held);
    for (intptr_t way = 0; way < 5; way++) {
        flag = 0;
        tt_thread_t pollers[4];
        for (unsigned i = 0; i < cores; i++)
            pollers[i] = start(poll_for_flag, (void *)way);
        finish(start(raise_flag_later, NULL));
        for (unsigned i = 0; i < cores; i++)
            finish(pollers[i]);
    }
    tt_mutex_unlock(&held);
    return arg;
}

static void hog_until_flag(void)
{
    while (!flag)
        continue;
}

/* Returns its CPU's bit, once there is one of these on every core. */
static void *hold_a_core(void *arg)
{
    (void)arg;
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) == 1);
    if (++arrived == (int)tt_core_count())
        flag = 1;
    hog_until_flag();
    return (void *)((intptr_t)1 << sched_getcpu() % 62);
}

static void *sleeping_cores_are_woken(void *arg)
{
    for (int round = 0; round < 20; round++) {
        sleep_for(round * 20000);
        flag = arrived = 0;
        CHECK_EQ(__builtin_popcountl(run_threads(tt_core_count(), hold_a_core)), tt_core_count());
    }
    return arg;
}

static void *sleep_then_raise_flag(void *arg)
{
    arrived = 1;
    sleep_for(MILLISECOND);
    flag = 1;
    return arg;
}

/* The sleeper's timer, or the sleeper itself, is left on this core. With `arg`, which points to a way of polling,
 * the other core is never idle. */
static void *a_hog_holds_only_its_own_core(void *arg)
{
    for (int round = 0; round < 20 && tt_core_count() > 1; round++) {
        flag = arrived = 0;
        tt_thread_t poller = arg ? start(poll_for_flag, (void *)*(const intptr_t *)arg) : start(identity, NULL);
        sleep_for(MILLISECOND / 2);
        tt_thread_t sleeper = start(sleep_then_raise_flag, NULL);
        while (round % 2 && !arrived)
            tt_yield();
        hog_until_flag();
        finish(sleeper);
        finish(poller);
    }
    return NULL;
}

static void keep(void *queue, tt_vp_t *vp, unsigned core)
{
    (void)core;
    tt_queue_push(queue, vp);
}

static tt_vp_t *give(void *queue, unsigned core, unsigned slot)
{
    (void)core, (void)slot;
    return tt_queue_pop(queue);
}

static int handle_start_yielder(const tt_request_t *request)
{
    static tt_queue_t queue;
    static const tt_assigner_t assigner = {.ready = keep, .assign = give, .state = &queue};
    static const tt_language_t language = {.assigner = &assigner};
    return tt_vp_create(request, &language, poll_for_flag, NULL, NULL, 0) ? 0 : EAGAIN;
}

/* The assigner has every other pass, and spawns have the rest. The yields shift which of them has the odd ones. */
static void *an_assigner_does_not_take_the_lines_turn(void *arg)
{
    static tt_request_type_t start_yielder = {.name = "test.start", .handler = handle_start_yielder};
    for (int round = 0; round < 8; round++) {
        flag = 0;
        CHECK_EQ(tt_request(&start_yielder, NULL, NULL, NULL, NULL), 0);
        tt_thread_t raiser = start(raise_flag_later, NULL);
        poll_for_flag((void *)4);
        finish(raiser);
        for (int i = 0; i < round; i++)
            tt_yield();
    }
    return arg;
}

static void *idle_cores_sleep(void *arg)
{
    const int64_t before = now_on(CLOCK_PROCESS_CPUTIME_ID);
    sleep_for(600 * MILLISECOND);
    CHECK(now_on(CLOCK_PROCESS_CPUTIME_ID) - before < 200 * MILLISECOND);
    return arg;
}

int main(void)
{
    RUN_EVERY_WAY(pollers_starve_no_thread_or_timer);
    CHECK_EQ(tt_run(&(tt_config_t){.cores = 4, .slots = 1}, sleeping_cores_are_woken, NULL), 0);
    CHECK_EQ(tt_run(&(tt_config_t){.cores = 2, .slots = 1}, a_hog_holds_only_its_own_core, NULL), 0);
    for (intptr_t way = 0; way < 5; way += 2)
        CHECK_EQ(tt_run(&(tt_config_t){.cores = 2, .slots = 1}, a_hog_holds_only_its_own_core, &way), 0);
    CHECK_EQ(tt_run(&(tt_config_t){.cores = 1, .slots = 1}, an_assigner_does_not_take_the_lines_turn, NULL), 0);
    CHECK_EQ(tt_run(NULL, idle_cores_sleep, NULL), 0);
    return 0;
}
