#include "daemon/snapshot/limiter.h"

#include "base/minmax.h"
#include "base/vector.h"
#include "shm/clock.h"

#define SNAPSHOT_NS TT_NS_PER_S
#define MERGED_NS (TT_NS_PER_S / 4)
#define CREDIT_NS (120 * TT_NS_PER_S)
#define MOST_DEBT_NS (60 * TT_NS_PER_S) /* so that a storm that goes on still gives a snapshot a minute */
#define LEAST_SWEEP 256

static void sweep(limiter_t *limiter, uint64_t now_ns)
{
    VECTOR(map_entry_t) whole = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&limiter->accounts, entry));)
        if (((const account_t *)entry->value)->whole_ns <= now_ns)
            VECTOR_PUSH(&whole, *entry);
    for (size_t i = 0; i < whole.count; i++)
        map_remove(&limiter->accounts, whole.items[i].a, whole.items[i].b);
    VECTOR_FREE(&whole);
    limiter->sweep_at = 2 * limiter->accounts.count;
}

account_t *limiter_account(limiter_t *limiter, uint32_t uid, uint32_t kind, const char *program, uint64_t now_ns)
{
    if (limiter->accounts.count > LEAST_SWEEP + limiter->sweep_at)
        sweep(limiter, now_ns);
    uint64_t hash = 0;
    for (; *program; program++)
        hash = hash * 131 + (unsigned char)*program;
    return map_get(&limiter->accounts, (uint64_t)uid << 32 | kind, hash);
}

bool account_has_credit(const account_t *account, uint64_t now_ns)
{
    return account->whole_ns < now_ns + CREDIT_NS;
}

static void charge(account_t *account, uint64_t ns, uint64_t now_ns)
{
    account->whole_ns = min_u64(max_u64(account->whole_ns, now_ns) + ns, now_ns + CREDIT_NS + MOST_DEBT_NS);
}

void account_charge_snapshot(account_t *account, uint64_t now_ns)
{
    charge(account, SNAPSHOT_NS, now_ns);
}

void account_charge_merged(account_t *account, uint64_t count, uint64_t now_ns)
{
    charge(account, count * MERGED_NS, now_ns);
}
