/* `runtime_scenes NAME`: programs for the Python tests to watch. A comment `site: LABEL` marks a line that they look
 * up. */
#include "tests/runtime/support.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ticktrail/trace.h>
#include <unistd.h>

#define GUARD_INSTALL 102

static tt_mutex_t first_mutex = TT_MUTEX_INITIALIZER, second_mutex = TT_MUTEX_INITIALIZER;
static tt_cond_t cond = TT_COND_INITIALIZER;
static tt_barrier_t barrier;
static tt_channel_t *channel;

/* OLD_KERNEL=refuses is Linux before 6.13; OLD_KERNEL=ignores is an emulator. */
int madvise(void *address, size_t length, int advice)
{
    const char *const old = advice == GUARD_INSTALL ? getenv("OLD_KERNEL") : NULL;
    if (!old)
        return (int)syscall(SYS_madvise, address, length, advice);
    errno = EINVAL;
    return strcmp(old, "ignores") == 0 ? 0 : -1;
}

static __attribute__((noinline)) int recurse(volatile char *above, int depth)
{
    volatile char frame[9000];
    frame[0] = *above;
    return depth > 0 ? recurse(frame, depth - 1) + frame[0] : 0;
}

static void *recurse_too_deep(void *arg)
{
    printf("%d\n", (int)tt_vp_id(tt_vp_self()));
    fflush(stdout);
    recurse(&(char){0}, 1000000);
    return arg;
}

static void *overflow(void *arg)
{
    start(identity, NULL);
    finish(start(recurse_too_deep, NULL));
    return arg;
}

/* Uses only the far end of a frame that is larger than the stack and its guard together. */
static __attribute__((noinline)) void leap(void)
{
    char frame[400000];
    frame[0] = 1;
    __asm__ __volatile__("" : : "r"(frame) : "memory");
}

static void *leap_the_guard(void *arg)
{
    printf("%d\n", (int)tt_vp_id(tt_vp_self()));
    fflush(stdout);
    leap();
    return arg;
}

static void *big_frame(void *arg)
{
    for (int i = 0; i < 9; i++)
        start(i == 4 ? leap_the_guard : identity, NULL);
    return arg;
}

static char *page;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_addr != page)
        _exit(42);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

static void *touch_page(void *arg)
{
    *(volatile char *)page = 1;
    return arg;
}

static void *send_segv(void *arg)
{
    raise(SIGSEGV);
    return arg;
}

static void *lock_backwards(void *arg)
{
    tt_mutex_lock(&second_mutex);
    tt_barrier_wait(&barrier);
    tt_mutex_lock(&first_mutex); /* site: deadlock-second */
    return arg;
}

static void *receive_for_ever(void *arg)
{
    tt_channel_receive(channel, NULL);
    return arg;
}

static void *deadlock(void *arg)
{
    tt_barrier_init(&barrier, NULL, 2);
    start(lock_backwards, NULL);
    for (int i = 0; i < 120; i++)
        start(receive_for_ever, NULL);
    tt_mutex_lock(&first_mutex);
    tt_barrier_wait(&barrier);
    tt_mutex_lock(&second_mutex); /* site: deadlock-first */
    return arg;
}

static tt_vp_t *take_none(void *state, unsigned core, unsigned slot)
{
    (void)state, (void)core, (void)slot;
    return NULL;
}

static void forget(void *state, tt_vp_t *vp, unsigned core)
{
    (void)state, (void)vp, (void)core;
}

/* Prints how many VPs it had alive at once, of 100,000, and the error that stopped it. */
static void *crowd(void *arg)
{
    enum { WANTED = 100000 };
    static tt_thread_t threads[WANTED];
    size_t count = 0;
    int error = 0;
    while (count < WANTED && !(error = tt_thread_create(&threads[count], NULL, receive_for_ever, NULL)))
        count++;
    tt_yield();
    void *const mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    tt_channel_close(channel);
    for (size_t i = 0; i < count; i++)
        finish(threads[i]);
    finish(start(identity, NULL));
    printf("%zu %s\n", count, error == EAGAIN ? "EAGAIN" : strerror(error));
    return arg;
}

static void *print_cores(void *arg)
{
    printf("%u\n", tt_core_count());
    return arg;
}

static __attribute__((noinline)) int lock_last(void)
{
    return tt_mutex_lock(&first_mutex); /* site: tail-call */
}

static __attribute__((noinline)) void yield_either_way(intptr_t way)
{
    if (way) {      /* NOLINT(bugprone-branch-clone): the compiler must not merge them */
        tt_yield(); /* site: one-branch */
    } else {
        tt_yield(); /* site: other-branch */
    }
}

static void *contend(void *arg)
{
    tt_begin(tt_name("contend"), tt_vp_id(tt_vp_self()));
    lock_last(); /* site: its-caller */
    tt_end(tt_name("contend"), tt_vp_id(tt_vp_self()));
    tt_cond_signal(&cond);
    tt_mutex_unlock(&first_mutex);
    tt_channel_send(channel, NULL); /* site: send */
    return arg;
}

/* On one core, a fixed story that has each kind of cause in it. */
static void *story(void *arg)
{
    tt_thread_t thread;
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    printf("%llu\n", (unsigned long long)(uintptr_t)&first_mutex);
    tt_mutex_lock(&first_mutex);
    tt_thread_create(&thread, NULL, contend, NULL); /* site: create */
    yield_either_way(!arg);
    tt_cond_wait(&cond, &first_mutex); /* site: wait */
    tt_mutex_unlock(&first_mutex);
    tt_channel_receive(channel, NULL);
    yield_either_way(!!arg);
    tt_thread_join(thread, NULL);
    tt_task_spawn(&group, identity, NULL); /* site: spawn */
    tt_task_sync(&group);
    tt_nanosleep(&(struct timespec){0, 1000000}, NULL); /* site: sleep */
    tt_thread_exit(NULL);                               /* site: exit */
}

static void *split(void *arg)
{
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    for (int i = 0; i < 2 && arg; i++)
        tt_task_spawn(&group, split, (void *)((intptr_t)arg - 1));
    for (const int64_t until = now_on(CLOCK_MONOTONIC) + 5000; now_on(CLOCK_MONOTONIC) < until;)
        continue;
    tt_task_sync(&group);
    return NULL;
}

static void *jostle(void *arg)
{
    for (int round = 0; round < 60; round++) {
        const struct timespec soon = as_timespec(now_on(CLOCK_REALTIME) + 20000);
        tt_mutex_lock(&first_mutex);
        tt_cond_timedwait(&cond, &first_mutex, &soon);
        tt_mutex_unlock(&first_mutex);
        tt_cond_signal(&cond);
        split((void *)(intptr_t)(UNDER_TSAN ? round == 0 : 2));
        CHECK_EQ((intptr_t)arg % 2 ? tt_channel_send(channel, NULL) : tt_channel_receive(channel, NULL), 0);
        tt_barrier_wait(&barrier);
    }
    return NULL;
}

static atomic_int stolen;

static void *note_theft(void *arg)
{
    stolen = 1;
    return arg;
}

/* Every language at once, on every core. */
static void *bustle(void *arg)
{
    tt_thread_t thread = start(note_theft, NULL);
    while (tt_core_count() > 1 && !stolen)
        continue;
    finish(thread);
    tt_barrier_init(&barrier, NULL, 6);
    run_threads(6, jostle);
    return arg;
}

static void *hold_twice(void *arg)
{
    tt_mutex_lock(&first_mutex); /* site: waiter */
    tt_mutex_lock(&first_mutex);
    tt_mutex_unlock(&first_mutex);
    tt_cond_wait(&cond, &first_mutex); /* site: woken */
    tt_mutex_unlock(&first_mutex);
    return arg;
}

/* Lock events need a collector that has seen the run. */
static void await_collector(void)
{
    glob_t found;
    while (glob("out/*/run.json", 0, NULL, &found) != 0)
        usleep(1000);
    globfree(&found);
}

static void *holds(void *arg)
{
    await_collector();
    tt_mutexattr_t recursive;
    tt_mutexattr_init(&recursive);
    tt_mutexattr_settype(&recursive, TT_MUTEX_RECURSIVE);
    tt_mutex_init(&first_mutex, &recursive);
    tt_mutex_lock(&second_mutex);
    tt_mutex_lock(&first_mutex); /* site: holder */
    const tt_thread_t thread = start(hold_twice, NULL);
    tt_yield();
    tt_mutex_unlock(&first_mutex);
    tt_yield();
    CHECK_EQ(tt_mutex_trylock(&first_mutex), 0); /* site: try */
    tt_cond_signal(&cond);
    tt_mutex_unlock(&first_mutex);
    tt_mutex_unlock(&second_mutex);
    finish(thread);
    return arg;
}

/* One unit: 40 ms on the CPU, and 100 off it. */
static void *off_cpu(void *arg)
{
    for (const int64_t until = now_on(CLOCK_THREAD_CPUTIME_ID) + 40 * MILLISECOND;
         now_on(CLOCK_THREAD_CPUTIME_ID) < until;)
        continue;
    usleep(100000);
    return arg;
}

static int rounds(void)
{
    const char *const text = getenv("ROUNDS");
    CHECK(text);
    return atoi(text);
}

static void *take_turns(void *arg)
{
    for (int i = rounds(); i > 0; i--) {
        tt_yield();
        CHECK_EQ(arg ? tt_channel_send(channel, NULL) : tt_channel_receive(channel, NULL), 0);
    }
    return NULL;
}

static void *turns(void *arg)
{
    run_threads(2, take_turns);
    return arg;
}

static void *churn(void *arg)
{
    for (int i = rounds(); i > 0; i--) {
        tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
        tt_task_spawn(&group, identity, NULL);
        tt_thread_detach(start(identity, NULL));
        finish(start(identity, NULL));
        tt_task_sync(&group);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
    return arg;
}

int main(int argc, char **argv)
{
    static const tt_assigner_t forgetful = {.ready = forget, .assign = take_none};
    static const struct {
        const char *name;
        void *(*first)(void *);
        tt_config_t config;
    } scenes[] = {
        {"overflow", overflow, {0}},    {"big-frame", big_frame, {.cores = 1}},
        {"fault", touch_page, {0}},     {"raise", send_segv, {0}},
        {"deadlock", deadlock, {0}},    {"forgotten", identity, {.assigner = &forgetful}},
        {"crowd", crowd, {0}},          {"unguarded-crowd", crowd, {.flags = TT_UNGUARDED_STACKS}},
        {"cores", print_cores, {0}},    {"story", story, {.cores = 1}},
        {"bustle", bustle, {0}},        {"slow-bustle", bustle, {.flags = TT_ALWAYS_SUSPEND}},
        {"holds", holds, {.cores = 1}}, {"off-cpu", off_cpu, {.cores = 1}},
        {"turns", turns, {.cores = 1}}, {"churn", churn, {.cores = 1}},
    };
    size_t i = 0;
    while (argc == 2 && i < COUNT(scenes) && strcmp(argv[1], scenes[i].name) != 0)
        i++;
    CHECK(argc == 2 && i < COUNT(scenes));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction before, after;
    if (getenv("OWN_HANDLER"))
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGSEGV, NULL, &before);
    CHECK_EQ(tt_channel_create(&channel, 0, 0), 0);
    const int error = tt_run(&scenes[i].config, scenes[i].first, NULL);
    CHECK(sigaction(SIGSEGV, NULL, &after) == 0 && after.sa_handler == before.sa_handler);
    CHECK_EQ(tt_channel_destroy(channel), 0);
    if (error == EDEADLK)
        CHECK_EQ(tt_run(NULL, identity, NULL), 0);
    return error;
}
