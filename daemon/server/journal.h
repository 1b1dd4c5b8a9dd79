/* What the private collectors of one job have done so far (shm/job.h has the layout). Each note is applied to this
 * state and appended to the file, from which a successor gets the same state. */
#ifndef TT_DAEMON_JOURNAL_H
#define TT_DAEMON_JOURNAL_H

#include "base/intern.h"
#include "daemon/server/status.h"

typedef struct {
    int fd;
    status_t *status; /* gets the ended runs */
    char *job;        /* its JSON object, or NULL */
    intern_t folders;
    intern_t admitted, pids; /* the keys of all runs, and their processes */
    intern_t closed;         /* the folders of ended runs */
    intern_t settled;        /* the keys of runs that have ended, and of untraced processes */
    cJSON *untraced;         /* as in run.json */
    uint64_t captured_bytes; /* by the runs that predecessors ended */
} journal_t;

/* Reads what is there. */
void journal_open(journal_t *journal, int fd, status_t *status);
void journal_free(journal_t *journal);

void journal_note_admission(journal_t *journal, const char *key, pid_t pid);
void journal_note_folder(journal_t *journal, const char *path);

/* Takes `entry`, which is as from status_entry(), or NULL for a run that never began. Unless `is_final`, a successor
 * does not hear of it. */
void journal_note_end(journal_t *journal, const char *key, cJSON *entry, uint64_t captured_bytes, bool is_final);

/* Counts once for each key. */
void journal_note_untraced(journal_t *journal, const char *key, const char *cause);

/* For this collector's report alone. */
void journal_add_untraced(journal_t *journal, const char *cause, uint64_t count);

bool journal_has_settled(const journal_t *journal, const char *key);
bool journal_has_admitted(const journal_t *journal, pid_t pid);

#endif
