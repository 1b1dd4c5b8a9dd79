/* A module of a run, as far as this machine still has that very build of it. Nothing is fetched from a network. */
#ifndef TT_ANALYSIS_SYMBOLS_BINARY_H
#define TT_ANALYSIS_SYMBOLS_BINARY_H

#include "analysis/symbols/lines.h"

#include <stdbool.h>

/* From run.json; "" where it does not say. */
typedef struct {
    const char *path, *build_id, *host, *start_unix_ns;
} recorded_t;

typedef struct binary binary_t;

binary_t *binary_open(const recorded_t *recorded);

/* Accepts NULL. */
void binary_close(binary_t *binary);

/* Why a place in it has no line, if that is worth saying; or NULL. */
const char *binary_remark(const binary_t *binary, const place_t *place);

/* `address` is a return address or, if `may_be_entry`, perhaps a function's own. */
place_t binary_locate(binary_t *binary, uint64_t address, bool may_be_entry);

#endif
