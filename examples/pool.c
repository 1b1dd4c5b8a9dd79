/* A scheduler of one's own, recorded through tt_event(): a pool of pthreads that counts primes. Each job is a VP with
 * one unit. A job with a wide range hands half of it back to the pool, as a new job. Only libticktrail is linked. */
#include "examples/arguments.h"
#include "examples/require.h"

#include <pthread.h>
#include <stdbool.h>
#include <ticktrail/trace.h>

#define NARROW_RANGE 4096
#define MOST_THREADS 256

typedef struct job {
    struct job *next;
    uint64_t vp;
    uint32_t from, to;
} job_t;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_t *jobs;
    size_t unfinished;
    uint32_t primes;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0, 0};

static tt_name_t job_done;

static void submit(uint32_t from, uint32_t to, uint64_t creator)
{
    job_t *const job = allocate(1, sizeof *job);
    *job = (job_t){.vp = tt_vp_new(), .from = from, .to = to};
    /* Before it is queued, where another thread could start it: a cause comes before its effect. */
    tt_event(TT_VP_CREATE, job->vp, 0, 0, NULL, creator);
    pthread_mutex_lock(&pool.lock);
    job->next = pool.jobs;
    pool.jobs = job;
    pool.unfinished++;
    pthread_cond_signal(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

/* NULL once every job is done. */
static job_t *take(void)
{
    pthread_mutex_lock(&pool.lock);
    if (!pool.jobs && pool.unfinished > 0) {
        tt_event(TT_IDLE_START, 0, TT_NO_UNIT, 0, NULL, 0);
        uint64_t searches = 0;
        for (; !pool.jobs && pool.unfinished > 0; searches++)
            pthread_cond_wait(&pool.changed, &pool.lock);
        tt_event(TT_IDLE_END, 0, TT_NO_UNIT, 0, NULL, searches);
    }
    job_t *const job = pool.jobs;
    if (job)
        pool.jobs = job->next;
    pthread_mutex_unlock(&pool.lock);
    return job;
}

static void finish(job_t *job, uint32_t primes)
{
    free(job);
    pthread_mutex_lock(&pool.lock);
    pool.primes += primes;
    if (--pool.unfinished == 0)
        pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return number >= 2;
}

static uint32_t count_primes(const job_t *job)
{
    uint32_t to = job->to, primes = 0;
    while (to - job->from > NARROW_RANGE) {
        const uint32_t middle = job->from + (to - job->from) / 2;
        submit(middle, to, job->vp);
        to = middle;
    }
    for (uint32_t number = job->from; number < to; number++)
        primes += is_prime(number);
    return primes;
}

static void *serve(void *arg)
{
    tt_event(TT_TIMESTAMP_START, 0, TT_NO_UNIT, 0, NULL, 0);
    for (job_t *job; (job = take());) {
        tt_event(TT_WORK_START, job->vp, 0, 0, NULL, 0);
        const uint32_t primes = count_primes(job);
        tt_event(TT_WORK_END, job->vp, 0, job_done, (const void *)count_primes, 0);
        tt_event(TT_VP_EXIT, job->vp, 0, 0, NULL, 0);
        finish(job, primes);
    }
    tt_event(TT_TIMESTAMP_END, 0, TT_NO_UNIT, 0, NULL, 0);
    return arg;
}

static uint32_t count_by_sieve(uint32_t limit)
{
    bool *const composite = allocate(limit, sizeof *composite);
    uint32_t primes = 0;
    for (uint64_t number = 2; number < limit; number++) {
        if (composite[number])
            continue;
        primes++;
        for (uint64_t multiple = number * number; multiple < limit; multiple += number)
            composite[multiple] = true;
    }
    free(composite);
    return primes;
}

int main(int argc, char **argv)
{
    const bool wants_help = argc == 2 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0);
    if (wants_help || argc > 3) {
        fputs("usage: pool [LIMIT [THREADS]]\n", wants_help ? stdout : stderr);
        return wants_help ? 0 : 2;
    }
    const uint32_t limit = argc > 1 ? (uint32_t)number_argument("LIMIT", argv[1], 0, 1000000000) : 1000000;
    const size_t thread_count = argc > 2 ? number_argument("THREADS", argv[2], 1, MOST_THREADS) : 2;
    /* The kernel can preempt these threads in the middle of a unit. */
    tt_record_cpu_time();
    job_done = tt_name("pool.done");
    submit(0, limit, 0);
    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < thread_count; i++)
        require(pthread_create(&threads[i], NULL, serve, NULL), "create a thread");
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    if (pool.primes != count_by_sieve(limit)) {
        fputs("pool: the count differs from a sieve's\n", stderr);
        return 1;
    }
    printf("%" PRIu32 " primes below %" PRIu32 "\n", pool.primes, limit);
    return 0;
}
