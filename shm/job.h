/* What `ticktrail run` shares with its private collectors, one after another, and with its programs.
 *
 * The collector gets the listening socket as standard input, and writes its closing report to standard output. At
 * TT_JOURNAL_FD it finds the journal, a memfd that outlives it: a tt_journal_head_t, and then records, each of them
 * text between two NULs. The first is the job's JSON object, or empty. The collectors append the rest: the path of each
 * folder that they make, and JSON objects for their successors.
 */
#ifndef TT_SHM_JOB_H
#define TT_SHM_JOB_H

#include <signal.h>
#include <sys/types.h>

#define TT_JOURNAL_FD 3

/* Exit once every program has ended. Not SIGUSR1, which would merge with one that a batch system has just sent. */
#define TT_JOB_FINISH_SIGNAL SIGRTMIN

/* A secret decimal number. A program that puts it in its segment's `job_key` is admitted, whatever its user. */
#define TT_JOB_KEY_VARIABLE "TICKTRAIL_JOB_KEY_"

/* For the collector alone: the socket's path, which it removes with its folder if the launcher is gone. */
#define TT_JOB_SOCKET_VARIABLE "TICKTRAIL_JOB_SOCKET_"

/* The `version` in the hello of a process that could not make its rings, and calls only to be counted. */
#define TT_HELLO_WITHOUT_RINGS 0

typedef struct {
    pid_t collector, standby; /* the latest, and the process that takes over if that dies */
} tt_journal_head_t;

#endif
