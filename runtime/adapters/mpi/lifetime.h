/* Starts the recording, around MPI_Init. */
#ifndef TT_ADAPTERS_MPI_LIFETIME_H
#define TT_ADAPTERS_MPI_LIFETIME_H

#include "runtime/adapters/mpi/span.h"

/* False if the call is not to be recorded, and then it has no end either. */
bool lifetime_begin_init(struct function *function, const void *caller);
void lifetime_end_init(struct function *function, const void *caller, int result);

#endif
