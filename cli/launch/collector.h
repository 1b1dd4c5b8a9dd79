/* The private collector of `ticktrail run`: a ticktraild on a socket in a temporary folder. */
#ifndef TT_CLI_LAUNCH_COLLECTOR_H
#define TT_CLI_LAUNCH_COLLECTOR_H

#include "cli/control/client.h"

#include <sys/types.h>

typedef struct {
    const char *out, *format;
    uint64_t from_ns, until_ns, bytes; /* the capture's bounds; 0 for none */
    const char *job;                   /* a JSON object, for each run.json's `job`; or NULL */
} capture_t;

typedef struct {
    pid_t pid;
    int report; /* it writes its last status here, and exits */
    char *folder;
    tt_places_t places;
} collector_t;

/* Returns once it serves, or false having said why. collector_clean_up() is due either way. */
bool collector_start(collector_t *collector, const capture_t *capture);

/* Asks it to exit once every program that is connected has ended. */
void collector_finish(const collector_t *collector);

/* Waits for its exit. To delete; NULL if it failed. */
cJSON *collector_report(const collector_t *collector);

void collector_clean_up(collector_t *collector);

/* Call it when waitpid() has returned `pid`, with its status. */
void collector_ended(collector_t *collector, int status);

#endif
