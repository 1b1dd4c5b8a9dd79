#include "runtime/sched/assigners.h"

#include "runtime/sched/events.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/ready.h"

#include <string.h>

#define MAX_ASSIGNERS 16

typedef struct {
    alignas(CACHE_LINE) spin_t lock;
    const tt_assigner_t *assigner;
    size_t held; /* VPs */
} entry_t;

static entry_t entries[MAX_ASSIGNERS];
static spin_t adding;
static _Atomic uint64_t version;

static entry_t *entry_of(const tt_assigner_t *assigner)
{
    const unsigned count = atomic_load(&tt_runtime.assigner_count);
    for (unsigned i = 0; i < count; i++) {
        if (entries[i].assigner == assigner)
            return &entries[i];
    }
    return NULL;
}

bool tt_assigner_is_valid(const tt_assigner_t *assigner)
{
    static const tt_assigner_t zeros;
    return assigner->ready && assigner->assign &&
           memcmp(assigner->reserved, zeros.reserved, sizeof zeros.reserved) == 0;
}

bool tt_assigners_add(const tt_assigner_t *assigner)
{
    if (entry_of(assigner))
        return true;
    if (!tt_assigner_is_valid(assigner))
        return false;
    spin_lock(&adding);
    const unsigned count = atomic_load(&tt_runtime.assigner_count);
    if (!entry_of(assigner) && count < MAX_ASSIGNERS) {
        entries[count] = (entry_t){.assigner = assigner};
        atomic_store(&tt_runtime.assigner_count, count + 1);
    }
    spin_unlock(&adding);
    return entry_of(assigner) != NULL;
}

/* Only the assigner knows which core it would give a VP to, so all of them must ask again. */
static void announce_change(void)
{
    atomic_fetch_add(&version, 1);
    if (atomic_load(&tt_runtime.parked) > 0)
        tt_wake_all_cores();
}

static void offer(const core_t *core, tt_vp_t *vp)
{
    entry_t *const entry = entry_of(vp->assigner);
    spin_lock(&entry->lock);
    entry->held++;
    entry->assigner->ready(entry->assigner->state, vp, core->index);
    spin_unlock(&entry->lock);
    announce_change();
}

tt_vp_t *tt_assigners_offer(core_t *core, tt_vp_t *again)
{
    for (core->woken_end = &core->woken; *core->woken_end;) {
        tt_vp_t *const vp = *core->woken_end;
        if (vp->assigner) {
            *core->woken_end = vp->next;
            offer(core, vp);
        } else {
            core->woken_end = &vp->next;
        }
    }
    if (!again || !again->assigner)
        return again;
    offer(core, again);
    return NULL;
}

static tt_vp_t *ask(entry_t *entry, const core_t *core, unsigned slot)
{
    spin_lock(&entry->lock);
    tt_vp_t *const vp = entry->held ? entry->assigner->assign(entry->assigner->state, core->index, slot) : NULL;
    const bool has_more = vp && --entry->held > 0;
    spin_unlock(&entry->lock);
    if (has_more)
        announce_change();
    if (vp && vp->core != core)
        RECORD(TT_STEAL, vp->id, vp->unit, 0, NULL, vp->core->cpu);
    return vp;
}

tt_vp_t *tt_assigners_ask(core_t *core, unsigned slot)
{
    const unsigned count = atomic_load(&tt_runtime.assigner_count);
    /* The line's turn would be lost in a pass that an assigner answers, and that could be so every time. */
    if (slot == 0 && passes_of(core) % FAIRNESS_PERIOD == 0)
        core->assigner_turn = count - 1;
    tt_vp_t *vp = NULL;
    for (unsigned tries = 0; tries <= count && !vp; tries++) {
        core->assigner_turn = (core->assigner_turn + 1) % (count + 1);
        vp = core->assigner_turn == count ? ready_take(core) : ask(&entries[core->assigner_turn], core, slot);
    }
    return vp;
}

uint64_t tt_assigners_version(void)
{
    return atomic_load(&version);
}
