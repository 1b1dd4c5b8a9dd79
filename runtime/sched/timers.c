/* A pairing heap, linked through the VPs, so that waiting never allocates. */
#include "runtime/sched/timers.h"

#include "runtime/sched/clock.h"
#include "runtime/sched/events.h"
#include "runtime/sched/ready.h"

#include <errno.h>

static tt_vp_t *meld(tt_vp_t *a, tt_vp_t *b)
{
    if (!a || !b)
        return a ? a : b;
    tt_vp_t *const parent = b->deadline < a->deadline ? b : a, *const child = parent == a ? b : a;
    child->timer.before = parent;
    child->timer.sibling = parent->timer.child;
    if (parent->timer.child)
        parent->timer.child->timer.before = child;
    parent->timer.child = child;
    return parent;
}

/* Pairs them from the left, then folds the pairs from the right. */
static tt_vp_t *meld_siblings(tt_vp_t *first)
{
    tt_vp_t *pairs = NULL, *root = NULL;
    while (first) {
        tt_vp_t *const second = first->timer.sibling, *const rest = second ? second->timer.sibling : NULL;
        tt_vp_t *const pair = meld(first, second);
        pair->timer.sibling = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        tt_vp_t *const rest = pairs->timer.sibling;
        root = meld(root, pairs);
        pairs = rest;
    }
    return root;
}

static void set_root(core_t *core, tt_vp_t *root)
{
    core->timers.root = root;
    atomic_store(&core->timers.earliest, root ? root->deadline : NEVER);
}

static void heap_remove(core_t *core, tt_vp_t *vp)
{
    tt_vp_t *rest = NULL;
    if (vp != core->timers.root) {
        tt_vp_t *const before = vp->timer.before, *const sibling = vp->timer.sibling;
        *(before->timer.child == vp ? &before->timer.child : &before->timer.sibling) = sibling;
        if (sibling)
            sibling->timer.before = before;
        rest = core->timers.root;
    }
    set_root(core, meld(rest, meld_siblings(vp->timer.child)));
    vp->timer.core = NULL;
}

void tt_timer_add(core_t *core, tt_vp_t *vp)
{
    spin_lock(&core->timers.lock);
    vp->timer.core = core;
    vp->timer.child = NULL;
    set_root(core, meld(core->timers.root, vp));
    spin_unlock(&core->timers.lock);
}

void tt_timer_cancel(tt_vp_t *vp)
{
    core_t *const owner = vp->timer.core;
    spin_lock(&owner->timers.lock);
    heap_remove(owner, vp);
    spin_unlock(&owner->timers.lock);
}

static tt_vp_t *first_due(const core_t *owner, uint64_t now)
{
    tt_vp_t *const vp = owner->timers.root;
    return vp && vp->deadline <= now ? vp : NULL;
}

/* The object's guard comes before the heap's lock, so this looks, lets go, and looks again with both. */
static void fire_first(core_t *core, core_t *owner, uint64_t now)
{
    spin_lock(&owner->timers.lock);
    tt_vp_t *vp = first_due(owner, now);
    const void *const object = vp ? vp->request.object : NULL;
    spin_unlock(&owner->timers.lock);

    const guards_t guards = guards_take(object, NULL, tt_runtime.alone);
    spin_lock(&owner->timers.lock);
    vp = first_due(owner, now);
    const bool same = vp && vp->request.object == object;
    if (same)
        heap_remove(owner, vp);
    spin_unlock(&owner->timers.lock);
    if (same) {
        if (vp->wait_queue)
            queue_remove(vp->wait_queue, vp);
        vp->result = ETIMEDOUT;
        RECORD(TT_UNBLOCK, vp->id, vp->unit, 0, NULL, 0);
        ready_later(core, vp);
    }
    guards_release(guards);
}

void tt_timers_fire(core_t *core, core_t *owner)
{
    const uint64_t now = clock_now();
    while (atomic_load_explicit(&owner->timers.earliest, memory_order_relaxed) <= now)
        fire_first(core, owner, now);
    tt_ready_publish(core, (outcome_t){0});
}

uint64_t tt_timers_earliest(void)
{
    uint64_t earliest = NEVER;
    for (unsigned i = 0; i < tt_runtime.core_count; i++) {
        const uint64_t deadline = atomic_load(&tt_runtime.cores[i].timers.earliest);
        earliest = deadline < earliest ? deadline : earliest;
    }
    return earliest;
}
