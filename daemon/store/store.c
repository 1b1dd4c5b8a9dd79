#include "daemon/store/store.h"

#include "base/minmax.h"

#define CLOSING_BYTES 8192u /* kept back from --max-size, for last lines and documents */

void store_init(store_t *store, const options_t *options, io_t *io)
{
    *store = (store_t){.options = options, .folders.options = options, .disk.io = io, .encoder = encoder_new()};
}

uint64_t store_room(const store_t *store)
{
    const uint64_t most = store->options->capture_bytes;
    return most ? elapsed(store->captured_bytes + CLOSING_BYTES, most) : UINT32_MAX;
}
