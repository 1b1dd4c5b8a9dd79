/* All that a collector is. The parts of this folder reach each other through it. */
#ifndef TT_DAEMON_SERVER_H
#define TT_DAEMON_SERVER_H

#include "daemon/retention/survey.h"
#include "daemon/server/adoption.h"
#include "daemon/server/clients.h"
#include "daemon/server/job.h"
#include "daemon/server/listener.h"
#include "daemon/server/manager.h"
#include "daemon/server/status.h"
#include "daemon/snapshot/snapshots.h"

struct server {
    options_t options;
    io_t io;
    runs_t runs;
    survey_t survey;
    snapshots_t snapshots;
    manager_t manager;
    listener_t listener;
    clients_t clients;
    adoption_t adoption;
    status_t status;
    job_t job;                 /* of a private collector */
    const char *too_many_runs; /* what a program is told at the limit */
    io_op_t signals;
    bool told_to_stop;
    bool told_to_finish; /* a private collector: stop once every program has gone */
    uint64_t housekeeping_ns;
};

/* Ties the parts together. It does no I/O yet, and must not move afterwards. */
void server_init(server_t *server, options_t options);

/* Serves until it is told to stop, or exits saying why it cannot. */
void server_run(server_t *server);

#endif
