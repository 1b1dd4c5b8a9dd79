/* Threaded programs with a planted fault: shapes NAME. A line that a report has to name ends in a comment. */
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spin_lock;
static pthread_barrier_t start_line;
static sem_t filled;
static atomic_bool is_over;

static NOINLINE void planted(int64_t us)
{
    burn(us);
}

static NOINLINE void decoy(int64_t us)
{
    burn(us + 1);
}

static void *holder(void *unused)
{
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < 20; i++) {
        decoy(500);
        pthread_mutex_lock(&table_lock); /* holder */
        planted(10000);
        pthread_mutex_unlock(&table_lock);
    }
    is_over = true;
    return unused;
}

static void *victim(void *unused)
{
    pthread_barrier_wait(&start_line);
    while (!is_over) {
        decoy(500);
        pthread_mutex_lock(&table_lock); /* victim */
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static void *independent(void *unused)
{
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < 100; i++) {
        decoy(1500);
        pthread_mutex_lock(&table_lock);
        planted(30);
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static void *spinner(void *unused)
{
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < 4; i++) {
        pthread_spin_lock(&spin_lock); /* spinner */
        planted(30000);
        pthread_spin_unlock(&spin_lock);
    }
    return unused;
}

static void *stage(void *unused)
{
    for (int i = 0; i < 30; i++) {
        planted(7000);
        sem_post(&filled);
    }
    return unused;
}

static void *sink(void *unused)
{
    for (int i = 0; i < 30; i++) {
        sem_wait(&filled);
        decoy(500);
    }
    return unused;
}

static void *large_share(void *unused)
{
    pthread_barrier_wait(&start_line);
    planted(200000);
    return unused;
}

static void *small_share(void *unused)
{
    pthread_barrier_wait(&start_line);
    decoy(50000);
    return unused;
}

static void *sleeper(void *unused)
{
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < 5; i++)
        usleep(80000); /* sleeper */
    return unused;
}

static void *poster(void *unused)
{
    planted(200000);
    sem_post(&filled);
    return unused;
}

static void *impatient(void *unused)
{
    struct timespec deadline;
    do {
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + 30000000) / 1000000000;
        deadline.tv_nsec = (deadline.tv_nsec + 30000000) % 1000000000;
    } while (sem_timedwait(&filled, &deadline) != 0);
    return unused;
}

static void *idler(void *unused)
{
    pthread_barrier_wait(&start_line);
    return unused;
}

static void *ticker(void *unused)
{
    while (!is_over)
        poll(NULL, 0, 20);
    return unused;
}

static void *signal_waiter(void *set)
{
    int signal;
    sigwait(set, &signal);
    return NULL;
}

static void run_pair(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, NULL);
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void run_with_bystanders(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, ticker, NULL);
    pthread_create(&threads[1], NULL, signal_waiter, &set);
    run_pair(large_share, small_share);
    is_over = true;
    pthread_join(threads[0], NULL);
    pthread_kill(threads[1], SIGUSR1);
    pthread_join(threads[1], NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void *(*first)(void *), *(*second)(void *);
    } pairs[] = {{"lock", holder, victim},
                 {"even", independent, independent},
                 {"spin", spinner, spinner},
                 {"pipeline", stage, sink},
                 {"uneven", large_share, small_share},
                 {"sleep", sleeper, idler},
                 {"start", small_share, small_share},
                 {"timeouts", poster, impatient}};
    const char *const name = argc == 2 ? argv[1] : "";
    pthread_barrier_init(&start_line, NULL, 2);
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    sem_init(&filled, 0, 0);
    if (strcmp(name, "bystanders") == 0)
        run_with_bystanders();
    if (strcmp(name, "start") == 0)
        planted(200000);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (strcmp(name, pairs[i].name) == 0)
            run_pair(pairs[i].first, pairs[i].second);
    return 0;
}
