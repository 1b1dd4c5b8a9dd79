/* Parallel programs of the usual shapes: shapes NAME [WORD]..., with the words of work.h. */
#include "bench/whatif/work.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 100, QUEUE_ROOM = 4 };

typedef void *body_t(void *);

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t filled[2], room[2];

static void run_threads(body_t *const *bodies, size_t count)
{
    pthread_t threads[3];
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void put(size_t queue)
{
    sem_wait(&room[queue]);
    sem_post(&filled[queue]);
}

static void take(size_t queue)
{
    sem_wait(&filled[queue]);
    sem_post(&room[queue]);
}

static void *source(void *unused)
{
    for (int i = 0; i < ITEMS; i++) {
        first(1000);
        put(0);
    }
    return unused;
}

static void *middle(void *unused)
{
    for (int i = 0; i < ITEMS; i++) {
        take(0);
        second(6000);
        put(1);
    }
    return unused;
}

static void *sink(void *unused)
{
    for (int i = 0; i < ITEMS; i++) {
        take(1);
        third(1000);
    }
    return unused;
}

static void pipeline(void)
{
    for (size_t queue = 0; queue < 2; queue++) {
        sem_init(&filled[queue], 0, 0);
        sem_init(&room[queue], 0, QUEUE_ROOM);
    }
    run_threads((body_t *const[]){source, middle, sink}, 3);
}

static void *writer(void *unused)
{
    const bool locks = !word_after("nolock");
    for (int i = 0; i < ITEMS; i++) {
        first(500);
        if (locks)
            pthread_mutex_lock(&table_lock);
        second(2000);
        if (locks)
            pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static void *reader(void *unused)
{
    for (int i = 0; i < 4 * ITEMS; i++) {
        third(400);
        pthread_mutex_lock(&table_lock);
        pthread_mutex_unlock(&table_lock);
    }
    return unused;
}

static void two_writers(void)
{
    run_threads((body_t *const[]){writer, writer}, 2);
}

static void writer_and_reader(void)
{
    run_threads((body_t *const[]){writer, reader}, 2);
}

static void *half_of_the_start(void *unused)
{
    first(100000);
    return unused;
}

static void *large_part(void *unused)
{
    second(90000);
    return unused;
}

static void *small_part(void *unused)
{
    third(60000);
    return unused;
}

static void fork_join(void)
{
    if (word_after("spread"))
        run_threads((body_t *const[]){half_of_the_start, half_of_the_start}, 2);
    else
        first(200000);
    for (int round = 0; round < 4; round++)
        run_threads((body_t *const[]){large_part, small_part}, 2);
}

static void *long_chain(void *unused)
{
    first(150000);
    second(450000);
    return unused;
}

static void *short_chain(void *unused)
{
    third(500000);
    return unused;
}

static void chains(void)
{
    run_threads((body_t *const[]){long_chain, short_chain}, 2);
}

/* A child feeds its sibling through a pipe, and the parent tidies up after a sleep. */
static void processes(void)
{
    int ends[2];
    char byte = 0;
    if (pipe(ends) != 0)
        abort();
    if (fork() == 0) {
        for (int i = 0; i < ITEMS && write(ends[1], &byte, 1) == 1; i++)
            second(4000);
        _exit(0);
    }
    close(ends[1]);
    if (fork() == 0) {
        while (read(ends[0], &byte, 1) == 1)
            third(2500);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    usleep(50000);
    first(50000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"pipeline", pipeline},   {"writers", two_writers}, {"reader", writer_and_reader},
                  {"fork-join", fork_join}, {"chains", chains},       {"processes", processes}};
    words = argv + 1;
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run();
            return 0;
        }
    }
    return 2;
}
