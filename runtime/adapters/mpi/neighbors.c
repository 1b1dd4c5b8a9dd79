#include "runtime/adapters/mpi/neighbors.h"

#include <stdlib.h>
#include <string.h>

struct topology {
    handle_t comm;
    int kind, rank, destinations, sources;
};

static bool count_edges(struct topology *topology)
{
    const handle_t comm = topology->comm;
    int result, is_weighted;
    if (mpi.Topo_test(comm, &topology->kind) != SUCCESS || topology->kind == UNDEFINED)
        return false;
    if (topology->kind == DIST_GRAPH)
        return mpi.Dist_graph_neighbors_count(comm, &topology->sources, &topology->destinations, &is_weighted) ==
               SUCCESS;
    if (topology->kind == abi.graph) {
        result = mpi.Graph_neighbors_count(comm, topology->rank, &topology->sources);
    } else {
        result = mpi.Cartdim_get(comm, &topology->sources);
        topology->sources *= 2;
    }
    topology->destinations = topology->sources;
    return result == SUCCESS;
}

/* `ranks` takes the destinations and the sources, and has as much room again for their weights. */
static bool list_edges(const struct topology *topology, int *ranks)
{
    int *const sources = ranks + topology->destinations, *const weights = sources + topology->sources;
    if (topology->kind == DIST_GRAPH)
        return mpi.Dist_graph_neighbors(topology->comm, topology->sources, sources, weights, topology->destinations,
                                        ranks, weights + topology->sources) == SUCCESS;
    bool is_listed = topology->kind != abi.graph ||
                     mpi.Graph_neighbors(topology->comm, topology->rank, topology->sources, ranks) == SUCCESS;
    for (int i = 0; topology->kind == abi.cartesian && is_listed && i < topology->sources; i += 2)
        is_listed = mpi.Cart_shift(topology->comm, i / 2, 1, &ranks[i], &ranks[i + 1]) == SUCCESS;
    memcpy(sources, ranks, (size_t)topology->sources * sizeof *ranks);
    return is_listed;
}

/* Leaves out what lies past the rim of a grid. */
static int fill(struct edge *edges, const struct context *context, const int *ranks, int count,
                const struct shares *shares)
{
    int filled = 0;
    for (int i = 0; i < count; i++) {
        const int world_rank = context_world_rank(context, ranks[i]);
        if (world_rank >= 0)
            edges[filled++] = (struct edge){world_rank, bytes_for(shares, i)};
    }
    return filled;
}

struct neighbors *neighbors_of(handle_t comm, const struct context *context, const struct shares *out,
                               const struct shares *in)
{
    struct topology topology = {.comm = comm, .rank = context->rank};
    if (!count_edges(&topology))
        return NULL;
    const size_t count = (size_t)topology.destinations + (size_t)topology.sources;
    struct neighbors *const neighbors = calloc(1, sizeof *neighbors + count * (sizeof(struct edge) + 2 * sizeof(int)));
    int *const ranks = neighbors ? (int *)(neighbors->edges + count) : NULL;
    if (!ranks || !list_edges(&topology, ranks)) {
        free(neighbors);
        return NULL;
    }
    neighbors->destinations = fill(neighbors->edges, context, ranks, topology.destinations, out);
    neighbors->sources =
        fill(neighbors->edges + neighbors->destinations, context, ranks + topology.destinations, topology.sources, in);
    return neighbors;
}
