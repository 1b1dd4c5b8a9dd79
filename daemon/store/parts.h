/* A run's closed parts. Each has a hidden ledger: the run's checkpoint at the part's end. So what a part held is known
 * without reading it, even once it is compressed. Removing the oldest parts begins by renaming the last one's ledger,
 * which settles it: whoever finds that ledger after a kill finishes the job. */
#ifndef TT_DAEMON_PARTS_H
#define TT_DAEMON_PARTS_H

#include "daemon/source/checkpoint.h"

#include <dirent.h>

#define PART_NAME_BYTES 32
#define PART_OPEN UINT32_MAX

/* Packing: the temporary file of `ticktrail compress`. */
typedef enum { FILE_OF_STRANGER, FILE_OF_EVENTS, FILE_OF_LEDGER, FILE_OF_PACKING, FILE_OF_RUN } file_kind_t;

/* What is needed to write lines into a run's files. */
typedef struct {
    int folder;
    uint32_t formats;
    const columns_t *columns;
    const label_t *program;
} parts_t;

/* What the removed parts held. */
typedef struct {
    uint32_t parts; /* all below this number; the last of them is now the stand-in */
    filed_t filed;
} removed_t;

void part_name(uint32_t part, tt_format_t format, char name[PART_NAME_BYTES]);

/* `part` is set for events, ledgers and packing. */
file_kind_t part_classify(const char *name, uint32_t *part);

/* To close, or NULL. */
DIR *parts_list(int folder);

/* Removes run.json last, so that a kill leaves a folder that is still known to be ours. Other people's files stay. */
bool parts_empty_folder(int folder);

/* Before the part `at->filed.part` is closed. Returns 0 or an errno value. */
int parts_write_ledger(int folder, const checkpoint_t *at, uint32_t ring_count);

/* The totals from the run's start to the end of a closed part. */
bool parts_read_ledger(int folder, uint32_t part, filed_t *filed);

/* Renames what is left of the open part, which someone has tampered with, to detached.N.FORMAT. Returns the ledger of
 * the part before, to free. If that part is gone too, it does the same with all the others and returns NULL. */
checkpoint_t *parts_detach_open(int folder, uint32_t open_part);

/* Replaces the parts up to `last` by a stand-in, which has run_start and `lost` lines. Returns 0 or an errno value. */
int parts_remove(const parts_t *parts, uint32_t last, removed_t *removed);

/* Learns what was removed, and finishes removing it. */
int parts_recall_removed(const parts_t *parts, removed_t *removed);

/* Turns totals of all that was ever written into those of what is left. */
filed_t parts_kept(filed_t filed, const removed_t *removed);

/* Cuts a file to `size` and appends the events, after a heading if it needs one, and then Parquet's footer.
 * Adds to *bytes what it appends. */
int parts_append(const parts_t *parts, const char *name, tt_format_t format, uint64_t size, const event_t *events,
                 size_t count, uint64_t *bytes);

#endif
