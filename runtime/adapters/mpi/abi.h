/* What differs between the binary interfaces of Open MPI and MPICH. The adapter includes neither's mpi.h, and so serves
 * both. A test holds these facts against each installed header.
 *
 * A handle is a pointer in one and an int in the other. It is passed on as a whole register or stack slot, which suits
 * any library, and goes through handle_of() or handle_at() before it is looked at.
 */
#ifndef TT_ADAPTERS_MPI_ABI_H
#define TT_ADAPTERS_MPI_ABI_H

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t handle_t;

enum { SUCCESS = 0, ANY_TAG = -1, UNDEFINED = -32766, DIST_GRAPH = 3, LONGEST_VERSION = 8192 };

typedef union {
    struct {
        int source, tag, error, is_cancelled;
        size_t bytes;
    } open_mpi;
    int mpich[5];
} status_t;

enum { MPICH_BYTES_LOW, MPICH_BYTES_HIGH_AND_CANCELLED, MPICH_SOURCE, MPICH_TAG };

struct abi {
    size_t handle_size, status_size;
    handle_t handle_mask;
    int any_source, no_process, root, cartesian, graph, truncated;
    uintptr_t in_place, no_status;
    handle_t world, self, no_comm, no_group, no_type, no_request;
    handle_t done_request, done_mask; /* the library shares these among all requests that are complete at once */
};

/* Its handles are addresses, to be looked up. */
static const struct abi open_mpi_abi = {
    .handle_size = sizeof(void *),
    .status_size = sizeof(status_t),
    .handle_mask = UINTPTR_MAX,
    .any_source = -1,
    .no_process = -2,
    .root = -4,
    .cartesian = 1,
    .graph = 2,
    .truncated = 15,
    .in_place = 1,
    .no_status = 0,
    .done_mask = UINTPTR_MAX,
};

static const struct abi mpich_abi = {
    .handle_size = sizeof(int),
    .status_size = sizeof(int[5]),
    .handle_mask = UINT32_MAX,
    .any_source = -2,
    .no_process = -1,
    .root = -3,
    .cartesian = 2,
    .graph = 1,
    .truncated = 14,
    .in_place = UINTPTR_MAX,
    .no_status = 1,
    .world = 0x44000000,
    .self = 0x44000001,
    .no_comm = 0x04000000,
    .no_group = 0x08000000,
    .no_type = 0x0c000000,
    .no_request = 0x2c000000,
    .done_request = 0x6c000000,
    .done_mask = 0xfc000000,
};

#endif
