/* Nothing in a signal says whether it was sent to one process or to its group. So a second, idle process stays in our
 * group: what it gets too was sent to the group. */
#ifndef TT_CLI_LAUNCH_WITNESS_H
#define TT_CLI_LAUNCH_WITNESS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    pid_t pid; /* 0 for none, which sees nothing */
    int socket;
} witness_t;

/* Call it with the signals blocked. */
void witness_start(witness_t *witness);
void witness_end(witness_t *witness);

/* Whether the same sender's signal has reached the witness, which then forgets it. */
bool witness_saw(const witness_t *witness, const siginfo_t *info);

/* Has the witness send us SIGCONT whenever `pid` is not stopped; 0 ends that. False if there is no witness. */
bool witness_watch(const witness_t *witness, pid_t pid);

bool take_pending_signal(int signal, siginfo_t *info);

#endif
