/* A run's event files. One batch of lines fills while the one before is being written. When a batch is on file in
 * every format, its checkpoint is committed, which frees its ring space. When a write fails, the files are cut back to
 * the last checkpoint, events are let go until a retry succeeds, and that retry starts with `lost` lines. */
#ifndef TT_DAEMON_SINK_H
#define TT_DAEMON_SINK_H

#include "daemon/source/checkpoint.h"
#include "daemon/store/groups.h"
#include "daemon/store/parts.h"
#include "daemon/store/store.h"

typedef struct {
    buffer_t buffer;
    char *start[TT_TEXT_FORMATS], *limit[TT_TEXT_FORMATS];
    output_t end;
    uint64_t opened_ns;
} batch_t;

/* Events that another thread has encoded. */
typedef struct {
    const char *text[TT_TEXT_FORMATS];
    size_t length[TT_TEXT_FORMATS];
    size_t rows;
    uint64_t label_bytes; /* the most that they add to Parquet's dictionaries */
    filed_t counted;
    const event_t *events; /* for Parquet, all of them */
    size_t count;
} lines_t;

typedef struct {
    /* Set by the owner. */
    store_t *store;
    source_t *source;
    checkpoint_t *now; /* its `filed` counts batches that are not yet written, a row group at the most it can take */
    const columns_t *columns;
    const label_t *program;
    int folder; /* -1 while there is none */

    checkpoint_t *in_flight, *safe;
    file_t files[TT_FORMAT_COUNT];
    groups_t groups;
    batch_t filling, flying;
    uint32_t writes_pending;
    int write_error;
    bool is_busy;       /* the last batch was a big one */
    bool is_suspending; /* nothing more is committed */
    bool is_cut_off;    /* by --max-size */
    bool changed;       /* a write has ended, for the owner to clear */
    int error;          /* an errno value while events are being let go */
    uint64_t retry_ns;
    bool must_rotate;
    bool owes_files;   /* some were taken away, and the next must tell of that */
    bool is_disturbed; /* the same, for the owner to clear */
    removed_t removed; /* by --max-disk; checkpoints go on counting it as written */
} sink_t;

void sink_init(sink_t *sink, store_t *store, source_t *source, checkpoint_t *now, const columns_t *columns,
               const label_t *program);
void sink_free(sink_t *sink);

/* Lets go of the folder. The next files will tell of every event so far as lost. Only while sink_is_idle(). */
void sink_start_over(sink_t *sink, uint32_t formats);

/* Notices a folder or an open file that someone has removed, replaced or truncated. The events of the open part, or
 * of the whole folder, then count as lost. Only while no write is pending. */
void sink_verify(sink_t *sink);

/* Opens the files as `now` describes them. Returns 0 or an errno value. */
int sink_open_files(sink_t *sink);

/* Commits `now`. Only while sink_is_idle(). */
void sink_commit(sink_t *sink);

/* Says in the log and in `status` that the run's folder cannot be written, and lets events go for a while. */
void sink_fail(sink_t *sink, int error);

/* How many bytes of lines it takes now: 0, or at least EVENT_MOST_BYTES. Call it before taking events. */
size_t sink_room(sink_t *sink, uint64_t now_ns, bool many_wait);

/* Returns whether it has filled `json_lines`, which may be NULL. */
bool sink_write(sink_t *sink, const event_t *events, size_t count, const char **json_lines);

/* After sink_room(): how many times the batch has room for so much, within every bound; and adding it once. */
uint64_t sink_times_fit(const sink_t *sink, const lines_t *lines);
void sink_write_lines(sink_t *sink, const lines_t *lines);

/* Starts writing, if it is time to or `at_once`. */
void sink_flush(sink_t *sink, uint64_t now_ns, bool at_once);

/* When sink_flush() is next due, or UINT64_MAX. */
uint64_t sink_deadline(const sink_t *sink);

bool sink_is_idle(const sink_t *sink);

/* As file_awaits_loop(), for any of its files. */
bool sink_awaits_loop(const sink_t *sink, uint64_t loop_ns);

/* Tries to write `last` as the last line; `safe->filed.state` shows when it has. If `resumable`, a successor will cut
 * that line off again. Only while sink_is_idle(). */
void sink_end(sink_t *sink, event_t last, run_outcome_t state, bool resumable);

/* Starts a new part, now or as soon as it can, unless this one is all but empty. */
void sink_close_part(sink_t *sink);

/* Whether any is left to remove. */
bool sink_has_closed_parts(const sink_t *sink);

/* As parts_remove() and parts_recall_removed(). */
int sink_remove_parts(sink_t *sink, uint32_t last);
int sink_recall_removed(sink_t *sink);

#endif
