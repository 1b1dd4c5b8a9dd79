/* Writes one run's part of a snapshot, as a run of its own: whole, or not at all. */
#ifndef TT_DAEMON_SNAPSHOT_WRITER_H
#define TT_DAEMON_SNAPSHOT_WRITER_H

#include "daemon/run/runs.h"

typedef enum { WRITER_GOES_ON, WRITER_IS_DONE, WRITER_HAS_FAILED } writer_outcome_t;

typedef struct {
    run_t *run; /* stays until the writer is freed */
    excerpt_t excerpt;
    cJSON *document;
    run_outcome_t state;

    checkpoint_t *at; /* NULL until it has a folder */
    sink_t sink;
    labels_t labels;
    bool has_all_events;
    int error;
    uint64_t retry_ns, give_up_ns;
} writer_t;

/* Takes the excerpt, and the objects `snapshot` and `job` for run.json. */
writer_t *writer_new(run_t *run, excerpt_t excerpt, cJSON *snapshot, cJSON *job);
void writer_free(writer_t *writer);

/* Does one turn's work, and lowers *due_ns to when it has more. */
writer_outcome_t writer_step(writer_t *writer, uint64_t now_ns, uint64_t *due_ns);

/* A new id for a run or a job. */
void writer_new_id(char id[RUN_ID_BYTES]);

#endif
