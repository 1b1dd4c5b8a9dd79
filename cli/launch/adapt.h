/* Running a command under the adapters, which trace programs that were not written for ticktrail. */
#ifndef TT_CLI_LAUNCH_ADAPT_H
#define TT_CLI_LAUNCH_ADAPT_H

enum { ADAPT_PTHREAD = 1, ADAPT_OPENMP = 2, ADAPT_MPI = 4 };

/* Sets this process's environment for `command`. Returns CLI_OK, or CLI_FAILED having said why. */
int adapt_prepare(unsigned adapters, char *const *command);

/* Says why `command` recorded nothing. `adapters` may be 0. */
void adapt_explain_silence(unsigned adapters, char *const *command);

#endif
