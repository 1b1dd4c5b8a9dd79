/* Charges a wait to what the late rank did more of than the waiting one, since that last met another.
 *
 * A rank's own waits enter its past under what they were charged to, so a delay is traced through any chain of ranks.
 */
#include "analysis/model/mpi.h"

typedef struct {
    deed_t deed;
    int64_t ns;
} excess_t;

typedef struct {
    size_t count;
    excess_t items[REMEMBERED_DEEDS];
} excesses_t;

void rank_did(rank_state_t *rank, deed_t deed)
{
    deed_t *const last = rank->deed_count ? &rank->deeds[(rank->deed_count - 1) % REMEMBERED_DEEDS] : NULL;
    if (last && last->key == deed.key && last->origin == deed.origin) {
        last->end = deed.end;
        last->ns += deed.ns;
    } else if (deed.ns) {
        rank->deeds[rank->deed_count++ % REMEMBERED_DEEDS] = deed;
    }
}

static uint64_t remembered_from(const rank_state_t *rank)
{
    return rank->deed_count > REMEMBERED_DEEDS ? rank->deeds[rank->deed_count % REMEMBERED_DEEDS].end : 0;
}

/* Adds the late rank's deeds, or takes away the same deeds of the other's. */
static void add_deeds(excesses_t *excesses, const rank_state_t *rank, const rank_state_t *late, uint64_t from,
                      uint64_t to)
{
    for (uint64_t back = 1; back <= min_u64(rank->deed_count, REMEMBERED_DEEDS); back++) {
        const deed_t *const deed = &rank->deeds[(rank->deed_count - back) % REMEMBERED_DEEDS];
        if (deed->end <= from)
            return;
        const uint64_t ns = elapsed(max_u64(from, elapsed(deed->ns, deed->end)), min_u64(to, deed->end));
        const rank_state_t *const origin = deed->origin == rank ? late : deed->origin;
        size_t at = 0;
        while (at < excesses->count &&
               (excesses->items[at].deed.key != deed->key || excesses->items[at].deed.origin != origin))
            at++;
        if (at == excesses->count && rank == late && ns)
            excesses->items[excesses->count++] = (excess_t){*deed, 0};
        if (at < excesses->count)
            excesses->items[at].ns += rank == late ? (int64_t)ns : -(int64_t)ns;
    }
}

void charge_wait(model_t *model, rank_state_t *waiter, uint32_t label, const need_t *need, uint64_t start, uint64_t ns)
{
    const rank_state_t *const late = need->stamp.rank;
    const uint64_t from =
        min_u64(start, max_u64(waiter->met_at, max_u64(remembered_from(waiter), remembered_from(late))));
    excesses_t excesses;
    excesses.count = 0;
    add_deeds(&excesses, late, late, from, need->stamp.ts);
    if (waiter != late)
        add_deeds(&excesses, waiter, late, from, start);
    excess_t most = {{.origin = late}, 0};
    double total = 0;
    for (size_t i = 0; i < excesses.count; i++) {
        total += excesses.items[i].ns > 0 ? (double)excesses.items[i].ns : 0;
        most = excesses.items[i].ns > most.ns ? excesses.items[i] : most;
    }
    waiter->totals.wait_ns += ns;
    uint64_t left = ns;
    for (size_t i = 0; model->options.on_mpi_wait && i < excesses.count; i++) {
        const excess_t *const excess = &excesses.items[i];
        if (excess->ns <= 0 || (excess->deed.key == most.deed.key && excess->deed.origin == most.deed.origin))
            continue;
        const uint64_t part = min_u64(left, (uint64_t)((double)excess->ns / total * (double)ns));
        left -= part;
        model->options.on_mpi_wait(model->options.context, &(mpi_wait_t){need->kind, label, excess->deed.label,
                                                                         excess->deed.origin->number, part, false});
    }
    if (model->options.on_mpi_wait)
        model->options.on_mpi_wait(model->options.context, &(mpi_wait_t){need->kind, label, most.deed.label,
                                                                         most.deed.origin->number, left, true});
    rank_did(waiter, (deed_t){start + ns, ns, most.deed.key, most.deed.label, most.deed.origin});
}
