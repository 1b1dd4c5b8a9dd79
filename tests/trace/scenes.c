/* scenes NAME [ARGUMENT...]: small uses of trace.h, whose output calls.py checks. */
#include "tests/check.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <ticktrail/trace.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void ends_with_a_mark(tt_name_t name)
{
    tt_mark(name, UINT64_MAX); /* site: last call */
}

static void calls(char **arguments)
{
    (void)arguments;
    char text[] = "step";
    const tt_name_t name = tt_name(text);
    text[0] = 'X';
    CHECK(name && name == tt_name("step") && name != tt_name(text) && !tt_name("") && !tt_name(NULL));
    int evaluated = 0;
    tt_begin(name, 0); /* site: begin */
    tt_value(name, ++evaluated);
    ends_with_a_mark(name);
    tt_end(name, 7);
    CHECK_EQ(evaluated, 1);
    tt_event(TT_RUN_END, 0, 0, name, NULL, 0);
    tt_event(TT_STEAL, 9, TT_NO_UNIT, 12345, (void *)0x1234, 0);
    CHECK_EQ(tt_annotate("rank", "1"), 0);
    CHECK_EQ(tt_annotate("rank", "3"), 0);
    CHECK_EQ(tt_annotate("", "3"), EINVAL);
    printf("%d\n", gettid());
}

static void names(char **arguments)
{
    for (; *arguments; arguments++)
        tt_mark(tt_name(*arguments), 0);
}

static void nest(uint64_t depth)
{
    tt_event(TT_WORK_START, depth, depth * 10, 0, NULL, 0);
    tt_event(TT_ASSIGNER_START, 0, 0, 0, NULL, 0);
    if (depth < 100)
        nest(depth + 1);
    tt_mark(0, depth);
    tt_event(TT_WORK_END, depth, depth * 10, 0, NULL, 0);
}

static void nesting(char **arguments)
{
    (void)arguments;
    tt_event(TT_WORK_END, 500, 0, 0, NULL, 0); /* one too many does no harm */
    nest(1);
    tt_mark(0, 0);
}

static void *take_ids(void *unused)
{
    for (int i = 0; i < 5000; i++)
        tt_mark(0, tt_vp_new());
    return unused;
}

static void run_threads(int count, void *(*body)(void *))
{
    pthread_t threads[8];
    for (long i = 0; i < count; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, body, (void *)i), 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void ids(char **arguments)
{
    (void)arguments;
    run_threads(8, take_ids);
}

/* One turn's events. Between them, every way in which a scheduler hands a VP on, with the turn as the `arg` of each. */
static void play_turn(long turn)
{
    const uint64_t vp = 1 + turn / 6;
    if (turn % 6 == 0)
        tt_event(TT_DEPEND, UINT32_MAX, 0, 0, NULL, turn), tt_event(TT_VP_CREATE, vp, 0, 0, NULL, turn);
    else if (turn % 6 == 3)
        tt_event(TT_UNBLOCK, vp, 2, 0, NULL, turn);
    else if (turn % 6 == 5)
        tt_event(TT_STEAL, vp, 3, 0, NULL, turn);
    else {
        const uint64_t unit = turn % 6 / 2;
        tt_event(TT_WORK_START, vp, unit, 0, NULL, turn);
        tt_event(TT_WORK_END, vp, unit, 0, NULL, turn);
        if (unit == 1)
            tt_event(TT_BLOCK, vp, unit, 0, NULL, turn);
    }
}

static int with_marks;

/* With one CPU the call fails for the second thread, which then shares it. */
static void keep_to_every_other_cpu(long side)
{
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    for (int cpu = 0, count = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && count++ % 2 != side)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* The clock runs furthest ahead of an exchange that is slow and succeeds at its first try: hence the varying delay. */
static void *take_turns(void *side)
{
    static atomic_long turn;
    keep_to_every_other_cpu((long)side);
    for (long mine = (long)side; mine < 30000; mine += 2) {
        for (volatile long delay = mine * 7919 % 1500; delay > 0; delay--)
            continue;
        for (long spins = 0, seen = mine; !atomic_compare_exchange_strong(&turn, &seen, mine); spins++, seen = mine)
            if (spins > 2000)
                sched_yield();
        with_marks ? tt_mark(0, mine) : play_turn(mine);
        atomic_store_explicit(&turn, mine + 1, memory_order_release);
    }
    return NULL;
}

static void causes(char **arguments)
{
    with_marks = !strcmp(arguments[0], "marks");
    run_threads(2, take_turns);
}

static uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* Each mark carries a reading from just before it. */
static void times(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 200; i++) {
        tt_mark(0, monotonic_ns());
        tt_mark(0, monotonic_ns());
        usleep(1000);
    }
}

static void *between_fences(void *count)
{
    const tt_name_t name = tt_name("quiet");
    getppid();
    for (long i = 0; i < (long)count; i++) {
        tt_event(TT_WORK_START, tt_vp_new(), 0, 0, NULL, 0);
        tt_begin(name, i);
        tt_end(name, i);
        tt_event(TT_WORK_END, 1, 0, name, __builtin_return_address(0), 0);
    }
    getppid();
    return NULL;
}

/* In a new thread, so that its very first event is between the fences too. */
static void quiet(char **arguments)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, between_fences, (void *)atol(arguments[0])), 0);
    pthread_join(thread, NULL);
}

static void descriptors(char **arguments)
{
    (void)arguments;
    tt_mark(0, 0);
    for (int fd = STDERR_FILENO + 1; fd < 2048; fd++)
        if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
            printf("%d\n", fd);
}

static void flags(char **arguments)
{
    (void)arguments;
    tt_record_cpu_time();
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 10; i++) {
        tt_begin(0, 0);
        usleep(200);
        tt_end(0, 0);
    }
    CHECK_EQ(fetestexcept(FE_ALL_EXCEPT), 0);
}

/* Opens a plug-in by a path from the given folder, and leaves that before calling it. */
static void plugin(char **arguments)
{
    CHECK_EQ(chdir(arguments[0]), 0);
    void *const library = dlopen(arguments[1], RTLD_NOW);
    CHECK(library && chdir("/") == 0);
    ((void (*)(void))dlsym(library, "entry"))();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(char **);
    } scenes[] = {{"calls", calls},   {"names", names},  {"nesting", nesting}, {"ids", ids},
                  {"causes", causes}, {"times", times},  {"quiet", quiet},     {"descriptors", descriptors},
                  {"flags", flags},   {"plugin", plugin}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++)
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play(argv + 2);
            return 0;
        }
    return 2;
}
