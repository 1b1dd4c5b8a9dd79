/* Holds what the adapter believes of a library against that library's mpi.h. */
#include "runtime/adapters/mpi/abi.h"
#include "tests/check.h"

#include <mpi.h>

int main(void)
{
#ifdef MPICH
    const struct abi *const abi = &mpich_abi;
    CHECK_EQ(abi->world, MPI_COMM_WORLD);
    CHECK_EQ(abi->self, MPI_COMM_SELF);
    CHECK_EQ(abi->no_comm, MPI_COMM_NULL);
    CHECK_EQ(abi->no_group, MPI_GROUP_NULL);
    CHECK_EQ(abi->no_type, MPI_DATATYPE_NULL);
    CHECK_EQ(abi->no_request, MPI_REQUEST_NULL);
    CHECK_EQ(sizeof(int[MPICH_BYTES_LOW + 1]), offsetof(MPI_Status, count_lo) + sizeof(int));
    CHECK_EQ(sizeof(int[MPICH_BYTES_HIGH_AND_CANCELLED]), offsetof(MPI_Status, count_hi_and_cancelled));
    CHECK_EQ(sizeof(int[MPICH_SOURCE]), offsetof(MPI_Status, MPI_SOURCE));
    CHECK_EQ(sizeof(int[MPICH_TAG]), offsetof(MPI_Status, MPI_TAG));
#else
    const struct abi *const abi = &open_mpi_abi;
    CHECK_EQ(offsetof(status_t, open_mpi.source), offsetof(MPI_Status, MPI_SOURCE));
    CHECK_EQ(offsetof(status_t, open_mpi.tag), offsetof(MPI_Status, MPI_TAG));
    CHECK_EQ(offsetof(status_t, open_mpi.is_cancelled), offsetof(MPI_Status, _cancelled));
    CHECK_EQ(offsetof(status_t, open_mpi.bytes), offsetof(MPI_Status, _ucount));
#endif
    CHECK_EQ(abi->handle_size, sizeof(MPI_Request));
    CHECK_EQ(abi->status_size, sizeof(MPI_Status));
    CHECK_EQ(abi->any_source, MPI_ANY_SOURCE);
    CHECK_EQ(abi->no_process, MPI_PROC_NULL);
    CHECK_EQ(abi->root, MPI_ROOT);
    CHECK_EQ(abi->cartesian, MPI_CART);
    CHECK_EQ(abi->graph, MPI_GRAPH);
    CHECK_EQ(abi->truncated, MPI_ERR_TRUNCATE);
    CHECK_EQ(abi->in_place, (uintptr_t)MPI_IN_PLACE);
    CHECK_EQ(abi->no_status, (uintptr_t)MPI_STATUS_IGNORE);
    CHECK_EQ(abi->no_status, (uintptr_t)MPI_STATUSES_IGNORE);
    CHECK_EQ(SUCCESS, MPI_SUCCESS);
    CHECK_EQ(ANY_TAG, MPI_ANY_TAG);
    CHECK_EQ(UNDEFINED, MPI_UNDEFINED);
    CHECK_EQ(DIST_GRAPH, MPI_DIST_GRAPH);
    CHECK(LONGEST_VERSION >= MPI_MAX_LIBRARY_VERSION_STRING);
    CHECK(sizeof(MPI_File) == sizeof(handle_t) && sizeof(MPI_Count) == sizeof(int64_t));
    return 0;
}
