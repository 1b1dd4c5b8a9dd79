/* The answer to a `status` request. */
#ifndef TT_DAEMON_STATUS_H
#define TT_DAEMON_STATUS_H

#include "daemon/run/run.h"

typedef struct server server_t;

typedef struct {
    uint64_t runs, events, written, stall_ns, wall_ns;
    uint64_t unknown_runs; /* whose losses are unknown */
    uint64_t lost[LOST_READER];
} totals_t;

typedef struct {
    uint64_t started_ns, refusals;
    totals_t ended_totals;
    cJSON *ended;
} status_t;

void status_init(status_t *status);

/* Both give a run as the status document has it, to delete. The second takes its run.json. */
cJSON *status_entry(const run_t *run);
cJSON *status_entry_of_stored(const cJSON *document, const char *folder);

/* Takes the entry of a run that is done. It is counted, and stays in the list for a while. */
void status_remember(status_t *status, cJSON *entry);

cJSON *status_document(const server_t *server, const peer_t *peer);

#endif
