/* Which file a command line is about. */
#ifndef TT_CLI_LAUNCH_PROGRAM_H
#define TT_CLI_LAUNCH_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

/* The executable that `command` runs, looking past launchers such as env and mpirun. False if there is none. */
bool program_find(char *const *command, char path[PATH_MAX]);

/* False unless one of those launchers is MPI's. */
bool program_find_mpi_launcher(char *const *command, char path[PATH_MAX]);

#endif
