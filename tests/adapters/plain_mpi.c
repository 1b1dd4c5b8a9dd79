/* An MPI program for two ranks that knows nothing of ticktrail. Its argument picks a scenario. */
#include "tests/check.h"

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static double out[100], in[100];

static void burn_ms(long ms)
{
    for (const clock_t until = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < until;) {
    }
}

static void sizes(void)
{
    MPI_Status status;
    MPI_Request requests[2];
    const int counts[] = {1, 3}, offsets[] = {0, 1}, mine[] = {counts[rank], counts[rank]}, apart[] = {0, 3};
    if (rank == 0)
        MPI_Send(out, 10, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD); /* site: send */
    else
        MPI_Recv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status); /* site: receive */
    CHECK(rank == 0 || (status.MPI_SOURCE == 0 && status.MPI_TAG == 7));
    MPI_Irecv(in, 5, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 5, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 2, MPI_DOUBLE, 1 - rank, 0, in, 50, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, out, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    /* What a rank does not use may be anything. */
    MPI_Datatype garbage = (MPI_Datatype)16;
    if (rank == 0)
        MPI_Gather(MPI_IN_PLACE, 9, garbage, in, 6, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    else
        MPI_Gather(out, 6, MPI_DOUBLE, NULL, 9, garbage, 0, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Alltoall(out, 7, MPI_INT, in, 7, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, mine, apart, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Comm lenient;
    MPI_Comm_dup(MPI_COMM_WORLD, &lenient);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    int class;
    MPI_Error_class(MPI_Ssend(out, 1, MPI_DATATYPE_NULL, 1 - rank, 0, lenient), &class);
    CHECK(class == MPI_ERR_TYPE);
}

/* Rank 0 polls in a tight loop, and then twice around a long sleep. */
static void polls(void)
{
    enum { FAILURES = 100000 };
    if (rank == 1) {
        MPI_Recv(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Request request;
    int flag = 0;
    MPI_Irecv(in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    for (int i = 0; i < FAILURES; i++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE); /* site: poll */
    MPI_Send(out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    long count = 0;
    for (; !flag; count++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    printf("%ld\n", count);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) {
        MPI_Iprobe(1, 99, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        usleep(250000);
    }
}

static void poll_in_vain(int times)
{
    for (int flag; times-- > 0; usleep(100))
        MPI_Iprobe(0, 99, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

/* Ends, or else says that it has polled and stays for ever. */
static void *stray(void *has_polled)
{
    poll_in_vain(has_polled ? 4 : 3);
    if (has_polled && sem_post(has_polled) == 0)
        for (;;)
            pause();
    return NULL;
}

/* Series of 1 to 4 polls, whose task or thread makes no further call. */
static void strays(void)
{
    static sem_t has_polled;
    pthread_t thread;
#pragma omp parallel num_threads(1)
    poll_in_vain(1);
    MPI_Barrier(MPI_COMM_SELF);
    poll_in_vain(2);
#pragma omp parallel num_threads(1)
    MPI_Barrier(MPI_COMM_SELF);
    CHECK(pthread_create(&thread, NULL, stray, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(sem_init(&has_polled, 0, 0) == 0 && pthread_create(&thread, NULL, stray, &has_polled) == 0);
    CHECK(sem_wait(&has_polled) == 0);
}

static void imbalance(void)
{
    for (int step = 0; step < 20; step++) {
        burn_ms(rank ? 30 : 3);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void hybrid(void)
{
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(threads == 4);
}

int main(int count, char **arguments)
{
    int provided;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#define SCENARIO(name)                                                                                                 \
    if (count > 1 && strcmp(arguments[1], #name) == 0)                                                                 \
    return name(), MPI_Finalize()
    SCENARIO(sizes);
    SCENARIO(polls);
    SCENARIO(strays);
    SCENARIO(imbalance);
    SCENARIO(hybrid);
    return 2;
}
