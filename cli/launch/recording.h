/* The recorder of kernel events, in a process of its own. It ends its run and exits if we are killed. */
#ifndef TT_CLI_LAUNCH_RECORDING_H
#define TT_CLI_LAUNCH_RECORDING_H

#include "cli/launch/user.h"
#include "kernel/recorder.h"

/* All zeros is none. */
typedef struct {
    pid_t pid; /* 0 once it has ended */
    int socket;
    bool has_failed;
} recording_t;

/* Returns once the events are open, or false having said why. */
bool recording_start(recording_t *recording, const recorder_options_t *options, const user_t *user);

/* Call it when waitpid() has returned `pid`, with its status. */
void recording_ended(recording_t *recording, int status);

/* Returns once it has handed over all that it has, and exited. */
void recording_stop(recording_t *recording);

#endif
