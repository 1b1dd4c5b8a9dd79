#include "runtime/sched/ready.h"

#include "runtime/sched/clock.h"
#include "runtime/sched/events.h"
#include "runtime/sched/timers.h"

/* A core's only queued VP is left to it for this long. Two VPs that wake each other in turn are several times faster
 * on one core than on two. */
#define GRACE_NS 1500

/* A look at another core costs both of them cache misses. After one that moved no VP, the next waits this long. */
#define BALANCE_GAP_NS 25000

#define PREFETCH_DISTANCE 6

void tt_prefetch_line(const tt_queue_t *line)
{
    const tt_vp_t *vp = line->first_;
    for (unsigned i = 0; i < PREFETCH_DISTANCE; i++)
        vp = vp->next;
    for (size_t offset = 0; offset < 3 * CACHE_LINE; offset += CACHE_LINE) {
        __builtin_prefetch((const char *)vp->context.registers.sp + offset, 1);
        __builtin_prefetch((const char *)vp->next + offset, 1);
    }
}

void tt_ready_publish(core_t *core, outcome_t outcome)
{
    if (UNLIKELY(has_assigners()))
        outcome.again = tt_assigners_offer(core, outcome.again);
    if (!core->woken && !outcome.again)
        return;
    spin_lock(&core->ready.lock);
    push_outcome(core, outcome);
    ready_unlock(core);
}

static tt_vp_t *steal_from(core_t *victim, bool nested_too)
{
    spin_lock(&victim->ready.lock);
    /* The oldest nested VP has the most work under it. */
    const bool nested = nested_too && victim->ready.nested.length > 0;
    tt_vp_t *const vp = queue_pop(nested ? &victim->ready.nested : &victim->ready.line);
    ready_unlock(victim);
    if (vp)
        RECORD(TT_STEAL, vp->id, vp->unit, 0, NULL, victim->cpu);
    return vp;
}

static bool stays_in_its_unit(const core_t *victim)
{
    const unsigned passes = passes_of(victim);
    pause_until(clock_now() + GRACE_NS);
    return passes_of(victim) == passes;
}

tt_vp_t *tt_steal(core_t *core)
{
    for (unsigned step = 1; step < tt_runtime.core_count; step++) {
        core_t *const victim = &tt_runtime.cores[(core->index + step) % tt_runtime.core_count];
        const size_t count = ready_count(victim);
        if (count > 1 || (count == 1 && stays_in_its_unit(victim))) {
            tt_vp_t *const vp = steal_from(victim, true);
            if (vp)
                return vp;
        }
    }
    return NULL;
}

static void watch_next_neighbour(core_t *core)
{
    do
        core->neighbour = (core->neighbour + 1) % tt_runtime.core_count;
    while (core->neighbour == core->index);
    core->neighbour_passes = passes_of(&tt_runtime.cores[core->neighbour]);
}

void tt_balance(core_t *core)
{
    const uint64_t now = clock_now();
    if (now < core->next_balance)
        return;
    core->next_balance = now + BALANCE_GAP_NS;
    core_t *const neighbour = &tt_runtime.cores[core->neighbour];
    const bool held_up = passes_of(neighbour) == core->neighbour_passes;
    if (held_up)
        timers_poll(core, neighbour);
    if (ready_count(neighbour) > (held_up ? 0 : ready_count(core) + 1)) {
        /* A core with nested work of its own has no use for more, and each tree begun costs stacks. */
        spin_lock(&core->ready.lock);
        const bool nesting = core->ready.nested.length > 0;
        spin_unlock(&core->ready.lock);
        tt_vp_t *const vp = steal_from(neighbour, held_up && !nesting);
        if (vp) {
            core->next_balance = now;
            ready_later(core, vp);
            tt_ready_publish(core, (outcome_t){0});
        }
    }
    watch_next_neighbour(core);
}

bool tt_any_ready(void)
{
    bool found = false;
    for (unsigned i = 0; i < tt_runtime.core_count && !found; i++) {
        core_t *const core = &tt_runtime.cores[i];
        spin_lock(&core->ready.lock);
        found = ready_count(core) > 0;
        spin_unlock(&core->ready.lock);
    }
    return found;
}
