/* What the adapter asks of Open MPI. It is not linked to it, so that a launcher or a shell does not load it too. */
#ifndef TT_ADAPTERS_MPI_LIBRARY_H
#define TT_ADAPTERS_MPI_LIBRARY_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* False, having said so, when `caller` uses another MPI, whose handles mean something else. */
bool library_connect(const void *caller);

/* After MPI_Init: puts the rank and the library's version in run.json. */
void library_annotate(void);

extern __attribute__((visibility("hidden"))) MPI_Request library_null_request;

static inline bool is_live(const MPI_Request *request)
{
    return request && *request != library_null_request;
}

/* Sizes in bytes. Pass only arguments that the call will use: MPI lets the others be garbage. */
uint64_t bytes_of(int count, MPI_Datatype type);
uint64_t bytes_received(const MPI_Status *status);

/* Of counts[rank], for this process's rank. */
uint64_t bytes_of_own(const int *counts, MPI_Datatype type, MPI_Comm comm);

/* Of `count`, or counts[i], for each peer i. */
uint64_t bytes_to_each(int count, MPI_Datatype type, MPI_Comm comm);
uint64_t bytes_to_peers(const int *counts, MPI_Datatype type, MPI_Comm comm);
uint64_t bytes_of_mixed(const int *counts, const MPI_Datatype *types, MPI_Comm comm);

#endif
