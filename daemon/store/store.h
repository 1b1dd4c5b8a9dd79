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
    uint64_t written_bytes, errors;
    int last_error;
} store_t;

void store_init(store_t *store, const options_t *options, io_t *io);

/* What --max-size still allows. */
uint64_t store_room(const store_t *store);

static inline bool store_is_full(const store_t *store)
{
    return store_room(store) == 0;
}

#endif
