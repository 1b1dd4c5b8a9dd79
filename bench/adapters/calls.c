/* The cost of one call that an adapter intercepts: prints the thread's CPU nanoseconds for each, in its best slice. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SLICES = 25, CALLS = 2000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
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

static void *measure_pthread(void *unused)
{
    pthread_barrier_init(&barrier, NULL, 1);
    measure("uncontended lock and unlock", lock);
    measure("recorded wait", wait_alone);
    return unused;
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
    const char *adapter = count == 2 ? arguments[1] : "";
    pthread_t thread;
    if (strcmp(adapter, "pthread") == 0)
        return pthread_create(&thread, NULL, measure_pthread, NULL) || pthread_join(thread, NULL);
    if (strcmp(adapter, "openmp") == 0) {
        measure("region of one thread", region);
        measure("task", task);
        return 0;
    }
    if (strcmp(adapter, "mpi") == 0) {
        measure_mpi();
        return 0;
    }
    fprintf(stderr, "Usage: %s pthread|openmp|mpi\n", arguments[0]);
    return 2;
}
