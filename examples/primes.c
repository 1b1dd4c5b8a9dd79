/* Counts primes in three ways, from slow to fast, for `ticktrail report` to diagnose.
 *
 *     primes locked|each|batched [HOW_MANY_NUMBERS]
 */
#include "examples/arguments.h"
#include "examples/require.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <ticktrail/task.h>
#include <ticktrail/thread.h>
#include <ticktrail/trace.h>

enum { FIRST_NUMBER = 4000000, BATCH = 500 };

typedef struct {
    const char *name;
    uint64_t size; /* how many numbers a task tests */
    void *(*task)(void *first);
} way_t;

static way_t way;
static uint64_t end_number;
static tt_name_t counting;
static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
static _Atomic uint64_t primes;

static bool is_prime(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

static uint64_t count_primes(uint64_t first)
{
    uint64_t found = 0;
    for (uint64_t number = first; number < first + way.size && number < end_number; number++)
        found += is_prime(number);
    return found;
}

/* Counts while it holds the mutex, so only one task works at a time. */
static void *count_under_lock(void *first)
{
    tt_mutex_lock(&mutex);
    primes += count_primes((uintptr_t)first);
    tt_mutex_unlock(&mutex);
    return NULL;
}

static void *count_freely(void *first)
{
    primes += count_primes((uintptr_t)first);
    return NULL;
}

static void *spawn_tasks(void *unused)
{
    tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
    tt_begin(counting, end_number - FIRST_NUMBER);
    for (uintptr_t first = FIRST_NUMBER; first < end_number; first += way.size)
        require(tt_task_spawn(&group, way.task, (void *)first), "spawn a task");
    require(tt_task_sync(&group), "wait for the tasks");
    tt_end(counting, 0);
    return unused;
}

int main(int argc, char **argv)
{
    static const way_t ways[] = {
        {"locked", BATCH, count_under_lock}, {"each", 1, count_freely}, {"batched", BATCH, count_freely}};
    for (size_t i = 0; (argc == 2 || argc == 3) && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            way = ways[i];
    if (!way.name) {
        fputs("Usage: primes locked|each|batched [HOW_MANY_NUMBERS]\n", stderr);
        return 2;
    }
    end_number = FIRST_NUMBER + (argc == 3 ? number_argument("HOW_MANY_NUMBERS", argv[2], 1, UINT32_MAX) : 50000);
    counting = tt_name("counting");
    require(tt_run(NULL, spawn_tasks, NULL), "run");
    printf("%" PRIu64 " primes\n", (uint64_t)primes);
    return 0;
}
