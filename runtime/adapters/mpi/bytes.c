#include "runtime/adapters/mpi/bytes.h"

uint64_t bytes_of(int64_t count, handle_t type)
{
    int64_t size = 0;
    return count > 0 && is_usable(type, abi.no_type) && mpi.Type_size_x(type, &size) == SUCCESS && size > 0
               ? (uint64_t)count * (uint64_t)size
               : 0;
}

static int64_t count_for(const struct shares *shares, int peer)
{
    const int64_t count = !shares->counts                     ? shares->count
                          : shares->count_size == sizeof(int) ? ((const int *)shares->counts)[peer]
                                                              : ((const int64_t *)shares->counts)[peer];
    return count > 0 ? count : 0;
}

uint64_t bytes_for(const struct shares *shares, int peer)
{
    return bytes_of(count_for(shares, peer), shares->types ? handle_at(shares->types, (size_t)peer) : shares->type);
}

uint64_t bytes_of_own(const struct shares *shares, handle_t comm)
{
    int rank;
    return is_usable(comm, abi.no_comm) && mpi.Comm_rank(comm, &rank) == SUCCESS ? bytes_for(shares, rank) : 0;
}

static int peer_count(handle_t comm)
{
    int is_inter = 0, count = 0;
    if (is_usable(comm, abi.no_comm) && mpi.Comm_test_inter(comm, &is_inter) == SUCCESS)
        (is_inter ? mpi.Comm_remote_size : mpi.Comm_size)(comm, &count);
    return count;
}

uint64_t bytes_to_peers(const struct shares *shares, handle_t comm)
{
    const int peers = peer_count(comm);
    if (!shares->counts)
        return bytes_of(shares->count, shares->type) * (uint64_t)peers;
    uint64_t total = 0;
    for (int peer = 0; peer < peers; peer++)
        total += shares->types ? bytes_for(shares, peer) : (uint64_t)count_for(shares, peer);
    return shares->types ? total : bytes_of((int64_t)total, shares->type);
}
