/* An MPI program that knows nothing of ticktrail, and talks in every way. Its arguments pick scenarios, each of which
 * begins with MPI_Comm_set_info, for mpi_messages.py to find it by. */
#include "tests/check.h"

#include <mpi.h>
#include <pthread.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

enum { MANY = 200 };

static int rank, other;
static char out[MANY], in[MANY];

static void blocking(void)
{
    MPI_Status status;
    MPI_Message message;
    int count, flag = 0;
    if (rank == 1) {
        for (int tag = 1; tag <= 4; tag++)
            MPI_Send(out, 10 * tag, MPI_CHAR, 0, tag, WORLD);
    } else {
        MPI_Recv(in, MANY, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, NO_STATUS);
        MPI_Probe(MPI_ANY_SOURCE, 2, WORLD, NO_STATUS);
        MPI_Recv(in, MANY, MPI_CHAR, 1, 2, WORLD, &status);
        MPI_Get_count(&status, MPI_CHAR, &count);
        CHECK(status.MPI_SOURCE == 1 && status.MPI_TAG == 2 && count == 20);
        MPI_Mprobe(1, MPI_ANY_TAG, WORLD, &message, NO_STATUS);
        MPI_Mrecv(in, MANY, MPI_CHAR, &message, NO_STATUS);
        while (!flag)
            MPI_Improbe(MPI_ANY_SOURCE, 4, WORLD, &flag, &message, NO_STATUS);
        MPI_Mrecv(in, MANY, MPI_CHAR, &message, NO_STATUS);
    }
    MPI_Sendrecv(out, 5, MPI_CHAR, rank ? 0 : MPI_PROC_NULL, 5, in, 9, MPI_CHAR, rank ? MPI_PROC_NULL : 1, 5, WORLD,
                 NO_STATUS);
}

static void complete_by(int way, MPI_Request requests[2])
{
    int flag = 0, index, done = 0, indices[2];
    while (requests[1] != MPI_REQUEST_NULL) {
        if (way == 0)
            MPI_Wait(&requests[1], NO_STATUS);
        else if (way == 1)
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        else if (way == 2)
            MPI_Waitany(2, requests, &index, NO_STATUS);
        else if (way == 3)
            MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
        else if (way == 4)
            MPI_Test(&requests[1], &flag, NO_STATUS);
        else if (way == 5)
            MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
        else if (way == 6)
            MPI_Testany(2, requests, &index, &flag, NO_STATUS);
        else
            MPI_Testsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
}

static void requests(void)
{
    for (int way = 0; way < 8; way++) {
        MPI_Request pair[2] = {MPI_REQUEST_NULL};
        if (rank == 0)
            MPI_Irecv(in, MANY, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &pair[1]);
        else
            MPI_Issend(out, way + 1, MPI_CHAR, 0, way, WORLD, &pair[1]);
        complete_by(way, pair);
    }
}

static void crowd(void)
{
    static MPI_Request all[2 * MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&in[i], 1, MPI_CHAR, MPI_ANY_SOURCE, i, WORLD, &all[i]);
        out[i] = (char)(i % 100);
        MPI_Isend(&out[i], 1, MPI_CHAR, other, i, WORLD, &all[MANY + i]);
    }
    MPI_Waitall(2 * MANY, all, MPI_STATUSES_IGNORE);
    CHECK(memcmp(in, out, MANY) == 0);
}

static void persistent(void)
{
    MPI_Request pair[2];
    MPI_Recv_init(in, MANY, MPI_CHAR, MPI_ANY_SOURCE, 6, WORLD, &pair[0]);
    MPI_Send_init(out, 3, MPI_CHAR, other, 6, WORLD, &pair[1]);
    MPI_Startall(2, pair);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Start(&pair[0]);
    MPI_Start(&pair[1]);
    MPI_Wait(&pair[0], NO_STATUS);
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);
}

static void mishaps(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        MPI_Send(out, 8, MPI_CHAR, 0, 1, WORLD);
        MPI_Send(out, 8, MPI_CHAR, 0, 2, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 8, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, NO_STATUS);
        MPI_Irecv(in, 1, MPI_CHAR, 1, 9, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Request_free(&request);
        CHECK(MPI_Send(out, 1, MPI_CHAR, 2, 0, WORLD) != MPI_SUCCESS);
        CHECK(MPI_Recv(in, -1, MPI_CHAR, 1, 7, WORLD, NO_STATUS) != MPI_SUCCESS);
        CHECK(MPI_Waitany(1, NULL, NULL, NO_STATUS) != MPI_SUCCESS);
        CHECK(MPI_Recv(in, 4, MPI_CHAR, 1, 1, WORLD, NO_STATUS) != MPI_SUCCESS);
        MPI_Irecv(in, 4, MPI_CHAR, 1, 2, WORLD, &request);
        CHECK(MPI_Wait(&request, NO_STATUS) != MPI_SUCCESS);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void collectives(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Barrier(comm);
    MPI_Bcast(out, 1, MPI_CHAR, 1, comm);
    MPI_Scatter(out, 1, MPI_CHAR, in, 1, MPI_CHAR, 0, comm);
    MPI_Gather(out, 1, MPI_CHAR, in, 1, MPI_CHAR, 0, comm);
    MPI_Ireduce(out, in, 1, MPI_BYTE, MPI_BOR, 1, comm, &request);
    MPI_Wait(&request, NO_STATUS);
    MPI_Comm_free(&comm);
}

static void neighbors(void)
{
    MPI_Comm line, graph, arrow;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &graph);
    int *volatile const unweighted = MPI_UNWEIGHTED; /* or gcc sees an array that is too short */
    MPI_Dist_graph_create_adjacent(WORLD, 1 - rank, &other, unweighted, rank, &other, unweighted, MPI_INFO_NULL, 0,
                                   &arrow);
    MPI_Neighbor_alltoallv(out, (int[]){3, 4}, (int[]){0, 10}, MPI_CHAR, in, (int[]){4, 3}, (int[]){0, 10}, MPI_CHAR,
                           line);
    MPI_Ineighbor_allgather(out, 5, MPI_CHAR, in, 5, MPI_CHAR, graph, &request);
    MPI_Wait(&request, NO_STATUS);
    MPI_Neighbor_alltoall(out, 6, MPI_CHAR, in, 6, MPI_CHAR, arrow);
}

static void windows(void)
{
    MPI_Win window;
    MPI_Group everyone, peer;
    char *memory;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 1, &other, &peer);
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == 0) {
        MPI_Win_start(peer, 0, window);
        MPI_Put("hello", 6, MPI_CHAR, 1, 0, 6, MPI_CHAR, window);
        MPI_Win_complete(window);
    } else {
        MPI_Win_post(peer, 0, window);
        MPI_Win_wait(window);
        CHECK(strcmp(memory, "hello") == 0);
    }
    MPI_Win_free(&window);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    CHECK(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_at_all(file, 2 * rank, rank ? "cd" : "ab", 2, MPI_CHAR, NO_STATUS);
    MPI_File_iread_at(file, 2 * rank, in, 2, MPI_CHAR, &request);
    MPI_Wait(&request, NO_STATUS);
    CHECK(in[0] == (rank ? 'c' : 'a'));
    MPI_File_close(&file);
}

static void mpi4(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Request request;
    MPI_Bcast_init(out, 2, MPI_CHAR, 0, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, NO_STATUS);
    }
    MPI_Request_free(&request);
    MPI_Isendrecv(out, 0, MPI_CHAR, other, 4, in, 3, MPI_CHAR, other, 4, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
#endif
}

static void large(void)
{
#ifdef MPICH
    MPI_Sendrecv_c(out, 3, MPI_CHAR, other, 4, in, 9, MPI_CHAR, other, 4, WORLD, NO_STATUS);
    MPI_Alltoallv_c(out, (MPI_Count[]){2, 2}, (MPI_Aint[]){0, 2}, MPI_CHAR, in, (MPI_Count[]){2, 2}, (MPI_Aint[]){0, 2},
                    MPI_CHAR, WORLD);
#endif
}

/* Each rank sends to the next, with its rank in the world for a tag and a size. */
static void use(MPI_Comm comm)
{
    int own, size, is_inter;
    MPI_Request request;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Irecv(in, MANY, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    MPI_Send(out, rank, MPI_CHAR, (own + 1) % size, rank, comm);
    MPI_Bcast(out, 1, MPI_CHAR, !is_inter || rank % 2 ? 0 : own == 0 ? MPI_ROOT : MPI_PROC_NULL, comm);
    MPI_Wait(&request, NO_STATUS);
}

/* For four ranks. */
static void families(void)
{
    MPI_Comm half, copy, bridge, merged;
    MPI_Group group;
    MPI_Request request;
    use(MPI_COMM_SELF);
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    use(half);
    MPI_Comm_idup(half, &copy, &request);
    MPI_Wait(&request, NO_STATUS);
    use(copy);
    MPI_Comm_free(&copy);
    MPI_Comm_group(half, &group);
    for (int i = 0; i <= rank % 2; i++) {
        MPI_Comm_create_group(WORLD, group, 0, &copy);
        use(copy);
        MPI_Comm_free(&copy);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Intercomm_create(half, 0, WORLD, 3 - rank % 2, 99, &bridge);
        use(bridge);
    }
    MPI_Intercomm_merge(bridge, rank % 2, &merged);
    use(merged);
}

/* Requests are freed and handed out again as fast as can be, on all threads. */
static void *chatter(void *argument)
{
    const int tag = (int)(size_t)argument;
    char received[8];
    for (int i = 0; i < 2000; i++) {
        MPI_Request pair[2];
        MPI_Irecv(received, 8, MPI_CHAR, MPI_ANY_SOURCE, tag, WORLD, &pair[0]);
        MPI_Issend(out, tag, MPI_CHAR, rank, tag, WORLD, &pair[1]);
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[4];
    for (size_t i = 0; i < 4; i++)
        CHECK(pthread_create(&all[i], NULL, chatter, (void *)i) == 0);
    for (size_t i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

#ifdef OPEN_MPI
static void *post_on_self(void *request)
{
    MPI_Irecv(in, 1, MPI_CHAR, 0, 2, MPI_COMM_SELF, request);
    return NULL;
}

static int let_another_thread_post(void *request)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, post_on_self, request) == 0 && pthread_join(thread, NULL) == 0);
    return MPI_SUCCESS;
}
#endif

/* Another thread is given the first request's handle while MPI_Waitall is busy freeing the second. MPICH would hold its
 * lock meanwhile. */
static void reuse(void)
{
#ifdef OPEN_MPI
    MPI_Request pair[2], later;
    MPI_Irecv(in, 1, MPI_CHAR, rank, 1, WORLD, &pair[0]);
    MPI_Request freed = pair[0];
    MPI_Send(out, 1, MPI_CHAR, rank, 1, WORLD);
    MPI_Grequest_start(NULL, let_another_thread_post, NULL, &later, &pair[1]);
    MPI_Grequest_complete(pair[1]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    CHECK(later == freed);
    MPI_Send(out, 1, MPI_CHAR, 0, 2, MPI_COMM_SELF);
    MPI_Wait(&later, NO_STATUS);
#endif
}

int main(int count, char **arguments)
{
    int provided;
    MPI_Info info;
    MPI_Init_thread(NULL, NULL, strcmp(arguments[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Info_create(&info);
    other = 1 - rank;
    for (int i = 1; i < count; i++) {
        MPI_Comm_set_info(MPI_COMM_SELF, info);
#define SCENARIO(name) strcmp(arguments[i], #name) ? (void)0 : name()
        SCENARIO(blocking), SCENARIO(requests), SCENARIO(crowd), SCENARIO(persistent), SCENARIO(mishaps);
        SCENARIO(collectives), SCENARIO(neighbors), SCENARIO(windows), SCENARIO(files), SCENARIO(mpi4);
        SCENARIO(large), SCENARIO(families), SCENARIO(threads), SCENARIO(reuse);
    }
    MPI_Comm_set_info(MPI_COMM_SELF, info);
    return MPI_Finalize();
}
