/* The rate limit on snapshots. Each user has a credit of time for each program and kind of trigger, so that one storm
 * hides nothing else. A snapshot costs a second, and a trigger that is merged into one a quarter. Credit comes back in
 * real time. */
#ifndef TT_DAEMON_LIMITER_H
#define TT_DAEMON_LIMITER_H

#include "base/map.h"

#include <stdbool.h>

typedef struct {
    uint64_t whole_ns; /* when its credit is whole again */
    uint64_t skipped;  /* since its last snapshot */
} account_t;

typedef struct {
    map_t accounts;
    size_t sweep_at;
} limiter_t;

/* Lasts until the next call. */
account_t *limiter_account(limiter_t *limiter, uint32_t uid, uint32_t kind, const char *program, uint64_t now_ns);

bool account_has_credit(const account_t *account, uint64_t now_ns);
void account_charge_snapshot(account_t *account, uint64_t now_ns);
void account_charge_merged(account_t *account, uint64_t count, uint64_t now_ns);

#endif
