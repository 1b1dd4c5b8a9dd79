/* Two measures of each VP's past. Its chain is what it really waited for last, at every step. Its depth is the most
 * work along any line of dependencies, which no number of cores could shorten. */
#include "analysis/model/state.h"

static bool is_followed(const run_state_t *run)
{
    return run->model->options.follow_path;
}

static void extend_to(model_t *model, chain_t *chain, link_kind_t kind, uint64_t label, uint64_t ts)
{
    chain_extend(&model->chains, chain, kind, label, 0, elapsed(chain->end, ts));
}

void path_wait(run_state_t *run, vp_t *vp, link_kind_t kind)
{
    if (vp->past.chain.begun)
        extend_to(run->model, &vp->past.chain, kind, vp->past.last_site, run->model->now);
}

/* Brings a running unit's chain up to now. Where its thread's latest stretch has no reading of CPU time yet, it
 * is taken to have been on the CPU as much as its work so far. */
static void add_work(model_t *model, vp_t *vp, uint64_t label)
{
    open_unit_t *const open = vp->unit;
    const thread_t *const thread = vp->thread;
    const uint64_t unread = thread->phase == PHASE_WORK ? elapsed(thread->since, model->now) : 0;
    const uint64_t unread_off =
        unread && thread->off_cpu_ns
            ? (uint64_t)((double)unread * (double)thread->off_cpu_ns / (double)(thread->work_ns + thread->off_cpu_ns))
            : 0;
    const uint64_t room = elapsed(vp->past.chain.end, model->now);
    const uint64_t work = elapsed(open->chained_work_ns, open->unit.work_ns + elapsed(unread_off, unread));
    const uint64_t off_cpu = elapsed(open->chained_off_cpu_ns, open->unit.off_cpu_ns + unread_off);
    open->chained_work_ns += work;
    open->chained_off_cpu_ns += off_cpu;
    chain_extend(&model->chains, &vp->past.chain, LINK_WORK, label, thread->lane.index, min_u64(work, room));
    chain_extend(&model->chains, &vp->past.chain, LINK_OFF_CPU, label, thread->lane.index,
                 min_u64(off_cpu, elapsed(work, room)));
    extend_to(model, &vp->past.chain, LINK_UNKNOWN, label, model->now);
    vp->past.depth_ns += work;
    model->totals.longest_work_ns = max_u64(model->totals.longest_work_ns, vp->past.depth_ns);
}

static void path_split(run_state_t *run, vp_t *vp)
{
    if (!is_followed(run) || !vp->thread || vp->thread->vp != vp || vp->thread->doubted)
        return;
    if (!vp->unit->label)
        vp->unit->label = chains_new_label(&run->model->chains);
    add_work(run->model, vp, vp->unit->label);
}

void path_start(run_state_t *run, vp_t *vp, vp_t *outer, link_kind_t wait)
{
    if (!is_followed(run))
        return;
    if (outer)
        path_split(run, outer);
    if (!vp->past.chain.begun && outer) {
        vp->past.chain = outer->past.chain;
        vp->past.depth_ns = outer->past.depth_ns;
    } else if (!vp->past.chain.begun) {
        vp->past.chain = (chain_t){.begun = true, .start = run->model->now, .end = run->model->now};
    }
    path_wait(run, vp, wait);
}

void path_end(run_state_t *run, vp_t *vp, bool can_be_last)
{
    if (!is_followed(run))
        return;
    model_t *const model = run->model;
    const open_unit_t *const open = vp->unit;
    add_work(model, vp, open->unit.site);
    if (open->label)
        chains_resolve(&model->chains, open->label, open->unit.site);
    const chain_t *const last = &model->path;
    if (can_be_last && (!last->begun || vp->past.chain.end > last->end ||
                        (vp->past.chain.end == last->end && vp->past.chain.ns[LINK_WORK] >= last->ns[LINK_WORK])))
        model->path = vp->past.chain;
}

void path_abandon(run_state_t *run, const vp_t *vp)
{
    if (vp->unit->label)
        chains_resolve(&run->model->chains, vp->unit->label, 0);
}

/* When the chain would have got here, had it never waited for a core. */
static uint64_t earliest_end(const chain_t *chain)
{
    return chain->end - chain->ns[LINK_READY];
}

/* Nobody waited here, so follow whichever of the two would have come last with cores to spare. */
static void meet(model_t *model, vp_t *vp, const chain_t *other)
{
    if (vp->past.chain.begun && earliest_end(other) <= earliest_end(&vp->past.chain))
        return;
    const uint64_t end = vp->past.chain.end;
    vp->past.chain = *other;
    extend_to(model, &vp->past.chain, LINK_READY, vp->past.last_site, end);
}

void path_return(run_state_t *run, vp_t *outer, const vp_t *inner)
{
    if (!is_followed(run))
        return;
    meet(run->model, outer, &inner->past.chain);
    extend_to(run->model, &outer->past.chain, LINK_READY, outer->unit->label, run->model->now);
}

/* Ids mostly count up, so this keeps the latest 65,536 VPs, and walks memory in order. */
static size_t epitaph_index(uint64_t id)
{
    return (id + (id >> 16) + (id >> 32)) & 0xffff;
}

void path_exit(run_state_t *run, const vp_t *vp)
{
    const size_t index = epitaph_index(vp->id);
    if (vp->past.chain.begun)
        *VECTOR_AT(&run->epitaphs, index) = (epitaph_t){vp->id, vp->past};
}

/* With `split`, a running cause has done its part just now; otherwise before its current unit. */
static const past_t *find_cause(run_state_t *run, const vp_t *vp, uint64_t id, bool split)
{
    if (!is_followed(run) || !id || id == vp->id)
        return NULL;
    vp_t *const alive = map_find(&run->vps, id, 0);
    const size_t index = epitaph_index(id);
    const past_t *cause = NULL;
    if (alive && alive->past.chain.begun) {
        if (split)
            path_split(run, alive);
        cause = &alive->past;
    } else if (index < run->epitaphs.count && run->epitaphs.items[index].id == id) {
        cause = &run->epitaphs.items[index].past;
    }
    *(cause ? &run->model->totals.dependencies : &run->model->totals.unknown_wakers) += is_within(run->model);
    return cause;
}

void path_wake(run_state_t *run, vp_t *vp, uint64_t waker)
{
    model_t *const model = run->model;
    const past_t *const cause = find_cause(run, vp, waker, true);
    if (!cause) {
        if (is_followed(run) && !vp->past.chain.begun)
            vp->past.chain = (chain_t){.begun = true, .start = model->now, .end = model->now};
        else if (!vp->thread)
            path_wait(run, vp, LINK_BLOCKED);
        return;
    }

    path_split(run, vp);
    vp->past.depth_ns = max_u64(vp->past.depth_ns, cause->depth_ns);
    if (vp->thread) {
        meet(model, vp, &cause->chain);
        return;
    }
    vp->past.chain = cause->chain;
    /* Under an adapter the woken thread may be the one to record this, once the kernel has given it a core. */
    if (run->gaps_are_waits)
        path_wait(run, vp, LINK_READY);
    else
        extend_to(model, &vp->past.chain, LINK_SCHEDULER, cause->last_site, model->now);
}

void path_depend(run_state_t *run, vp_t *vp, uint64_t other)
{
    const past_t *const cause = find_cause(run, vp, other, false);
    if (!cause)
        return;
    path_split(run, vp);
    vp->past.depth_ns = max_u64(vp->past.depth_ns, cause->depth_ns);
    meet(run->model, vp, &cause->chain);
    if (vp->thread)
        extend_to(run->model, &vp->past.chain, LINK_READY, vp->past.last_site, run->model->now);
}

void path_compact(model_t *model)
{
    chain_list_t live = {0};
    VECTOR_PUSH(&live, &model->path);
    for (size_t i = 0; i < model->runs.count; i++) {
        const run_state_t *const run = model->runs.items[i];
        for (const map_entry_t *entry = NULL; run && (entry = map_next(&run->vps, entry));)
            VECTOR_PUSH(&live, &((vp_t *)entry->value)->past.chain);
        for (size_t index = 0; run && index < run->epitaphs.count; index++)
            if (run->epitaphs.items[index].id)
                VECTOR_PUSH(&live, &run->epitaphs.items[index].past.chain);
    }
    chains_compact(&model->chains, &live, model->totals.end - model->totals.start);
    VECTOR_FREE(&live);
}
