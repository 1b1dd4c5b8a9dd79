/* What `run` and `profile` both take. */
#ifndef TT_CLI_LAUNCHING_H
#define TT_CLI_LAUNCHING_H

#include "cli/launch/job.h"
#include "shm/schema.h"

#define LAUNCHING_HELP                                                                                                 \
    "  --out DIR        where the runs' folders go (" TT_DEFAULT_OUT ")\n"                                             \
    "  --rate N         samples of the stack for each second of CPU time (about 1000)\n"                               \
    "  --user NAME      as root: who runs the command and owns the files (with kernel events, sudo's caller)\n"        \
    "  --pthread        trace an unmodified program's threads and locks\n"                                             \
    "  --openmp         the same for its OpenMP regions and tasks\n"                                                   \
    "  --mpi            the same for its MPI calls\n"                                                                  \
    "  --delay TIME     start recording after this long, such as 2s or 500ms\n"                                        \
    "  --duration TIME  record for this long; the program runs on\n"                                                   \
    "  --max-size SIZE  stop recording when the files reach this size, such as 500M\n"                                 \
    "  --keep-last WINDOW  flight recorder: write only snapshots, of the last 2s, say, or 64M\n"                       \
    "  --trigger RULE   take one on " TT_TRIGGER_EXAMPLES "\n"                                                         \
    "  --repeat N       record N jobs, one after another; stop at the first that fails\n"

/* Completes a plan that holds the command's defaults. Returns an exit status, or CLI_HELPED. */
int launching_parse(int argc, char **argv, const char *help, job_plan_t *plan);

#endif
