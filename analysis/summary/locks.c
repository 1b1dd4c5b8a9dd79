/* The table of locks: who waited for each, and who held it. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

static void add_user(lock_users_t *users, const site_t *frame, const use_sums_t *sums)
{
    size_t at = 0;
    while (at < users->count &&
           (users->items[at].frame ? users->items[at].frame->label : NULL) != (frame ? frame->label : NULL))
        at++;
    lock_user_t *const user = VECTOR_AT(users, at);
    *user = (lock_user_t){frame, user->count + sums->count, user->ns + sums->ns};
}

static int by_use(const void *left, const void *right)
{
    const lock_user_t *const a = left, *const b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns)
                          : strcmp(a->frame ? a->frame->label : "", b->frame ? b->frame->label : "");
}

static int by_wait(const void *left, const void *right)
{
    const lock_row_t *const a = left, *const b = right;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->lock, b->lock);
}

static void name_lock(const summary_t *summary, lock_row_t *row)
{
    const lock_t *const lock = model_lock(summary->tally->model, row->lock);
    const lock_users_t *const users = row->holders.count ? &row->holders : &row->waiters;
    const site_t *const frame = users->items[0].frame;
    row->symbol = lock->is_python_lock ? "GIL" : lock->site ? input_data_name(summary->tally->input, lock->site) : NULL;
    row->label = lock->is_python_lock ? xstrdup("Python's GIL")
                 : row->symbol        ? xprintf("`%s`", row->symbol)
                 : frame ? xprintf(row->holders.count ? "the lock at %s" : "the lock wanted at %s", frame->label)
                         : xprintf("the lock 0x%" PRIx64, lock->object);
}

static const site_t *own_caller(const summary_t *summary, uint32_t label, const site_t *callee)
{
    frames_t frames = frames_of(model_labels(summary->tally->model), label);
    const site_t *frame;
    while ((frame = frames_next(&frames)) && frame != callee)
        continue;
    while ((frame = frames_next(&frames)) && !frame->is_own)
        continue;
    return frame;
}

/* Which of the program's functions most of the samples under each lock were in. */
static void find_what_holds(summary_t *summary)
{
    map_t sums = MAP_OF(uint64_t);
    for (const map_entry_t *entry = NULL; (entry = map_next(&summary->tally->lock_samples, entry));) {
        const site_t *const own =
            entry->b < summary->profile.blames.count ? summary->profile.blames.items[entry->b].own : NULL;
        if (!own || entry->a >= summary->locks.count)
            continue;
        lock_row_t *const row = &summary->locks.items[entry->a];
        uint64_t *const ns = map_get(&sums, entry->a, (uintptr_t)own->function);
        *ns += *(const uint64_t *)entry->value;
        row->sampled_ns += *(const uint64_t *)entry->value;
        if (*ns > row->busiest_ns) {
            row->busiest = own->function;
            row->busiest_ns = *ns;
            row->busiest_caller = own_caller(summary, (uint32_t)entry->b, own);
        }
    }
    map_free(&sums);
}

void summary_add_locks(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    for (const map_entry_t *entry = NULL; (entry = map_next(&tally->lock_uses, entry));) {
        const use_sums_t *const sums = entry->value;
        const uint32_t lock = (uint32_t)(entry->a >> 1);
        const bool is_hold = entry->a & 1;
        lock_row_t *const row = VECTOR_AT(&summary->locks, lock);
        row->lock = lock;
        row->waits += is_hold ? 0 : sums->count;
        *(is_hold ? &row->held_ns : &row->wait_ns) += sums->ns;
        add_user(is_hold ? &row->holders : &row->waiters,
                 labels_own_frame(model_labels(tally->model), (uint32_t)entry->b), sums);
    }
    find_what_holds(summary);
    size_t kept = 0;
    for (size_t i = 0; i < summary->locks.count; i++) {
        lock_row_t *const row = &summary->locks.items[i];
        if (!row->lock)
            continue;
        VECTOR_SORT(&row->holders, by_use);
        VECTOR_SORT(&row->waiters, by_use);
        row->work_ns = path_work_under(tally->path, row->lock);
        name_lock(summary, row);
        summary->locks.items[kept++] = *row;
    }
    summary->locks.count = kept;
    VECTOR_SORT(&summary->locks, by_wait);
}
