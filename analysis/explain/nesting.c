#include "analysis/explain/nesting.h"

#define MOST_ENTRIES (UINT64_C(1) << 20)

enum { DEEPEST = 8 };

typedef struct {
    uint64_t began, last_within;
} open_t;

static open_t *state_of(nesting_t *nesting, const span_t *span)
{
    nesting->open.value_size = sizeof(open_t);
    open_t *const open = map_get(&nesting->open, (uintptr_t)span, 0);
    if (open->began != span->began)
        *open = (open_t){span->began, 0};
    return open;
}

static uint64_t append(nesting_t *nesting, const span_t *around, nested_t entry)
{
    const size_t place = nesting->count++ % MOST_ENTRIES;
    if (around) {
        open_t *const open = state_of(nesting, around);
        entry.previous = open->last_within;
        open->last_within = nesting->count;
    }
    *VECTOR_AT(&nesting->entries, place) = entry;
    return nesting->count;
}

uint64_t nesting_take_span(nesting_t *nesting, const span_t *span)
{
    open_t *const open = state_of(nesting, span);
    const uint64_t last_within = open->last_within;
    open->last_within = 0;
    return append(nesting, span->parent,
                  (nested_t){0, last_within, span->began, span->end, span->name, span->site, PART_SPAN});
}

void nesting_take_mark(nesting_t *nesting, const span_t *span, const event_t *event)
{
    if (event->type == TT_STALL)
        append(nesting, span,
               (nested_t){.start = max_u64(span->began, elapsed(event->arg, event->ts)),
                          .end = event->ts,
                          .kind = PART_STALL});
    else
        append(nesting, span, (nested_t){0, 0, event->ts, event->ts, event->name, event->site, PART_MARK});
}

static const nested_t *entry_numbered(const nesting_t *nesting, uint64_t number)
{
    return number && nesting->count - number < MOST_ENTRIES ? &nesting->entries.items[(number - 1) % MOST_ENTRIES]
                                                            : NULL;
}

typedef struct {
    const nesting_t *nesting;
    span_parts_t *parts;
    uint64_t origin;
} listing_t;

static bool list_within(const listing_t *listing, const nested_t *span, uint32_t parent, uint32_t depth)
{
    bool is_whole = true;
    uint64_t number = span->last_within, next_start = span->end;
    for (const nested_t *entry; (entry = entry_numbered(listing->nesting, number)); number = entry->previous) {
        const uint32_t added =
            span_parts_add(listing->parts, (part_key_t){parent, entry->kind, entry->site, 0, entry->name},
                           elapsed(entry->start, entry->end));
        span_part_t *const part = &listing->parts->all.items[added - 1];
        if (entry->kind == PART_MARK && elapsed(entry->end, next_start) >= part->quiet_ns) {
            part->quiet_ns = elapsed(entry->end, next_start);
            part->at_ns = elapsed(listing->origin, entry->start);
        }
        next_start = entry->start;
        if (depth < DEEPEST)
            is_whole &= list_within(listing, entry, added, depth + 1);
    }
    return is_whole && !number;
}

bool nesting_list(const nesting_t *nesting, uint64_t span, span_parts_t *parts)
{
    const nested_t *const entry = entry_numbered(nesting, span);
    return entry && list_within(&(listing_t){nesting, parts, entry->start}, entry, 0, 1);
}

void nesting_free(nesting_t *nesting)
{
    VECTOR_FREE(&nesting->entries);
    map_free(&nesting->open);
}
