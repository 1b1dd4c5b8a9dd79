/* Two measures of each task's past. Its chain is what it waited for last, at every step. Its depth is the most work
 * along any line of dependencies, which no number of cores could shorten. */
#include "analysis/graph/path.h"

#include "base/alloc.h"
#include "base/minmax.h"

typedef struct {
    chain_t chain;
    uint64_t depth_ns;
    uint32_t pending; /* what stands for LABEL_PENDING in its links; or 0 */
} past_t;

struct path {
    chains_t chains;
    VECTOR(past_t) pasts; /* by task */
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

void path_free(path_t *path)
{
    chains_free(&path->chains);
    VECTOR_FREE(&path->pasts);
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
    if (step->kind == SEGMENT_WORK) {
        past->depth_ns += step->ns;
        path->longest_ns = max_u64(path->longest_ns, past->depth_ns);
    }
}

/* When the chain would have got here, had it never waited for a core. */
static uint64_t earliest_end(const chain_t *chain)
{
    return chain->end - chain->ns[SEGMENT_READY];
}

static void take_edge(path_t *path, past_t *past, const step_t *step)
{
    const past_t *const cause = &path->pasts.items[step->cause];
    if (step->kind != EDGE_RETURN)
        past->depth_ns = max_u64(past->depth_ns, cause->depth_ns);
    if (step->waited) {
        past->chain = cause->chain;
        return;
    }
    /* Nobody waited here, so follow whichever of the two would have come last with cores to spare. */
    if (past->chain.begun && earliest_end(&cause->chain) <= earliest_end(&past->chain))
        return;
    const uint64_t end = past->chain.end;
    past->chain = cause->chain;
    chain_extend(&path->chains, &past->chain, SEGMENT_READY, step->label, 0, elapsed(past->chain.end, end));
}

static bool ends_later(const chain_t *a, const chain_t *b)
{
    return !b->begun || a->end > b->end || (a->end == b->end && a->ns[SEGMENT_WORK] >= b->ns[SEGMENT_WORK]);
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
    case STEP_FINISH:
        if (ends_later(&past->chain, &path->last))
            path->last = past->chain;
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
