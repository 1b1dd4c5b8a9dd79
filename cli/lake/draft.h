/* How a run gets into a lake whole and once.
 *
 * Its files are written in a draft: a folder of its own under LAKE/.drafts, which no engine reads. Once they are on
 * disk, one rename moves the draft to the run's place, so all its tables appear at the same instant. A rename cannot
 * replace a folder that holds files, so of several writers the first wins, and none needs a lock for that.
 *
 * A killed writer leaves its draft behind. A sweep renames such a draft before it empties it. So if a sweep mistakes a
 * slow writer for a dead one, that writer's own rename fails, and half a run is never published.
 */
#ifndef TT_CLI_LAKE_DRAFT_H
#define TT_CLI_LAKE_DRAFT_H

#include <stdbool.h>
#include <stddef.h>

/* Every published run has it. */
#define RUNS_FILE "runs.parquet"

typedef struct {
    char *path;
    int folder; /* locked, which tells a sweep on this host that the writer lives */
} draft_t;

typedef enum { RUN_ADDED, RUN_FAILED, RUN_WAS_THERE } addition_t;

/* Makes the lake if there is none, and removes the drafts of dead writers. False after a message. */
bool lake_prepare(const char *lake);

bool lake_holds(const char *lake, const char *place);

/* False after a message. */
bool draft_open(draft_t *draft, const char *lake);

/* Returns a descriptor for writing; -1 after a message. */
int draft_create(const draft_t *draft, const char *name);

/* Closes that descriptor, with the file on disk. `error` is the errno of a failed write, or 0. False after a message.
 */
bool draft_settle(const draft_t *draft, const char *name, int fd, int error);

/* RUN_FAILED after a message. */
addition_t draft_publish(const draft_t *draft, const char *lake, const char *place);

/* Removes it, unless it was published. */
void draft_close(draft_t *draft);

#endif
