/* Starting the command in two steps, so that the recorder can take hold of it before its first instruction. */
#ifndef TT_CLI_LAUNCH_COMMAND_H
#define TT_CLI_LAUNCH_COMMAND_H

#include "cli/launch/environment.h"
#include "cli/launch/signals.h"
#include "cli/launch/user.h"

typedef struct {
    char *const *words;
    pid_t pid;
    int gate;
} command_t;

/* Forks a child that waits before its exec. False having said why. */
bool command_fork(command_t *command, const environment_t *environment, const user_t *user, const signals_t *signals);

/* Lets it exec. Returns 0, or the status that a shell would give, having said why. */
int command_release(const command_t *command);

/* Or has it exit. */
void command_cancel(const command_t *command);

#endif
