#include "runtime/adapters/mpi/library.h"

#include "runtime/adapters/common/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <ticktrail/trace.h>

#define QUERIES(X)                                                                                                     \
    X(Comm_rank) X(Comm_size) X(Comm_remote_size) X(Comm_test_inter) X(Type_size_x) X(Get_library_version)

static struct {
#define MEMBER(name) __typeof__ (&PMPI_##name)(name);
    QUERIES(MEMBER)
#undef MEMBER
    MPI_Comm world, no_comm;
    MPI_Datatype no_type;
} mpi;

MPI_Request library_null_request;

/* The program may hold a copy of the object, and then that is the one in use. */
static void *find_object(const char *name, const void *caller)
{
    void *object = dlsym(RTLD_DEFAULT, name);
    return object ? object : host_look_up(name, NULL, caller);
}

bool library_connect(const void *caller)
{
    mpi.world = find_object("ompi_mpi_comm_world", caller);
    if (!mpi.world) {
        host_say("cannot trace MPI in %s: this adapter is for Open MPI, and it uses another library",
                 program_invocation_short_name);
        return false;
    }
    mpi.no_comm = find_object("ompi_mpi_comm_null", caller);
    mpi.no_type = find_object("ompi_mpi_datatype_null", caller);
    library_null_request = find_object("ompi_request_null", caller);
#define CONNECT(name) mpi.name = host_require("PMPI_" #name, NULL, caller);
    QUERIES(CONNECT)
#undef CONNECT
    return true;
}

static void annotate_number(const char *key, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    tt_annotate(key, text);
}

void library_annotate(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int number;
    if (mpi.Get_library_version(version, &number) == MPI_SUCCESS) {
        version[strcspn(version, ",\n")] = '\0';
        tt_annotate("adapter.mpi", version);
    }
    if (mpi.Comm_rank(mpi.world, &number) == MPI_SUCCESS)
        annotate_number("rank", number);
    if (mpi.Comm_size(mpi.world, &number) == MPI_SUCCESS)
        annotate_number("ranks", number);
}

/* A null handle is the program's error, for the real call to report. */
static uint64_t size_of(MPI_Datatype type)
{
    MPI_Count size = 0;
    return type && type != mpi.no_type && mpi.Type_size_x(type, &size) == MPI_SUCCESS && size > 0 ? (uint64_t)size : 0;
}

static bool is_communicator(MPI_Comm comm)
{
    return comm && comm != mpi.no_comm;
}

static int peer_count(MPI_Comm comm)
{
    int is_inter = 0, count = 0;
    if (is_communicator(comm) && mpi.Comm_test_inter(comm, &is_inter) == MPI_SUCCESS)
        (is_inter ? mpi.Comm_remote_size : mpi.Comm_size)(comm, &count);
    return count;
}

uint64_t bytes_of(int count, MPI_Datatype type)
{
    return count > 0 ? (uint64_t)count * size_of(type) : 0;
}

uint64_t bytes_received(const MPI_Status *status)
{
    return status->_ucount;
}

uint64_t bytes_of_own(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    int rank;
    return counts && is_communicator(comm) && mpi.Comm_rank(comm, &rank) == MPI_SUCCESS ? bytes_of(counts[rank], type)
                                                                                        : 0;
}

uint64_t bytes_to_each(int count, MPI_Datatype type, MPI_Comm comm)
{
    return bytes_of(count, type) * (uint64_t)peer_count(comm);
}

uint64_t bytes_to_peers(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    uint64_t total = 0;
    for (int peer = counts ? peer_count(comm) : 0; peer-- > 0;)
        total += counts[peer] > 0 ? (uint64_t)counts[peer] : 0;
    return total ? total * size_of(type) : 0;
}

uint64_t bytes_of_mixed(const int *counts, const MPI_Datatype *types, MPI_Comm comm)
{
    uint64_t total = 0;
    for (int peer = counts && types ? peer_count(comm) : 0; peer-- > 0;)
        total += bytes_of(counts[peer], types[peer]);
    return total;
}
