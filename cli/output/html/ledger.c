#include "cli/output/html/ledger.h"

#include "base/minmax.h"

enum { MOST_ENTRIES = 200000 };

uint32_t ledger_account(ledger_t *ledger, uint64_t a, uint64_t b)
{
    ledger->numbers.value_size = sizeof(uint32_t);
    const uint32_t *const known = map_find(&ledger->numbers, a, b);
    if (known)
        return *known;
    VECTOR_PUSH(&ledger->accounts, (account_t){.key = {a, b}});
    return *(uint32_t *)map_get(&ledger->numbers, a, b) = (uint32_t)ledger->accounts.count - 1;
}

/* A long entry stays apart, or it would spread the short ones over its time. */
static void enter(ledger_t *ledger, ledger_entry_t entry)
{
    account_t *const account = &ledger->accounts.items[entry.account];
    ledger_entry_t *const open = account->open ? &ledger->entries.items[account->open - 1] : NULL;
    const bool is_short = (entry.end - entry.start) >> ledger->shift == 0;
    if (is_short && open && open->end >> ledger->shift == entry.end >> ledger->shift) {
        *open = (ledger_entry_t){min_u64(open->start, entry.start), max_u64(open->end, entry.end), open->ns + entry.ns,
                                 entry.account};
        return;
    }
    VECTOR_PUSH(&ledger->entries, entry);
    account->open = is_short ? ledger->entries.count : account->open;
}

static void coarsen(ledger_t *ledger)
{
    const size_t count = ledger->entries.count;
    ledger->shift++;
    ledger->entries.count = 0;
    for (size_t i = 0; i < ledger->accounts.count; i++)
        ledger->accounts.items[i].open = 0;
    for (size_t i = 0; i < count; i++)
        enter(ledger, ledger->entries.items[i]);
}

void ledger_add(ledger_t *ledger, const ledger_entry_t *entry)
{
    ledger->accounts.items[entry->account].ns += entry->ns;
    enter(ledger, *entry);
    while (ledger->entries.count > MOST_ENTRIES + ledger->accounts.count && ledger->shift < 63)
        coarsen(ledger);
}

void ledger_free(ledger_t *ledger)
{
    map_free(&ledger->numbers);
    VECTOR_FREE(&ledger->accounts);
    VECTOR_FREE(&ledger->entries);
}
