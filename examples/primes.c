/* Counts primes with four threads, in three ways from slow to fast. docs/tutorial.md walks through them.
 *
 *     primes locked|each|batched [HOW_MANY_NUMBERS]
 */
#include "examples/arguments.h"
#include "examples/require.h"

#include <stdbool.h>
#include <ticktrail/thread.h>

enum { THREADS = 4, BATCH = 200, FIRST_NUMBER = 30000000 };

static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
static uint64_t next_number = FIRST_NUMBER, end_number, primes;

static bool is_prime(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

static uint64_t count_primes(uint64_t first, uint64_t count)
{
    uint64_t found = 0;
    for (uint64_t number = first; number < first + count && number < end_number; number++)
        found += is_prime(number);
    return found;
}

/* Tests the numbers while it holds the mutex, so only one thread works at a time. */
static void *locked(void *unused)
{
    for (bool more = true; more;) {
        tt_mutex_lock(&mutex);
        primes += count_primes(next_number, BATCH);
        next_number += BATCH;
        more = next_number < end_number;
        tt_mutex_unlock(&mutex);
    }
    return unused;
}

/* Holds the mutex only to hand in a result and take more numbers. */
static void take_turns(uint64_t count)
{
    for (uint64_t first = 0, found = 0; first < end_number; found = count_primes(first, count)) {
        tt_mutex_lock(&mutex);
        primes += found;
        first = next_number;
        next_number += count;
        tt_mutex_unlock(&mutex);
    }
}

static void *each(void *unused)
{
    take_turns(1);
    return unused;
}

static void *batched(void *unused)
{
    take_turns(BATCH);
    return unused;
}

typedef struct {
    const char *name;
    void *(*worker)(void *);
} way_t;

static void *start_threads(void *way)
{
    tt_thread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        require(tt_thread_create(&threads[i], NULL, ((const way_t *)way)->worker, NULL), "create a thread");
    for (size_t i = 0; i < THREADS; i++)
        require(tt_thread_join(threads[i], NULL), "join a thread");
    return NULL;
}

int main(int argc, char **argv)
{
    static way_t ways[] = {{"locked", locked}, {"each", each}, {"batched", batched}};
    for (size_t i = 0; (argc == 2 || argc == 3) && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) != 0)
            continue;
        end_number = FIRST_NUMBER + (argc == 3 ? number_argument("HOW_MANY_NUMBERS", argv[2], 1, UINT32_MAX) : 20000);
        require(tt_run(NULL, start_threads, &ways[i]), "run");
        printf("%" PRIu64 " primes\n", primes);
        return 0;
    }
    fputs("Usage: primes locked|each|batched [HOW_MANY_NUMBERS]\n", stderr);
    return 2;
}
