/* The messages of a neighbourhood collective. */
#ifndef TT_ADAPTERS_MPI_NEIGHBORS_H
#define TT_ADAPTERS_MPI_NEIGHBORS_H

#include "runtime/adapters/mpi/bytes.h"
#include "runtime/adapters/mpi/context.h"

struct neighbors {
    int destinations, sources;
    struct edge {
        int world_rank;
        uint64_t bytes;
    } edges[]; /* the destinations, and then the sources */
};

/* For free(). NULL if `comm` has no topology. */
struct neighbors *neighbors_of(handle_t comm, const struct context *context, const struct shares *out,
                               const struct shares *in);

#endif
