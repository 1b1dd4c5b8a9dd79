/* Collectives, blocking and not, and one-sided synchronisation. The size is this rank's own share of the data. */
#include "runtime/adapters/mpi/wrap.h"

/* False for the root's side of an intercommunicator, which has no share. */
static bool has_share(int root)
{
    return root != MPI_ROOT && root != MPI_PROC_NULL;
}

// clang-format off
#define COLLECTIVE(Name, name, parameters, arguments, size)                                                            \
    WRAP(CALL, Name, name, parameters, arguments, size)                                                                \
    WRAP(CALL, I##name, i##name, (UNPACK parameters, MPI_Request *request), (UNPACK arguments, request), size)

#define OUT const void *out, int out_count, MPI_Datatype out_type
#define IN void *in, int in_count, MPI_Datatype in_type
#define OUT_VECTOR const void *out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type
#define IN_VECTOR void *in, const int in_counts[], const int in_offsets[], MPI_Datatype in_type

#define REDUCTION(Name, name)                                                                                          \
    COLLECTIVE(Name, name, (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),        \
               (out, in, count, type, op, comm), bytes_of(count, type))

COLLECTIVE(Barrier, barrier, (MPI_Comm comm), (comm), 0)
COLLECTIVE(Bcast, bcast, (void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm),
           (buffer, count, type, root, comm), root == MPI_PROC_NULL ? 0 : bytes_of(count, type))

REDUCTION(Allreduce, allreduce)
REDUCTION(Scan, scan)
REDUCTION(Exscan, exscan)
REDUCTION(Reduce_scatter_block, reduce_scatter_block)
COLLECTIVE(Reduce, reduce,
           (const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm),
           (out, in, count, type, op, root, comm), root == MPI_PROC_NULL ? 0 : bytes_of(count, type))
COLLECTIVE(Reduce_scatter, reduce_scatter,
           (const void *out, void *in, const int counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm),
           (out, in, counts, type, op, comm), bytes_of_own(counts, type, comm))

COLLECTIVE(Gather, gather, (OUT, IN, int root, MPI_Comm comm),
           (out, out_count, out_type, in, in_count, in_type, root, comm),
           !has_share(root) ? 0 : out == MPI_IN_PLACE ? bytes_of(in_count, in_type) : bytes_of(out_count, out_type))
COLLECTIVE(Gatherv, gatherv, (OUT, IN_VECTOR, int root, MPI_Comm comm),
           (out, out_count, out_type, in, in_counts, in_offsets, in_type, root, comm),
           !has_share(root) ? 0
           : out == MPI_IN_PLACE ? bytes_of_own(in_counts, in_type, comm) : bytes_of(out_count, out_type))
COLLECTIVE(Scatter, scatter, (OUT, IN, int root, MPI_Comm comm),
           (out, out_count, out_type, in, in_count, in_type, root, comm),
           !has_share(root) ? 0 : in == MPI_IN_PLACE ? bytes_of(out_count, out_type) : bytes_of(in_count, in_type))
COLLECTIVE(Scatterv, scatterv, (OUT_VECTOR, IN, int root, MPI_Comm comm),
           (out, out_counts, out_offsets, out_type, in, in_count, in_type, root, comm),
           !has_share(root) ? 0
           : in == MPI_IN_PLACE ? bytes_of_own(out_counts, out_type, comm) : bytes_of(in_count, in_type))
COLLECTIVE(Allgather, allgather, (OUT, IN, MPI_Comm comm), (out, out_count, out_type, in, in_count, in_type, comm),
           out == MPI_IN_PLACE ? bytes_of(in_count, in_type) : bytes_of(out_count, out_type))
COLLECTIVE(Allgatherv, allgatherv, (OUT, IN_VECTOR, MPI_Comm comm),
           (out, out_count, out_type, in, in_counts, in_offsets, in_type, comm),
           out == MPI_IN_PLACE ? bytes_of_own(in_counts, in_type, comm) : bytes_of(out_count, out_type))
COLLECTIVE(Alltoall, alltoall, (OUT, IN, MPI_Comm comm), (out, out_count, out_type, in, in_count, in_type, comm),
           out == MPI_IN_PLACE ? bytes_to_each(in_count, in_type, comm) : bytes_to_each(out_count, out_type, comm))
COLLECTIVE(Alltoallv, alltoallv, (OUT_VECTOR, IN_VECTOR, MPI_Comm comm),
           (out, out_counts, out_offsets, out_type, in, in_counts, in_offsets, in_type, comm),
           out == MPI_IN_PLACE ? bytes_to_peers(in_counts, in_type, comm) : bytes_to_peers(out_counts, out_type, comm))
COLLECTIVE(Alltoallw, alltoallw,
           (const void *out, const int out_counts[], const int out_offsets[], const MPI_Datatype out_types[], void *in,
            const int in_counts[], const int in_offsets[], const MPI_Datatype in_types[], MPI_Comm comm),
           (out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types, comm),
           out == MPI_IN_PLACE ? bytes_of_mixed(in_counts, in_types, comm) : bytes_of_mixed(out_counts, out_types, comm))

WRAP(CALL, Win_fence, win_fence, (int hints, MPI_Win window), (hints, window), 0)
WRAP(CALL, Win_wait, win_wait, (MPI_Win window), (window), 0)
WRAP(CALL, Win_complete, win_complete, (MPI_Win window), (window), 0)
WRAP(CALL, Win_lock, win_lock, (int kind, int rank, int hints, MPI_Win window), (kind, rank, hints, window), 0)
WRAP(CALL, Win_unlock, win_unlock, (int rank, MPI_Win window), (rank, window), 0)
WRAP(CALL, Win_flush, win_flush, (int rank, MPI_Win window), (rank, window), 0)
// clang-format on
