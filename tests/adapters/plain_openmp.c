/* An OpenMP program that knows nothing of ticktrail, for both gcc and clang. Its argument picks a scenario. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <omp.h>

static long result;
static atomic_int stage;

static __attribute__((noinline)) void burn_ms(long ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ms * 1000000);
}

static void await_stage(int wanted)
{
    while (atomic_load(&stage) < wanted)
        usleep(100);
}

/* Keeps the caller late until the other thread is surely waiting. */
static void be_late(int announced)
{
    await_stage(announced);
    usleep(150000);
}

static __attribute__((noinline)) void regions(void)
{
#pragma omp parallel num_threads(2) /* site: region */
    {
        const int me = omp_get_thread_num();
        me == 1 ? be_late(1) : (void)atomic_fetch_add(&stage, 1);
#pragma omp barrier /* site: barrier */
        me == 0 ? be_late(2) : (void)atomic_fetch_add(&stage, 1);
    }
    usleep(300000);
#pragma omp parallel num_threads(1)
    result++;
    result++;
}

static long fibonacci(int n)
{
    long a, b;
    if (n < 2)
        return n;
#pragma omp task shared(a) /* site: task */
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait /* site: taskwait */
    return a + b;
}

static void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    result = fibonacci(12);
}

/* A diamond whose tasks all exist before the first ends, and then a reader of something long finished. */
static void dependences(void)
{
    long a = 0, b = 0, c = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : a)
        await_stage(1), a = 1;
#pragma omp task depend(in : a) depend(out : b)
        b = a + 1;
#pragma omp task depend(in : a) depend(out : c)
        c = a + 2;
#pragma omp task depend(in : b, c) depend(out : result)
        result = b * c, atomic_store(&stage, 2);
        atomic_store(&stage, 1);
        be_late(2);
#pragma omp task depend(inout : result)
        result++;
#pragma omp taskwait depend(in : result)
        result *= 2;
    }
}

static void locks(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < 100; i++) {
            omp_set_nest_lock(&nest);
            omp_set_nest_lock(&nest);
            omp_unset_nest_lock(&nest);
            omp_unset_nest_lock(&nest);
        }
        omp_set_lock(&lock);
        atomic_store(&stage, 1);
        be_late(2);
#pragma omp critical
        {
            omp_unset_lock(&lock);
            be_late(3);
        }
    } else {
        await_stage(1);
        result += omp_test_lock(&lock);
        atomic_store(&stage, 2);
        omp_set_lock(&lock); /* site: lock */
        omp_unset_lock(&lock);
        atomic_store(&stage, 3);
#pragma omp critical /* site: critical */
        result += 10;
    }
}

static void add(long amount)
{
#pragma omp atomic
    result += amount;
}

static void *region_from_thread(void *unused)
{
#pragma omp parallel num_threads(2)
    add(1);
    return unused;
}

/* The less usual constructs, which only have to give a well-formed trace. */
static void medley(void)
{
    omp_set_max_active_levels(2);
#pragma omp task
    add(1);
#pragma omp taskwait
#pragma omp barrier
    for (int round = 0; round < 10; round++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp parallel num_threads(1 + round % 2)
            {
#pragma omp task
                add(1);
#pragma omp barrier
            }
#pragma omp for ordered schedule(dynamic)
            for (int i = 0; i < 6; i++) {
#pragma omp ordered
                add(i);
            }
#pragma omp single
            {
#pragma omp taskloop grainsize(1)
                for (int i = 0; i < 100; i++)
                    add(i);
#pragma omp taskgroup
                for (int i = 0; i < 4; i++) {
#pragma omp task if (i % 2) depend(inout : stage)
                    {
#pragma omp task final(1)
                        add(fibonacci(3));
#pragma omp taskyield
                    }
                }
            }
#pragma omp sections
            {
#pragma omp section
                add(1);
#pragma omp section
                add(2);
            }
        }
        long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(5) if (round % 3)
        for (int i = 0; i < 100; i++)
            sum += i;
        add(sum);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, region_from_thread, NULL);
    pthread_join(thread, NULL);
}

static void untied(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 500; i++) {
#pragma omp task untied
        {
#pragma omp task untied
            add(1);
#pragma omp taskyield
#pragma omp taskwait
            add(1);
        }
    }
}

/* A worker that is in the region's closing barrier runs a task that waits for a dependence. */
static void late_taskwait(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
#pragma omp task depend(out : result)
            result++;
#pragma omp taskwait depend(in : result)
            atomic_store(&stage, 1);
        }
        await_stage(1);
    }
}

static void exclusive(void)
{
    long a = 0, b = 0, c = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 200; i++) {
#pragma omp task depend(mutexinoutset : a, b, c, result) if (i % 4)
        result += ++a + ++b + ++c;
    }
}

static void forks(void)
{
    tasks();
    if (fork() == 0)
        tasks(), exit(0);
    wait(NULL);
}

/* With this in it, gcc's build would stay on libgomp. */
static void teams(void)
{
#ifdef __clang__
#pragma omp teams num_teams(2) thread_limit(1)
#endif
#pragma omp parallel
    add(1);
    result = result > 0;
}

static void hard_pause(void)
{
    tasks();
    omp_pause_resource_all(omp_pause_hard);
    tasks();
}

static void with_mutex(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            await_stage(1);
            atomic_store(&stage, 2);
        }
        pthread_mutex_lock(&mutex);
        if (omp_get_thread_num() == 0) {
            atomic_store(&stage, 1);
            be_late(2);
        }
        pthread_mutex_unlock(&mutex);
    }
}

static void imbalance(void)
{
#pragma omp parallel num_threads(2)
    burn_ms(omp_get_thread_num() ? 300 : 20);
    result++;
}

static void count_cpus(void)
{
#pragma omp parallel
    add(1);
}

static void serial(void)
{
    result = omp_get_max_threads() > 0;
}

static void exit_inside(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        exit(9);
}

int main(int count, char **arguments)
{
#define SCENARIO(name)                                                                                                 \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                                                 \
    return name(), printf("%ld\n", result), 0
    SCENARIO(regions);
    SCENARIO(tasks);
    SCENARIO(dependences);
    SCENARIO(locks);
    SCENARIO(medley);
    SCENARIO(untied);
    SCENARIO(late_taskwait);
    SCENARIO(exclusive);
    SCENARIO(forks);
    SCENARIO(teams);
    SCENARIO(hard_pause);
    SCENARIO(with_mutex);
    SCENARIO(imbalance);
    SCENARIO(count_cpus);
    SCENARIO(serial);
    SCENARIO(exit_inside);
    return 2;
}
