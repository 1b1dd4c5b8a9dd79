/* What the adapter asks of the MPI library. It is not linked to it, so that a launcher or a shell does not load it too.
 * None of these calls communicates. */
#ifndef TT_ADAPTERS_MPI_LIBRARY_H
#define TT_ADAPTERS_MPI_LIBRARY_H

#include "runtime/adapters/mpi/abi.h"

#include <stdbool.h>

#define QUERIES(X)                                                                                                     \
    X(Cart_shift, handle_t, int, int, int *, int *)                                                                    \
    X(Cartdim_get, handle_t, int *)                                                                                    \
    X(Comm_group, handle_t, handle_t *)                                                                                \
    X(Comm_rank, handle_t, int *)                                                                                      \
    X(Comm_remote_group, handle_t, handle_t *)                                                                         \
    X(Comm_remote_size, handle_t, int *)                                                                               \
    X(Comm_size, handle_t, int *)                                                                                      \
    X(Comm_test_inter, handle_t, int *)                                                                                \
    X(Dist_graph_neighbors, handle_t, int, int *, int *, int, int *, int *)                                            \
    X(Dist_graph_neighbors_count, handle_t, int *, int *, int *)                                                       \
    X(Error_class, int, int *)                                                                                         \
    X(Graph_neighbors, handle_t, int, int, int *)                                                                      \
    X(Graph_neighbors_count, handle_t, int, int *)                                                                     \
    X(Group_free, handle_t *)                                                                                          \
    X(Group_size, handle_t, int *)                                                                                     \
    X(Group_translate_ranks, handle_t, int, const int *, handle_t, int *)                                              \
    X(Request_get_status, handle_t, int *, void *)                                                                     \
    X(Topo_test, handle_t, int *)                                                                                      \
    X(Type_size_x, handle_t, int64_t *)

#pragma GCC visibility push(hidden)

extern struct abi abi;

extern struct queries {
#define MEMBER(name, ...) int (*(name))(__VA_ARGS__);
    QUERIES(MEMBER)
#undef MEMBER
} mpi;

/* False, having said so, when `caller` uses an MPI whose handles mean something else. */
bool library_connect(const void *caller);

/* After MPI_Init: puts the rank and the library's version in run.json. */
void library_annotate(void);

static inline bool is_mpich(void)
{
    return abi.handle_size == sizeof(int);
}

static inline handle_t handle_of(handle_t argument)
{
    return argument & abi.handle_mask;
}

static inline handle_t handle_at(const void *handles, size_t index)
{
    return is_mpich() ? ((const uint32_t *)handles)[index] : ((const handle_t *)handles)[index];
}

/* A null handle is the program's error, for the real call to report. */
static inline bool is_usable(handle_t handle, handle_t null)
{
    return handle_of(handle) && handle_of(handle) != null;
}

static inline bool is_in_place(const void *buffer)
{
    return (uintptr_t)buffer == abi.in_place;
}

static inline bool is_ignored(const void *status)
{
    return (uintptr_t)status == abi.no_status;
}

struct arrival {
    int source, tag;
    uint64_t bytes;
    bool is_cancelled;
};

static inline struct arrival arrival_of(const void *status)
{
    if (!is_mpich()) {
        const status_t *const open = status;
        return (struct arrival){open->open_mpi.source, open->open_mpi.tag, open->open_mpi.bytes,
                                open->open_mpi.is_cancelled};
    }
    const int *const words = status;
    const uint64_t high = (uint32_t)words[MPICH_BYTES_HIGH_AND_CANCELLED];
    return (struct arrival){words[MPICH_SOURCE], words[MPICH_TAG], high >> 1 << 32 | (uint32_t)words[MPICH_BYTES_LOW],
                            high & 1};
}

#pragma GCC visibility pop

#endif
