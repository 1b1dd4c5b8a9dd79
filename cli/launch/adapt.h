/* Running a command under the adapters, which trace programs that were not written for ticktrail. */
#ifndef TT_CLI_LAUNCH_ADAPT_H
#define TT_CLI_LAUNCH_ADAPT_H

#include "cli/launch/environment.h"
#include "cli/launch/user.h"

#include <stdbool.h>

enum { ADAPT_PTHREAD = 1, ADAPT_OPENMP = 2, ADAPT_MPI = 4 };

/* Adds what `command` needs to run under the adapters, and replaces one that would change its results. False having
 * said why. */
bool adapt_prepare(char *const *command, const user_t *user, unsigned *adapters, environment_t *environment);

/* The same for those that are installed, tell more about `command` than the kernel, and change nothing for it. */
bool adapt_choose(bool kernel_has_wakers, char *const *command, const user_t *user, unsigned *adapters,
                  environment_t *environment);

/* Says why `command` recorded nothing. `adapters` may be 0. */
void adapt_explain_silence(unsigned adapters, char *const *command, const user_t *user, bool suggest_profile);

#endif
