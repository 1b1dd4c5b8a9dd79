/* The answer to a `status` request. */
#ifndef TT_DAEMON_STATUS_H
#define TT_DAEMON_STATUS_H

#include "daemon/run.h"

void status_init(const char *socket);

/* Counts a run that is done, and keeps it in the list for a while. */
void status_remember(run_t *run);

void status_count_refusal(void);

/* `runs` is the newest of the open ones. */
cJSON *status_document(const peer_t *peer, run_t *runs);

#endif
