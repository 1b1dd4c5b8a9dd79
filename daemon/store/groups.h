/* The open Parquet part of a sink, in which each batch is one row group. It keeps what the part's footer will say. That
 * is also in the file's frames, where a successor finds it, so a checkpoint needs only the file's size. */
#ifndef TT_DAEMON_GROUPS_H
#define TT_DAEMON_GROUPS_H

#include "daemon/encode/table.h"

/* It starts as zeros. */
typedef struct {
    event_table_t *table;   /* NULL before groups_continue() */
    parquet_mark_t safe;    /* what is on file */
    parquet_bytes_t flying; /* what is being written */
    uint64_t footer_bytes;
    uint64_t first_ts, last_ts; /* of the waiting rows */
    uint64_t most_bytes;        /* that the waiting rows can add */
    double usual_share;         /* of that, by the last row group */
} groups_t;

void groups_free(groups_t *groups);

/* Goes on from the end of a file of `size` bytes. Returns 0 or an errno value; ENODATA if it is not as it was left. */
int groups_continue(groups_t *groups, const columns_t *columns, int fd, uint64_t size);

void groups_add(groups_t *groups, const event_t *events, size_t count);

/* Turns the waiting rows into `flying`, with the footer if `is_last`. Returns what that adds to the finished file. */
uint64_t groups_encode(groups_t *groups, bool is_last);

/* `flying` is on file. */
void groups_commit(groups_t *groups);

/* Forgets the waiting rows and all that is not on file; with `is_gone`, that too. */
void groups_roll_back(groups_t *groups, bool is_gone);

/* Writes the footer after what is on file, and waits for it. Returns 0 or an errno value. */
int groups_seal(groups_t *groups, int fd);

/* About how large the part would be if it were closed now. */
uint64_t groups_part_size(const groups_t *groups);

/* Whether its footer has grown to as much as a run may keep in memory. */
bool groups_are_many(const groups_t *groups);

#endif
