#include "analysis/graph/chain.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/minmax.h"

enum {
    LEAST_BATCH = 1 << 15,       /* links between two compactions */
    PLACED_LINKS = 1 << 16,      /* beyond this many, times are kept more coarsely */
    USEFUL_BUCKETS = 1024,       /* but not in fewer steps than this over the run, */
    MOST_PLACED_LINKS = 1 << 18, /* unless there are this many */
    NEAR_LINKS = 4,              /* a stretch's first links are searched in turn, and only the others are hashed */
};

chains_t chains_new(bool placed)
{
    return (chains_t){.compact_at = placed ? PLACED_LINKS : LEAST_BATCH, .placed = placed};
}

void chains_free(chains_t *chains)
{
    VECTOR_FREE(&chains->links);
    VECTOR_FREE(&chains->tickets);
    VECTOR_FREE(&chains->spare_tickets);
}

static void add_to(link_t *sum, const link_t *link)
{
    sum->start = min_u64(sum->start, link->start);
    sum->end = max_u64(sum->end, link->end);
    sum->work_ns += link->work_ns;
    sum->wait_ns += link->wait_ns;
    sum->blocked_ns += link->blocked_ns;
    sum->ready_ns += link->ready_ns;
}

static inline void turn_to(chains_t *chains, link_t *last, uint32_t label, bool is_elsewhere)
{
    if ((last->work_ns || last->wait_ns) && (last->label != label || is_elsewhere)) {
        VECTOR_PUSH(&chains->links, *last);
        *last = (link_t){.parent = (uint32_t)chains->links.count};
    }
    last->label = label;
}

/* Makes the last link one of that kind and lane, which reaches `ns` past the chain's end. */
static void place(chains_t *chains, chain_t *chain, uint32_t kind, uint32_t label, uint32_t lane, uint64_t ns)
{
    link_t *const last = &chain->last;
    turn_to(chains, last, label, last->kind != kind || last->lane != lane);
    last->start = last->work_ns || last->wait_ns ? last->start : chain->end;
    last->end = chain->end + ns;
    last->kind = kind;
    last->lane = lane;
}

void chain_add_sample(chains_t *chains, chain_t *chain, uint32_t label, uint64_t ns)
{
    if (chains->placed)
        place(chains, chain, LINK_SAMPLE, label, 0, 0);
    else
        turn_to(chains, &chain->last, label, false);
    chain->last.work_ns += ns;
}

void chain_extend(chains_t *chains, chain_t *chain, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns)
{
    if (!ns)
        return;
    link_t *const last = &chain->last;
    if (chains->placed)
        place(chains, chain, kind, label, kind == SEGMENT_WORK || kind == SEGMENT_OFF_CPU ? lane : 0, ns);
    else
        turn_to(chains, last, label, false);
    last->work_ns += kind == SEGMENT_WORK ? ns : 0;
    last->wait_ns += kind == SEGMENT_WORK ? 0 : ns;
    last->blocked_ns += kind == SEGMENT_BLOCKED || kind == SEGMENT_SPINNING ? ns : 0;
    last->ready_ns += kind == SEGMENT_READY ? ns : 0;
    chain->end += ns;
    chain->ns[kind] += ns;
}

uint32_t chains_new_label(chains_t *chains)
{
    const uint32_t ticket = chains->spare_tickets.count ? chains->spare_tickets.items[--chains->spare_tickets.count]
                                                        : (uint32_t)chains->tickets.count;
    return *VECTOR_AT(&chains->tickets, ticket) = LABEL_PENDING | ticket;
}

void chains_resolve(chains_t *chains, uint32_t label, uint32_t final)
{
    chains->tickets.items[label & ~LABEL_PENDING] = final;
}

static uint32_t resolved(const chains_t *chains, uint32_t label)
{
    return label & LABEL_PENDING ? chains->tickets.items[label & ~LABEL_PENDING] : label;
}

/* For each link: 0 if no chain reaches it, 1 if just one link follows it, 2 at a fork or a chain's end. */
static uint8_t *count_uses(const chains_t *chains, const chain_list_t *live, size_t *used)
{
    uint8_t *const uses = xcalloc(chains->links.count + 1, 1);
    for (size_t i = 0; i < live->count; i++)
        uses[live->items[i]->last.parent] = 2;
    *used = 0;
    for (size_t id = chains->links.count; id > 0; id--) {
        if (!uses[id])
            continue;
        ++*used;
        uint8_t *const parent = &uses[chains->links.items[id - 1].parent];
        *parent = *parent ? 2 : 1;
    }
    uses[0] = 2;
    return uses;
}

/* A stretch is the links from one fork to the next. */
typedef struct {
    uint32_t last; /* of the links kept so far; at first, the one before the stretch */
    uint32_t near[NEAR_LINKS];
} stretch_t;

typedef struct {
    uint32_t stretch, link;
} slot_t;

typedef struct {
    VECTOR(stretch_t) stretches;
    slot_t *slots; /* NULL until a stretch needs them */
    size_t capacity;
} sums_index_t;

static bool can_be_summed(const chains_t *chains, const link_t *a, const link_t *b)
{
    return a->label == b->label && (!chains->placed || (a->kind == b->kind && a->lane == b->lane &&
                                                        a->start >> chains->shift == b->start >> chains->shift));
}

/* Returns where the kept link that `link` can be added to is noted, or else a 0 where to note `link` itself. */
static uint32_t *find_sum(const chains_t *chains, sums_index_t *index, uint32_t stretch, const link_t *link)
{
    uint32_t *const near = index->stretches.items[stretch].near;
    for (size_t i = 0; i < NEAR_LINKS; i++)
        if (!near[i] || can_be_summed(chains, &chains->links.items[near[i] - 1], link))
            return &near[i];
    if (!index->slots)
        index->slots = xcalloc(index->capacity, sizeof *index->slots);
    slot_t *const slots = index->slots;
    const uint64_t place = chains->placed ? (link->start >> chains->shift << 12) + link->lane : 0;
    const map_t sized = {.capacity = index->capacity};
    size_t at = map_home(&sized, link->label, (place << 24) + stretch);
    while (slots[at].link &&
           (slots[at].stretch != stretch || !can_be_summed(chains, &chains->links.items[slots[at].link - 1], link)))
        at = (at + 1) & (index->capacity - 1);
    slots[at].stretch = stretch;
    return &slots[at].link;
}

static void compact_once(chains_t *chains, const chain_list_t *live)
{
    size_t used;
    uint8_t *const uses = count_uses(chains, live, &used);
    sums_index_t index = {.capacity = 16};
    while (index.capacity < 2 * used)
        index.capacity *= 2;
    VECTOR_PUSH(&index.stretches, (stretch_t){0});
    uint32_t *const stretch_of = xcalloc(chains->links.count + 1, sizeof *stretch_of);
    uint32_t kept = 0;

    for (size_t id = 1; id <= chains->links.count; id++) {
        if (!uses[id])
            continue;
        link_t link = chains->links.items[id - 1];
        link.label = resolved(chains, link.label);
        uint32_t stretch = stretch_of[link.parent];
        if (uses[link.parent] == 2) {
            const uint32_t before = index.stretches.items[stretch].last;
            stretch = (uint32_t)index.stretches.count;
            VECTOR_PUSH(&index.stretches, (stretch_t){.last = before});
        }
        stretch_of[id] = stretch;
        uint32_t *const sum = find_sum(chains, &index, stretch, &link);
        if (*sum) {
            add_to(&chains->links.items[*sum - 1], &link);
        } else {
            link.parent = index.stretches.items[stretch].last;
            chains->links.items[kept++] = link;
            *sum = index.stretches.items[stretch].last = kept;
        }
    }
    for (size_t i = 0; i < live->count; i++) {
        link_t *const last = &live->items[i]->last;
        last->label = resolved(chains, last->label);
        last->parent = index.stretches.items[stretch_of[last->parent]].last;
    }
    chains->links.count = kept;
    chains->spare_tickets.count = 0;
    for (size_t ticket = chains->tickets.count; ticket-- > 0;)
        if (!(chains->tickets.items[ticket] & LABEL_PENDING))
            VECTOR_PUSH(&chains->spare_tickets, (uint32_t)ticket);
    free(uses);
    free(index.slots);
    free(stretch_of);
    VECTOR_FREE(&index.stretches);
}

static bool is_too_fine(const chains_t *chains, size_t chain_count, uint64_t elapsed)
{
    const uint64_t buckets = elapsed >> chains->shift;
    const size_t most = (buckets / 4 >= USEFUL_BUCKETS ? PLACED_LINKS : MOST_PLACED_LINKS) + chain_count;
    return chains->placed && !chains->is_exact && buckets > 1 && chains->links.count > most;
}

void chains_compact(chains_t *chains, const chain_list_t *live, uint64_t elapsed)
{
    compact_once(chains, live);
    while (is_too_fine(chains, live->count, elapsed)) {
        chains->shift += chains->shift < 62 ? 2 : 1;
        compact_once(chains, live);
    }
    chains->compact_at = 2 * chains->links.count + 2 * live->count + LEAST_BATCH;
}

void chain_visit(const chains_t *chains, const chain_t *chain, link_visitor_t *visit, void *context)
{
    for (link_t link = chain->last;; link = chains->links.items[link.parent - 1]) {
        link.label = resolved(chains, link.label);
        if (link.label & LABEL_PENDING)
            link.label = 0;
        visit(context, &link);
        if (!link.parent)
            return;
    }
}
