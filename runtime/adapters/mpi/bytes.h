/* Sizes of data. Pass only arguments that the call will use: MPI lets the others be garbage. */
#ifndef TT_ADAPTERS_MPI_BYTES_H
#define TT_ADAPTERS_MPI_BYTES_H

#include "runtime/adapters/mpi/library.h"

/* What a collective moves for each peer. An array, where there is one, stands in for the single value. */
struct shares {
    int64_t count;
    const void *counts;
    size_t count_size;
    handle_t type;
    const void *types;
};

#define SAME(number, datatype) (&(struct shares){.count = (number), .type = (datatype)})
#define VARIED(array, datatype) (&(struct shares){.counts = (array), .count_size = sizeof *(array), .type = (datatype)})
#define MIXED(array, datatypes)                                                                                        \
    (&(struct shares){.counts = (array), .count_size = sizeof *(array), .types = (datatypes)})

uint64_t bytes_of(int64_t count, handle_t type);
uint64_t bytes_for(const struct shares *shares, int peer);

/* For this process's rank, and for all peers together. */
uint64_t bytes_of_own(const struct shares *shares, handle_t comm);
uint64_t bytes_to_peers(const struct shares *shares, handle_t comm);

static inline uint64_t bytes_with(int peer, int64_t count, handle_t type)
{
    return peer == abi.no_process ? 0 : bytes_of(count, type);
}

/* False for the root's side of an intercommunicator. */
static inline bool has_share(int root)
{
    return root != abi.root && root != abi.no_process;
}

#endif
