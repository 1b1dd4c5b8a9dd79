/* The cost of one call that an adapter intercepts: prints the thread's CPU nanoseconds for each, in its best slice. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SLICES = 25, CALLS = 2000, CROWD = 10000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t turn;
static MPI_Request pending;
static volatile int sink;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void wait_alone(void)
{
    pthread_barrier_wait(&barrier);
}

static void region(void)
{
#pragma omp parallel num_threads(1)
    sink = 1;
}

static void task(void)
{
#pragma omp task
    sink = 1;
}

static void poll_in_vain(void)
{
    int flag;
    MPI_Test(&pending, &flag, MPI_STATUS_IGNORE);
}

static void exchange(void)
{
    int out = 0, in;
    MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, void (*call)(void))
{
    double best = 0;
    for (int slice = 0; slice < SLICES; slice++) {
        const double start = cpu_ns();
        for (int i = 0; i < CALLS; i++)
            call();
        const double each = (cpu_ns() - start) / CALLS;
        best = slice == 0 || each < best ? each : best;
    }
    printf("%s: %.1f\n", name, best);
}

static void *await_turn(void *unused)
{
    pthread_barrier_wait(&barrier);
    sem_wait(&turn);
    return unused;
}

/* It times out at once, on the semaphore that the crowd waits for. */
static void wait_in_crowd(void)
{
    sem_timedwait(&turn, &(struct timespec){0});
}

static void measure_crowd(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_barrier_init(&barrier, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        if (pthread_create(&(pthread_t){0}, &small, await_turn, NULL) != 0)
            exit(1);
    pthread_barrier_wait(&barrier);
    sleep(1);
    measure("recorded wait among 10,000 waiters", wait_in_crowd);
}

static void *measure_pthread(void *has_crowd)
{
    pthread_barrier_init(&barrier, NULL, 1);
    measure("uncontended lock and unlock", lock);
    measure("recorded wait", wait_alone);
    sem_init(&turn, 0, 0);
    measure("recorded wait that times out", wait_in_crowd);
    if (has_crowd)
        measure_crowd();
    return NULL;
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void start_and_join(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, end_at_once, NULL) != 0 || pthread_join(thread, NULL) != 0)
        exit(1);
}

static void measure_mpi(void)
{
    int never;
    MPI_Init(NULL, NULL);
    MPI_Irecv(&never, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &pending);
    measure("failed MPI_Test", poll_in_vain);
    measure("MPI_Sendrecv to itself", exchange);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

int main(int count, char **arguments)
{
    const char *adapter = count >= 2 ? arguments[1] : "";
    pthread_t thread;
    if (strcmp(adapter, "pthread") == 0)
        return pthread_create(&thread, NULL, measure_pthread, arguments[2]) || pthread_join(thread, NULL);
    if (strcmp(adapter, "threads") == 0) {
        measure("thread", start_and_join);
        return 0;
    }
    if (strcmp(adapter, "sleeps") == 0) {
        for (int i = 0; i < 5 * CALLS; i++)
            usleep(100);
        return 0;
    }
    if (strcmp(adapter, "openmp") == 0) {
        measure("region of one thread", region);
        measure("task", task);
        return 0;
    }
    if (strcmp(adapter, "mpi") == 0) {
        measure_mpi();
        return 0;
    }
    fprintf(stderr, "Usage: %s pthread [crowd] | threads | sleeps | openmp | mpi\n", arguments[0]);
    return 2;
}
