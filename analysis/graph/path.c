/* Two measures of each task's past. Its chain is what it waited for last, at every step. Its depth is the most work
 * along any line of dependencies, which no number of cores could shorten. */
#include "analysis/graph/path.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "base/prefetch.h"

typedef struct {
    chain_t chain;
    uint64_t depth_ns, work_ns;
    uint32_t pending; /* what stands for LABEL_PENDING in its links; or 0 */
} past_t;

typedef struct {
    uint32_t task;
    uint64_t from_ns, total_ns; /* that task's work when it took the lock; all work under it */
} hold_t;

struct path {
    chains_t chains;
    VECTOR(past_t) pasts; /* by task */
    VECTOR(hold_t) holds; /* by lock */
    chain_t last;
    uint64_t longest_ns, start;
};

path_t *path_new(bool placed)
{
    path_t *const path = xcalloc(1, sizeof *path);
    path->chains = chains_new(placed);
    path->start = UINT64_MAX;
    return path;
}

path_t *path_new_exact(void)
{
    path_t *const path = path_new(true);
    path->chains.is_exact = true;
    return path;
}

void path_free(path_t *path)
{
    chains_free(&path->chains);
    VECTOR_FREE(&path->pasts);
    VECTOR_FREE(&path->holds);
    free(path);
}

static uint32_t label_of(path_t *path, past_t *past, const step_t *step)
{
    if (step->label != LABEL_PENDING)
        return step->label;
    return past->pending ? past->pending : (past->pending = chains_new_label(&path->chains));
}

static void take_segment(path_t *path, past_t *past, const step_t *step)
{
    const uint64_t room = elapsed(past->chain.end, step->ts);
    chain_extend(&path->chains, &past->chain, step->kind, label_of(path, past, step), step->lane,
                 step->is_measured ? min_u64(step->ns, room) : room);
    if (step->is_elastic) {
        past->chain.elastic_ns += room;
        past->chain.elastic_label = step->label;
    }
    if (step->kind == SEGMENT_WORK) {
        past->work_ns += step->ns;
        past->depth_ns += step->ns;
        path->longest_ns = max_u64(path->longest_ns, past->depth_ns);
    }
}

/* When the chain would have got here, had it never waited for a core or for a client, nor spun. */
static uint64_t earliest_end(const chain_t *chain)
{
    return chain->end - chain->ns[SEGMENT_READY] - chain->ns[SEGMENT_SPINNING] - chain->elastic_ns;
}

static bool works_more(const chain_t *a, const chain_t *b)
{
    return a->ns[SEGMENT_WORK] > b->ns[SEGMENT_WORK];
}

/* Follows whichever side would have come last with cores to spare, so that a machine's load does not choose the path.
 * Under the kernel's scheduler, the side that really came last gives way only to more work. */
static bool follows_cause(const chain_t *own, const chain_t *cause, const step_t *edge)
{
    if (!own->begun || (edge->waited && (!edge->is_preemptive || edge->kind == EDGE_LOCK)))
        return true;
    if (edge->waited)
        return earliest_end(own) <= earliest_end(cause) || !works_more(own, cause);
    return earliest_end(cause) > earliest_end(own) && (!edge->is_preemptive || works_more(cause, own));
}

/* Brings `chain` up to `other`, which was later only for want of a core or of a client. */
static void catch_up(path_t *path, chain_t *chain, const chain_t *other, uint32_t label)
{
    const uint64_t elastic_ns = min_u64(elapsed(chain->end, other->end), elapsed(chain->elastic_ns, other->elastic_ns));
    chain_extend(&path->chains, chain, SEGMENT_BLOCKED, other->elastic_label, 0, elastic_ns);
    chain->elastic_ns += elastic_ns;
    chain->elastic_label = elastic_ns ? other->elastic_label : chain->elastic_label;
    chain_extend(&path->chains, chain, SEGMENT_READY, label, 0, elapsed(chain->end, other->end));
}

static void take_edge(path_t *path, past_t *past, const step_t *step)
{
    const past_t *const cause = &path->pasts.items[step->cause];
    if (step->kind != EDGE_RETURN && step->kind != EDGE_LOCK && step->kind != EDGE_SPIN)
        past->depth_ns = max_u64(past->depth_ns, cause->depth_ns);
    if (!follows_cause(&past->chain, &cause->chain, step)) {
        if (step->waited)
            catch_up(path, &past->chain, &cause->chain, step->label);
    } else if (step->waited) {
        past->chain = cause->chain;
    } else {
        const chain_t own = past->chain;
        past->chain = cause->chain;
        catch_up(path, &past->chain, &own, step->label);
    }
}

static void take_hold(path_t *path, const past_t *past, const step_t *step)
{
    hold_t *const hold = VECTOR_AT(&path->holds, step->lock);
    if (step->is_shared)
        return;
    if (step->type == STEP_RELEASE && hold->task == step->task)
        hold->total_ns += elapsed(hold->from_ns, past->work_ns);
    hold->task = step->type == STEP_ACQUIRE ? step->task : hold->task == step->task ? 0 : hold->task;
    hold->from_ns = step->type == STEP_ACQUIRE ? past->work_ns : hold->from_ns;
}

static bool ends_later(const chain_t *a, const chain_t *b)
{
    return a->end > b->end || (a->end == b->end && a->ns[SEGMENT_WORK] >= b->ns[SEGMENT_WORK]);
}

static __attribute__((noinline)) void compact(path_t *path, uint64_t now)
{
    chain_list_t live = {0};
    VECTOR_PUSH(&live, &path->last);
    for (size_t i = 0; i < path->pasts.count; i++)
        if (path->pasts.items[i].chain.begun)
            VECTOR_PUSH(&live, &path->pasts.items[i].chain);
    chains_compact(&path->chains, &live, elapsed(path->start, now));
    VECTOR_FREE(&live);
}

void path_take(path_t *path, const step_t *step)
{
    past_t *const past = VECTOR_AT(&path->pasts, step->task);
    switch ((step_type_t)step->type) {
    case STEP_BEGIN:
        past->chain = (chain_t){.begun = true, .start = step->ts, .end = step->ts};
        path->start = min_u64(path->start, step->ts);
        break;
    case STEP_SEGMENT:
        take_segment(path, past, step);
        break;
    case STEP_EDGE:
        take_edge(path, past, step);
        break;
    case STEP_SAMPLE:
        chain_add_sample(&path->chains, &past->chain, step->label, step->ns);
        break;
    case STEP_ACQUIRE:
    case STEP_RELEASE:
        take_hold(path, past, step);
        break;
    case STEP_FINISH:
        if (!path->last.begun || (step->is_cut_off ? works_more : ends_later)(&past->chain, &path->last))
            path->last = past->chain;
        break;
    case STEP_SPAN_BEGIN:
    case STEP_SPAN_END:
    case STEP_BYSTANDER:
    case STEP_ASIDE:
        break;
    case STEP_LABEL:
    case STEP_FORGET:
        if (past->pending)
            chains_resolve(&path->chains, past->pending, step->label);
        past->pending = 0;
        if (step->type == STEP_FORGET)
            *past = (past_t){0};
        break;
    }
    if (chains_are_due(&path->chains))
        compact(path, step->ts);
}

void path_prefetch(const path_t *path, uint32_t task)
{
    if (task < path->pasts.count)
        prefetch_bytes(&path->pasts.items[task], sizeof(past_t));
}

const chain_t *path_chain(const path_t *path)
{
    return path->last.begun ? &path->last : NULL;
}

void path_visit(const path_t *path, link_visitor_t *visit, void *context)
{
    chain_visit(&path->chains, &path->last, visit, context);
}

uint64_t path_longest_work_ns(const path_t *path)
{
    return path->longest_ns;
}

uint64_t path_work_under(const path_t *path, uint32_t lock)
{
    return lock < path->holds.count ? path->holds.items[lock].total_ns : 0;
}
