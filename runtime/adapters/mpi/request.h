/* Follows an operation from the call that gives its request to the one that completes it. */
#ifndef TT_ADAPTERS_MPI_REQUEST_H
#define TT_ADAPTERS_MPI_REQUEST_H

#include "runtime/adapters/mpi/operation.h"

#pragma GCC visibility push(hidden)

extern struct registry request_registry;

/* After the call that gave `*handle`, or failed to. Both take over the operation. */
void request_follow(struct operation *operation, int result, const void *handle);
void request_keep_persistent(struct operation *operation, int result, const void *handle);

/* Before MPI_Start. */
void request_start_all(int count, const void *handles);

/* The library has completed what was `handle` at `moment`. */
void request_complete(handle_t handle, uint64_t moment, const void *status);

/* Around MPI_Request_free. Without `is_recorded`, there are no events. */
struct request *request_detach(const void *handle, bool is_recorded);
void request_abandon(struct request *request, bool is_recorded);

static inline bool is_live(const void *handle)
{
    return handle && handle_at(handle, 0) != abi.no_request;
}

#pragma GCC visibility pop

#endif
