/* What a synchronising call costs. Each thread, each round, does some arithmetic and then locks and unlocks a mutex of
 * its own; whatever the cores spend beyond the arithmetic is the runtime's overhead. */
#include "examples/arguments.h"
#include "examples/overhead/meter.h"
#include "examples/require.h"

#include <getopt.h>
#include <ticktrail/thread.h>

/* Samples are kept by their bit length, so that memory does not grow with the rounds. */
#define BUCKETS 65
/* A sample is bad from this many buckets above the median's: at two to four times the median. */
#define BAD_DISTANCE 2

typedef struct {
    _Alignas(128) tt_mutex_t mutex;
    uint64_t rounds_done;
    uint64_t checksum;
    uint64_t samples[BUCKETS], cycles[BUCKETS];
} worker_t;

static uint64_t thread_count = 8, rounds = 1000, steps = 1000;
static worker_t *workers;

static struct {
    tt_mutex_t mutex;
    tt_cond_t all_here;
    uint64_t arrived;
} barrier = {TT_MUTEX_INITIALIZER, TT_COND_INITIALIZER, 0};

/* Each step needs the one before, so neither the compiler nor the processor can overlap them. */
static __attribute__((noinline)) uint64_t work(void)
{
    uint64_t whole = 1;
    double real = 1.0;
    __asm__ __volatile__("" : "+r"(whole));
    for (uint64_t step = 0; step < steps; step++) {
        whole = whole * 6364136223846793005U + 1442695040888963407U;
        real = real * 0.5 + (double)(uint32_t)(whole >> 40);
    }
    return whole ^ (uint64_t)real;
}

static void meet(void)
{
    tt_mutex_lock(&barrier.mutex);
    if (++barrier.arrived == thread_count + 1)
        tt_cond_broadcast(&barrier.all_here);
    while (barrier.arrived < thread_count + 1)
        tt_cond_wait(&barrier.all_here, &barrier.mutex);
    tt_mutex_unlock(&barrier.mutex);
}

static void *worker_main(void *arg)
{
    worker_t *const worker = arg;
    for (uint64_t round = 0; round < rounds; round++) {
        const uint64_t start = meter_read();
        worker->checksum += work();
        const uint64_t cycles = meter_read() - start;
        const int bucket = cycles ? 64 - __builtin_clzll(cycles) : 0;
        worker->samples[bucket]++;
        worker->cycles[bucket] += cycles;

        tt_mutex_lock(&worker->mutex);
        worker->rounds_done++;
        tt_mutex_unlock(&worker->mutex);
    }
    meter_read();
    meet();
    return NULL;
}

static void *first_main(void *arg)
{
    for (uint64_t i = 0; i < thread_count; i++) {
        tt_thread_t thread;
        require(tt_thread_create(&thread, NULL, worker_main, &workers[i]), "create a thread");
        tt_thread_detach(thread);
    }
    meet();
    return arg;
}

static int first_bad_bucket(void)
{
    uint64_t seen = 0;
    int bucket = 0;
    for (; seen <= thread_count * rounds / 2; bucket++) {
        for (uint64_t i = 0; i < thread_count; i++)
            seen += workers[i].samples[bucket];
    }
    return bucket - 1 + BAD_DISTANCE;
}

static void report(const meter_totals_t *totals)
{
    if (!totals->real_cycles)
        puts("No cycle counter is in use: the cycles below are clock ticks of 1 ns");
    const int first_bad = first_bad_bucket();
    uint64_t good = 0, bad = 0;
    for (uint64_t i = 0; i < thread_count; i++) {
        uint64_t own = 0;
        for (int bucket = 0; bucket < BUCKETS; bucket++)
            *(bucket < first_bad ? &own : &bad) += workers[i].cycles[bucket];
        printf("WorkCycles: %" PRIu64 "\n", own);
        good += own;
    }
    const uint64_t execution = totals->cycles - bad;
    printf("Total Execution Cycles: %" PRIu64 "\n", execution);
    if (totals->has_cache_misses)
        printf("Total number of cache misses: %" PRIu64 "\n", totals->cache_misses);
    else
        puts("Total number of cache misses: n/a");
    printf("Sum across threads of work cycles: %" PRIu64 "\n", good);
    printf("Sum across threads of bad work cycles: %" PRIu64 "\n", bad);
    printf("Overhead per sync: %.2f\n", (double)(execution - good) / (2.0 * (double)(rounds * thread_count)));
    if (good > 0)
        printf("ExeCycles/WorkCycles Ratio: %.4f\n", (double)execution / (double)good);
    else
        puts("ExeCycles/WorkCycles Ratio: n/a");
}

static bool results_are_right(void)
{
    const uint64_t checksum = work() * rounds;
    for (uint64_t i = 0; i < thread_count; i++) {
        if (workers[i].rounds_done != rounds || workers[i].checksum != checksum)
            return false;
    }
    return true;
}

static int usage(FILE *to, int status)
{
    fputs("usage: overhead [-t THREADS] [-o ROUNDS] [-i STEPS] [--fast]\n"
          "  -t      threads (8)\n"
          "  -o      rounds of work, lock and unlock, for each thread (1000)\n"
          "  -i      steps of arithmetic in a round (1000)\n"
          "  --fast  let uncontended calls skip the master\n",
          to);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"fast", no_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    tt_config_t config = {.flags = TT_ALWAYS_SUSPEND};
    for (int option; (option = getopt_long(argc, argv, "t:o:i:h", options, NULL)) != -1;) {
        if (option == 't')
            thread_count = number_argument("-t", optarg, 1, 1000000);
        else if (option == 'o')
            rounds = number_argument("-o", optarg, 1, UINT64_C(1000000000000));
        else if (option == 'i')
            steps = number_argument("-i", optarg, 0, UINT64_C(1000000000000));
        else if (option == 'f')
            config.flags = 0;
        else
            return option == 'h' ? usage(stdout, 0) : usage(stderr, 2);
    }
    if (optind < argc)
        return usage(stderr, 2);

    workers = aligned_alloc(_Alignof(worker_t), thread_count * sizeof *workers);
    require(workers ? 0 : ENOMEM, "allocate memory");
    for (uint64_t i = 0; i < thread_count; i++)
        workers[i] = (worker_t){.mutex = TT_MUTEX_INITIALIZER};
    meter_open();
    require(tt_run(&config, first_main, NULL), "run");
    const meter_totals_t totals = meter_close();
    const char *const problem = !results_are_right() ? "a thread's result is wrong"
                                : !totals.has_cycles ? "the cycle counter stopped; TICKTRAIL_COUNTERS=none counts ticks"
                                                     : NULL;
    if (problem)
        fprintf(stderr, "overhead: %s\n", problem);
    else
        report(&totals);
    free(workers);
    return problem ? 1 : 0;
}
