/* What a private collector does beyond serving: it serves one job of `ticktrail run`, takes over from a predecessor
 * that was killed, counts the processes that it could not trace, and reports at the end. See shm/job.h. */
#ifndef TT_DAEMON_JOB_H
#define TT_DAEMON_JOB_H

#include "daemon/server/journal.h"

typedef struct {
    journal_t journal;
    uint64_t key;
    pid_t standby;
    uint64_t idle_since_ns; /* it is told to finish, and no program is connected; else 0 */
} job_t;

/* Before any thread is started. */
void job_begin(server_t *server);

/* Batch systems signal every process of a job, so while the launcher lives, only its signals count. */
void job_hear_signal(server_t *server, int number, pid_t sender);

/* Continues the runs of a predecessor, if there was one. */
void job_take_over(server_t *server);

/* NULL, or why this program does not belong to the job. */
const char *job_check_member(server_t *server, const peer_t *peer, int segment);

/* `id` is the segment's, or 0. Any other collector counts nothing. */
void job_count_untraced(server_t *server, const peer_t *peer, uint64_t id, const char *cause);

/* With no program connected: whether to stop, having given untraced processes that are left a moment to end. */
bool job_is_over(server_t *server, uint64_t now_ns);

/* Once all runs are closed. */
void job_report(server_t *server);

#endif
