/* The private collector of `ticktrail run`: a ticktraild on a socket in a temporary folder. We keep the socket, so that
 * one that is killed can be succeeded. shm/job.h says what the two share. */
#ifndef TT_CLI_LAUNCH_COLLECTOR_H
#define TT_CLI_LAUNCH_COLLECTOR_H

#include "cli/control/client.h"
#include "shm/trigger.h"

#include <sys/types.h>

typedef struct {
    const char *out, *format;
    uint64_t from_ns, until_ns, bytes; /* the capture's bounds; 0 for none */
    const char *keep_last;             /* or NULL */
    const tt_triggers_t *triggers;
    const char *job; /* a JSON object, for each run.json's `job`; or NULL */
    bool as_user;    /* we are root, and the collector and its files are to be this user's */
    uid_t uid;
    gid_t gid;
} capture_t;

typedef struct {
    pid_t pid; /* 0 once the last has ended */
    capture_t capture;
    int listening, journal;
    int report; /* it writes its last status here, and exits */
    bool is_finishing;
    unsigned failures;
    char *folder;
    tt_places_t places;
} collector_t;

/* Returns once it serves, or false having said why. collector_clean_up() is due either way. It makes this process
 * a subreaper, and puts the job's key in its environment. The capture's texts must outlast the collector. */
bool collector_start(collector_t *collector, const capture_t *capture);

/* Has a flight recorder save its window, since a signal has killed the command. */
void collector_note_death(const collector_t *collector);

/* Asks it to exit once every program that is connected has ended. */
void collector_finish(collector_t *collector);

/* Waits for its exit, and says which processes were not traced. Returns its last status, with `untraced` as in
 * run.json and the paths of all the job's runs as `folders`. To delete; NULL if it failed. */
cJSON *collector_report(const collector_t *collector);

void collector_clean_up(collector_t *collector);

/* Call it when waitpid() has returned `pid`, with its status. `pid` is then its successor's, or 0. */
void collector_ended(collector_t *collector, int status);

#endif
