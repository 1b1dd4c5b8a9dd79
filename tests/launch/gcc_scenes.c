/* Where libgomp and libomp could differ. The test links each function alone, as main(), and compares what it prints. */
#include <fenv.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Wsign-compare" /* in the code that clang makes of loops that count down */

#define SCENE(name) int name(void)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

enum { COUNT = 23 };
static int owner[COUNT];
static volatile long three = 3;

static void print_owners(void)
{
    for (int i = 0; i < COUNT; i++)
        printf("%d", owner[i]);
    putchar('\n');
    memset(owner, 0, sizeof owner);
}

static int print_sum(long sum)
{
    return printf("%ld\n", sum) < 0;
}

static void *print_settings(void *result)
{
    printf("%d %d %d %d %d %d\n", omp_get_max_threads(), omp_get_num_procs(), omp_get_dynamic(), omp_get_nested(),
           omp_get_thread_limit(), omp_get_max_task_priority());
    return result;
}

static void print_teams(void)
{
#pragma omp parallel
#pragma omp master
    {
        print_settings(NULL);
#pragma omp parallel
#pragma omp master
        printf("%d %d %d %d %d %d %d\n", omp_get_team_size(1), omp_get_num_threads(), omp_get_level(),
               omp_get_active_level(), omp_in_parallel(), omp_get_ancestor_thread_num(3), omp_get_team_size(3));
    }
}

SCENE(settings)
{
    pthread_t thread;
    print_settings(NULL);
    print_teams();
    omp_set_num_threads(3);
    omp_set_nested(1);
    print_teams();
    omp_set_num_threads(0);
    omp_set_max_active_levels(1);
    print_teams();
    return pthread_create(&thread, NULL, print_settings, NULL) || pthread_join(thread, NULL);
}

SCENE(late_variables)
{
    setenv("OMP_NUM_THREADS", "7", 1);
    setenv("OMP_NESTED", "true", 1);
    print_teams();
    return printf("%s %d\n", getenv("OMP_NUM_THREADS"), getenv("OMP_STACKSIZE") || getenv("OMP_SCHEDULE")) < 0;
}

SCENE(static_shares)
{
#pragma omp parallel for schedule(runtime) num_threads(5)
    for (int i = 0; i < COUNT; i++)
        owner[i] = omp_get_thread_num();
    print_owners();
#pragma omp parallel for ordered num_threads(5)
    for (int i = 0; i < COUNT; i++)
        owner[i] = omp_get_thread_num();
    print_owners();
#pragma omp parallel for ordered schedule(static, 2) num_threads(5)
    for (int i = 0; i < COUNT; i++)
        owner[i] = omp_get_thread_num();
    print_owners();
    return 0;
}

/* Under a static schedule, the second iteration would be the first one's thread's. */
SCENE(default_schedule)
{
    static _Atomic int second_is_done;
#pragma omp parallel for schedule(runtime) num_threads(2)
    for (int i = 0; i < 4; i++) {
        second_is_done |= i == 1;
        for (const time_t start = time(NULL); i == 0 && !second_is_done && time(NULL) < start + 20;)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        owner[i] = second_is_done;
    }
    return print_sum(owner[0]);
}

#define SUM_OVER(type, from, relation, to, step, ...)                                                                  \
    sum = 0;                                                                                                           \
    PRAGMA(omp parallel num_threads(3))                                                                                \
    {                                                                                                                  \
        PRAGMA(omp for reduction(+ : sum) __VA_ARGS__)                                                                 \
        for (type i = (type)(from); i relation(type)(to); i += (step))                                                 \
            sum += (long)((unsigned long)i % 1009) + 1;                                                                \
    }                                                                                                                  \
    print_sum(sum);

#define SIGNED_LOOPS(...)                                                                                              \
    SUM_OVER(long, 100, >, -three, -7, __VA_ARGS__)                                                                    \
    SUM_OVER(long, three, <, three, 1, __VA_ARGS__)                                                                    \
    SUM_OVER(long, LONG_MAX - 900, <, LONG_MAX - 100 * three, 5, __VA_ARGS__)                                          \
    SUM_OVER(long, 0, <, three << 40, 1L << 36, __VA_ARGS__)

SCENE(loops)
{
    long sum;
    SIGNED_LOOPS(schedule(dynamic, 3))
    SIGNED_LOOPS(schedule(monotonic : guided))
    SIGNED_LOOPS(schedule(runtime))
    SIGNED_LOOPS(ordered)
    return 0;
}

SCENE(unsigned_loops)
{
    long sum;
    SUM_OVER(size_t, 0, <, 100 * three, 1, schedule(dynamic))
    SUM_OVER(size_t, three, <, three, 1, schedule(dynamic))
    SUM_OVER(size_t, ULONG_MAX - 900, <, ULONG_MAX - 100 * three, 5, schedule(guided))
    SUM_OVER(size_t, 0, <, 100 * three, 7, schedule(runtime))
    SUM_OVER(size_t, 0, <, 100 * three, 7, ordered)
    return 0;
}

#define LOOPS_DOWN(...)                                                                                                \
    SUM_OVER(size_t, 100 * three, >, three, -1, __VA_ARGS__)                                                           \
    SUM_OVER(size_t, three, >, 10 * three, -1, __VA_ARGS__)                                                            \
    SUM_OVER(size_t, (size_t)LONG_MAX + 90, >, LONG_MAX - 10 * three, -7, __VA_ARGS__)                                 \
    SUM_OVER(unsigned, 100 * three, >, 10 * three, -7, __VA_ARGS__)

SCENE(unsigned_loops_down)
{
    long sum;
    LOOPS_DOWN(schedule(dynamic))
    LOOPS_DOWN(schedule(monotonic : dynamic, 4))
    LOOPS_DOWN(schedule(guided))
    LOOPS_DOWN(schedule(monotonic : guided))
    LOOPS_DOWN(schedule(runtime))
    LOOPS_DOWN(schedule(monotonic : runtime))
    LOOPS_DOWN(schedule(nonmonotonic : runtime))
    return 0;
}

#define IN_ORDER(...)                                                                                                  \
    PRAGMA(omp parallel for ordered num_threads(3) __VA_ARGS__)                                                        \
    for (size_t i = 7 * (size_t)three; i > 2; i--) {                                                                   \
        PRAGMA(omp ordered)                                                                                            \
        printf("%zu ", i);                                                                                             \
    }

SCENE(ordered_loops_down)
{
    IN_ORDER(schedule(static))
    IN_ORDER(schedule(static, 2))
    IN_ORDER(schedule(dynamic, 2))
    IN_ORDER(schedule(guided))
    IN_ORDER(schedule(runtime))
    return 0;
}

SCENE(task_loops)
{
    _Atomic long sum = 0;
    long last = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp taskloop lastprivate(last)
        for (long i = 100; i > three; i -= 7)
            sum += last = i;
#pragma omp taskloop num_tasks(5)
        for (int i = 50; i > -three; i--)
            sum += i;
#pragma omp taskloop grainsize(4) nogroup
        for (long i = three; i < three; i++)
            sum += 1000;
#pragma omp taskloop num_tasks(3) if (!three)
        for (unsigned i = 30 * (unsigned)three; i > 10; i -= 7)
            sum += i;
        for (long end = 0; end < 50; end += 49) {
#pragma omp taskloop reduction(+ : last)
            for (long i = 0; i < end; i++)
                last += i;
        }
    }
    return print_sum(sum * 10000 + last);
}

SCENE(unsigned_task_loops)
{
    _Atomic size_t sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp taskloop
        for (size_t i = 0; i < (size_t)three * 30; i += 7)
            sum += i;
#pragma omp taskloop
        for (size_t i = (size_t)three * 30; i > 10; i -= 7)
            sum += i;
    }
    return print_sum((long)sum);
}

#define TASK_SHARES(...)                                                                                               \
    PRAGMA(omp taskloop firstprivate(first) __VA_ARGS__)                                                               \
    for (int i = 0; i < COUNT; i++)                                                                                    \
        owner[i] = first = first < 0 ? i : first;                                                                      \
    print_owners();

SCENE(task_shares)
{
    int first = -1;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        TASK_SHARES()
        TASK_SHARES(grainsize(4))
        TASK_SHARES(grainsize(9))
        TASK_SHARES(grainsize(40))
        TASK_SHARES(num_tasks(7))
        TASK_SHARES(num_tasks(70))
#if __GNUC__ >= 12
        TASK_SHARES(grainsize(strict : 4))
#endif
    }
    return 0;
}

SCENE(task_data)
{
    _Atomic long sum = 0;
    _Alignas(128) long aligned[16] = {5};
#ifdef __clang__
    long sized[3];
#else
    long sized[three]; /* which gcc gives a function to copy it, as for a C++ object */
#endif
    sized[0] = 7;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 40; i++) {
#pragma omp task firstprivate(aligned) if (i % 2) priority(i)
        sum += aligned[0] + (long)((uintptr_t)aligned % 128);
#pragma omp task firstprivate(sized) if (i % 2)
        sum += sized[0]++;
#pragma omp task final(i % 3) if (i % 2)
        sum += 1000L * omp_in_final();
    }
    return print_sum(sum);
}

SCENE(dependence_objects)
{
    long value = 1;
    omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 20; i++) {
#pragma omp task depend(depobj : object) shared(value)
        value = value * 3 + i;
    }
    return print_sum(value);
}

static int mine;
#pragma omp threadprivate(mine)

SCENE(thread_data)
{
    long sum = 0;
    mine = 10;
#pragma omp parallel num_threads(3) copyin(mine)
    mine += omp_get_thread_num();
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
        int given = 0;
#pragma omp single copyprivate(given)
        given = 4;
        sum += (long)mine * omp_get_thread_num() + given;
    }
    return print_sum(sum);
}

SCENE(rounding_mode)
{
#pragma omp parallel num_threads(2)
    owner[omp_get_thread_num()] = fegetround();
    fesetround(FE_UPWARD);
#pragma omp parallel num_threads(2)
    owner[2 + omp_get_thread_num()] = fegetround();
    print_owners();
    return 0;
}

SCENE(stack_size)
{
    size_t size = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        pthread_attr_t attributes;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    return print_sum((long)(size >> 20));
}

SCENE(clock_origin)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
#pragma omp parallel num_threads(2)
    owner[omp_get_thread_num()] = omp_get_wtime() < (double)now.tv_sec + 1000;
    return printf("%d %g\n", owner[1], omp_get_wtick()) < 0;
}

SCENE(scan)
{
    int sum = 0;
#pragma omp parallel for reduction(inscan, + : sum) num_threads(2)
    for (int i = 0; i < COUNT; i++) {
        sum += i;
#pragma omp scan inclusive(sum)
        owner[i] = sum;
    }
    print_owners();
    return 0;
}

static int chosen;

static void choose_in_sections(void)
{
#pragma omp sections lastprivate(conditional : chosen)
    {
#pragma omp section
        chosen = 4;
#pragma omp section
        if (!three)
            chosen = 5;
    }
}

SCENE(conditional_lastprivate)
{
#pragma omp parallel num_threads(2)
    choose_in_sections();
    return print_sum(chosen);
}

SCENE(task_reductions)
{
    long sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum)
    for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += i;
    }
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    sum += 1000;
    return print_sum(sum);
}

SCENE(doacross)
{
#pragma omp parallel for ordered(1) schedule(static, 2) num_threads(3)
    for (int i = 1; i < COUNT; i++) {
#pragma omp ordered depend(sink : i - 1)
        owner[i] = (owner[i - 1] * 3 + omp_get_thread_num() + 1) % 10;
#pragma omp ordered depend(source)
    }
    print_owners();
    return 0;
}

SCENE(cancellation)
{
    _Atomic long sum = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        sum++;
    }
    return print_sum(sum);
}

SCENE(league)
{
#pragma omp teams
    owner[omp_get_team_num()] = omp_get_num_teams();
    print_owners();
    return 0;
}

SCENE(detached_task)
{
    long sum = 0;
    omp_event_handle_t event = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task detach(event) shared(sum)
        sum = 6;
        omp_fulfill_event(event);
    }
    return print_sum(sum);
}

static void run_team(void)
{
#pragma omp parallel num_threads(2)
    owner[omp_get_thread_num()] = 1;
}

SCENE(places)
{
    run_team();
    return printf("%d %d %d\n", omp_get_num_places(), omp_get_place_num(), omp_get_proc_bind()) < 0;
}

SCENE(schedule_query)
{
    omp_sched_t kind;
    int chunk;
    run_team();
    omp_get_schedule(&kind, &chunk);
    return printf("%d %d\n", kind, chunk) < 0;
}

SCENE(level_limit)
{
    run_team();
    omp_set_nested(1);
    return print_sum(omp_get_max_active_levels());
}

SCENE(hard_pause)
{
    omp_set_num_threads(3);
    print_teams();
    for (int i = 0; i < 2; i++)
        print_sum(omp_pause_resource_all(omp_pause_hard));
    print_teams();
    return 0;
}
