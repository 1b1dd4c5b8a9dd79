/* What the sinks of all runs share. */
#ifndef TT_DAEMON_STORE_H
#define TT_DAEMON_STORE_H

#include "daemon/store/buffers.h"
#include "daemon/store/file.h"
#include "daemon/store/folder.h"

typedef struct {
    const options_t *options;
    folders_t folders;
    disk_t disk;
    buffers_t buffers;
    encoder_t *encoder;
    uint64_t captured_bytes; /* against --max-size */
    uint64_t written_bytes;  /* of events */
    uint64_t overhead_bytes; /* all else that runs take on disk */
    uint64_t errors;
    uint64_t disturbed; /* times that files were removed or replaced under us */
    int last_error;
} store_t;

void store_init(store_t *store, const options_t *options, io_t *io);

/* What --max-size still allows. */
uint64_t store_room(const store_t *store);

/* What a run with documents of these sizes takes on disk beyond its lines: its folder, and whole blocks. */
uint64_t store_overhead(const store_t *store, uint64_t info_bytes, uint64_t schema_bytes);

static inline bool store_is_full(const store_t *store)
{
    return store_room(store) == 0;
}

#endif
