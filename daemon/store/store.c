#include "daemon/store/store.h"

#include "base/minmax.h"

#define CLOSING_BYTES 4096u /* kept back from --max-size, for last lines; Parquet's take twice that */

void store_init(store_t *store, const options_t *options, io_t *io)
{
    *store = (store_t){.options = options, .folders.options = options, .disk.io = io, .encoder = encoder_new()};
}

uint64_t store_room(const store_t *store)
{
    const uint64_t most = store->options->capture_bytes;
    const uint64_t closing = store->options->formats >> TT_FORMAT_PARQUET & 1 ? 2 * CLOSING_BYTES : CLOSING_BYTES;
    return most ? elapsed(store->captured_bytes + closing, most) : UINT32_MAX;
}

uint64_t store_overhead(const store_t *store, uint64_t info_bytes, uint64_t schema_bytes)
{
    const uint64_t event_files = (uint64_t)__builtin_popcount(store->options->formats);
    const uint64_t stored_names = store->options->is_private; /* the launcher may add that file */
    return (1 + event_files + stored_names) * FILE_BLOCK + file_blocks_of(info_bytes) + file_blocks_of(schema_bytes);
}
