/* OpenMP loops and tasks with known amounts of work, for both gcc and clang. Its argument picks a scenario. */
#include "tests/adapters/plain.h"

#include <stdatomic.h>
#include <string.h>

/* clang's own code for a taskloop converts its counter. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"

static atomic_long result;

static void work(long ms)
{
    burn_ms(ms);
    result += ms + 1;
}

/* Of the second loop's 120 ms, a static schedule gives one thread 92. */
static void uneven(void)
{
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for schedule(static) /* site: balanced */
        for (int i = 0; i < 20; i++)
            work(2);
#pragma omp parallel for schedule(runtime) /* site: uneven */
        for (int i = 0; i < 16; i++)
            work(15 - i);
    }
}

static void in_one_region(void)
{
#pragma omp parallel /* site: shared */
    {
#pragma omp for /* site: first */
        for (int i = 0; i < 20; i++)
            work(2);
#pragma omp single
        work(30);
#pragma omp for /* site: second */
        for (int i = 0; i < 16; i++)
            work(i);
#pragma omp sections
        {
#pragma omp section
            work(30);
#pragma omp section
            work(1);
        }
    }
}

static void long_chunk(void)
{
#pragma omp parallel for schedule(dynamic) /* site: long_chunk */
    for (int i = 0; i < 41; i++)
        work(i == 40 ? 160 : 1);
}

static void schedules(void)
{
    const unsigned long long many = (unsigned long long)result + 9;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 2) nowait
        for (int i = 0; i < 9; i++)
            work(0);
#pragma omp for schedule(guided, 3)
        for (unsigned long long i = many; i > 0; i--)
            work(0);
#pragma omp for schedule(static, 4) ordered
        for (long i = 0; i < 9; i++) {
#pragma omp ordered
            work(0);
        }
#pragma omp for schedule(monotonic : dynamic, 5)
        for (unsigned i = 0; i < 9; i++)
            work(0);
#pragma omp for schedule(runtime)
        for (int i = 0; i < 9; i++)
            work(0);
    }
}

static void nested(void)
{
#pragma omp parallel /* site: outer */
    {
#pragma omp parallel for /* site: inner */
        for (int i = 0; i < 2; i++)
            work(20 + 60 * i);
    }
}

static void taskloops(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskloop num_tasks(100) /* site: large */
        for (int i = 0; i < 100; i++)
            work(1);
#pragma omp taskloop num_tasks(5) /* site: small */
        for (int i = 0; i < 5; i++) {
#pragma omp taskloop num_tasks(3) /* site: within */
            for (int j = 0; j < 3; j++)
                work(0);
        }
    }
}

static void untied(void)
{
    long shared = 0;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 600; i++) {
#pragma omp task untied /* site: whole */
        {
#pragma omp atomic
            shared += i;
        }
#pragma omp task untied /* site: yields */
        for (int part = 0; part < 3; part++) {
            work(0);
#pragma omp taskyield
        }
    }
    result += shared;
}

/* A program that gcc built would stay on libgomp for it. */
static void doacross(void)
{
#ifdef __clang__
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for ordered(2) schedule(static, 1)
        for (int i = 0; i < 5; i++) {
            for (int j = 0; j < 1; j++) {
#pragma omp ordered depend(sink : i - 1, j) /* site: sink */
                work(10);
#pragma omp ordered depend(source)
            }
        }
    }
#endif
}

int main(int count, char **arguments)
{
    /* Inlined here, the regions' calls would be merged, and lose their lines. */
    void (*volatile scenario)(void) = NULL;
#define SCENARIO(name)                                                                                                 \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                                                 \
    scenario = name
    SCENARIO(uneven);
    SCENARIO(in_one_region);
    SCENARIO(long_chunk);
    SCENARIO(schedules);
    SCENARIO(nested);
    SCENARIO(taskloops);
    SCENARIO(untied);
    SCENARIO(doacross);
    CHECK(scenario);
    scenario();
    printf("%ld\n", (long)result);
    return 0;
}
