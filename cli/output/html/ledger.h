/* Time by account and by when, for the flame graph. When there are too many entries, an account's neighbours merge. */
#ifndef TT_CLI_OUTPUT_HTML_LEDGER_H
#define TT_CLI_OUTPUT_HTML_LEDGER_H

#include "base/map.h"
#include "base/vector.h"

#include <stdbool.h>

typedef struct {
    uint64_t key[2];
    uint64_t ns;
    size_t open; /* 1 + the entry that it may add to; or 0 */
} account_t;

typedef struct {
    uint64_t start, end;
    uint64_t ns; /* somewhere within */
    uint32_t account;
} ledger_entry_t;

/* All zeros is empty. */
typedef struct {
    map_t numbers;
    VECTOR(account_t) accounts;
    VECTOR(ledger_entry_t) entries;
    uint32_t shift; /* merged entries end within the same 2^shift ns */
} ledger_t;

uint32_t ledger_account(ledger_t *ledger, uint64_t a, uint64_t b);
void ledger_add(ledger_t *ledger, const ledger_entry_t *entry);
void ledger_free(ledger_t *ledger);

#endif
