/* What every command that reads events takes: its inputs, --from and --to. */
#ifndef TT_CLI_ARGUMENTS_H
#define TT_CLI_ARGUMENTS_H

#include "analysis/read/input.h"
#include "analysis/read/window.h"

#include <getopt.h>

/* From a command's option parser, beside the exit statuses: --help has been printed, and there is no more to do. */
enum { CLI_HELPED = -1 };

enum { OPTION_FROM = 0x1000, OPTION_TO };

/* For getopt_long()'s table. */
// clang-format off
#define WINDOW_OPTIONS {"from", required_argument, NULL, OPTION_FROM}, {"to", required_argument, NULL, OPTION_TO}
// clang-format on

#define WINDOW_HELP                                                                                                    \
    "  --from TIME          leave out what came before, such as 250ms or 1.5s after the start\n"                       \
    "  --to TIME            leave out what came after\n"

#define INPUT_HELP                                                                                                     \
    "INPUT is a run's folder, one of its event files, a folder of runs, or - for standard input.\n"                    \
    "Several runs are read as one job, on one time axis. With no INPUT, it is the latest job.\n"

/* Takes OPTION_FROM or OPTION_TO. Returns CLI_OK, or CLI_WRONG_CALL after a message. */
int window_option(const char *command, int option, const char *value, window_t *window);

/* Opens the arguments from `optind` on; with none, standard input if it is a file or a pipe with data, or else the
 * latest job. Returns an exit status. */
int input_open_arguments(const char *command, int argc, char **argv, input_t **input);

#endif
