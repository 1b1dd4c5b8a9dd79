/* A module of a run, as far as this machine still has that very build of it. Nothing is fetched from a network. */
#ifndef TT_CLI_READ_BINARY_H
#define TT_CLI_READ_BINARY_H

#include "cli/read/lines.h"

#include <stdbool.h>

/* From run.json; "" where it does not say. */
typedef struct {
    const char *path, *build_id, *host, *start_unix_ns;
} recorded_t;

typedef struct binary binary_t;

binary_t *binary_open(const recorded_t *recorded);

/* Accepts NULL. */
void binary_close(binary_t *binary);

/* Why it gives no lines, to follow its path in a sentence; or NULL. */
const char *binary_problem(const binary_t *binary);

/* `address` is a return address or, if `may_be_entry`, perhaps a function's own. */
place_t binary_locate(binary_t *binary, uint64_t address, bool may_be_entry);

#endif
