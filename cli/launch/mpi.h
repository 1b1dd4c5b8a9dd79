/* Which MPI library a command will use, and so which of the MPI adapters suits it. */
#ifndef TT_CLI_LAUNCH_MPI_H
#define TT_CLI_LAUNCH_MPI_H

#include "cli/launch/user.h"

/* The path of MPI's C library among `libraries`, or NULL. */
const char *mpi_library_among(char *const *libraries);

/* "mpi", "mpi4" or "mpi4c": the one with the most calls, but none that the library lacks. */
const char *mpi_adapter_for(char *const *command, const user_t *user);

#endif
