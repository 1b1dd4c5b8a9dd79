/* We stand between the command and whoever started it, so each signal must reach it as it would have without us. */
#ifndef TT_CLI_LAUNCH_SIGNALS_H
#define TT_CLI_LAUNCH_SIGNALS_H

#include "cli/launch/witness.h"

#include <signal.h>

typedef struct {
    sigset_t held;
    sigset_t original_mask; /* these two are what the command inherits */
    struct sigaction original_child;
    witness_t witness;
    int ending;        /* the last signal that asked the job to end, or 0 */
    bool group_ctrl_c; /* SIGINT came to the whole process group */
    bool own_ctrl_c;   /* the terminal sent it while there was no command to decide what it means */
} signals_t;

/* Blocks every signal that can be waited for. */
void signals_hold(signals_t *signals);

/* Forgets those that are pending, and undoes signals_hold(). */
void signals_release(const signals_t *signals);

/* Waits for one; `timeout_ns` is UINT64_MAX for no limit. Returns its number, or 0. */
int signals_next(signals_t *signals, uint64_t timeout_ns, siginfo_t *info);

/* SIGINT, SIGQUIT, SIGTERM, and SIGHUP unless we run under nohup. */
bool signal_asks_to_end(int signal);

/* Hands on what signals_next() gave, unless the command has had it already. */
void signals_relay(signals_t *signals, const siginfo_t *info, pid_t command);

/* The command has stopped: so do we, for our caller to see, until either is continued. */
void signals_stop_with(const signals_t *signals, pid_t command, int signal);

/* Takes the signal's default action on ourselves. */
void signal_self(int signal);

#endif
