/* A module of a run, as far as this machine still has that very build of it. Nothing is fetched from a network. */
#ifndef TT_ANALYSIS_SYMBOLS_BINARY_H
#define TT_ANALYSIS_SYMBOLS_BINARY_H

#include "analysis/symbols/place.h"

/* From run.json; "" or 0 where it does not say. */
typedef struct {
    const char *path, *build_id, *host, *boot_id;
    uint64_t start_ns, end_ns; /* of the run, on the wall clock */
    uint32_t uid;
} recorded_t;

/* Why a module has no source lines; from LACKS_FILE on, it has no names either. Stored names have these numbers. */
typedef enum {
    LACKS_NOTHING,
    LACKS_DEBUG_INFO,
    LACKS_DWZ_FILE,
    LACKS_FILE,
    LACKS_SAME_BUILD,
    LACKS_BUILD_ID,
    LACK_COUNT
} lack_t;

typedef struct binary binary_t;

/* For a module without a build id: whether what is at its path now is what ran. */
bool is_untouched_since_run(const recorded_t *recorded);

binary_t *binary_open(const recorded_t *recorded);

/* Accepts NULL. */
void binary_close(binary_t *binary);

lack_t binary_lack(const binary_t *binary);

/* Each of these gives no place if it knows nothing. The result lasts until the next call. */

const places_t *binary_instruction(binary_t *binary, uint64_t address);

/* The definition of the function that starts at `address`; or "first or second" if a call may return there too. */
const places_t *binary_entry(binary_t *binary, uint64_t address);

/* Its `function` is such as "cache_lock" or "table+0x40". */
const places_t *binary_variable(binary_t *binary, uint64_t address);

#endif
