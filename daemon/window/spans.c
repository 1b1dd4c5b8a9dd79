#include "daemon/window/spans.h"

#define MOST_DEPTH 1024 /* past this, the older half are taken never to end */
#define MOST_BYTES (UINT64_C(128) << 20)
#define LEAST_SWEEP 1024
#define OWNER_BYTES (sizeof(span_stack_t) + 4 * sizeof(map_entry_t))

void spans_init(spans_t *spans, quota_t *quota)
{
    *spans = (spans_t){.quota = quota, .owners = MAP_OF(span_stack_t), .sweep_at = LEAST_SWEEP};
}

static void charge(spans_t *spans)
{
    const uint64_t bytes = spans->room * sizeof(open_span_t) + spans->owners.count * OWNER_BYTES;
    quota_charge_fixed(spans->quota, (int64_t)(bytes - spans->charged));
    spans->charged = bytes;
}

void spans_forget(spans_t *spans)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&spans->owners, entry));)
        VECTOR_FREE((span_stack_t *)entry->value);
    map_free(&spans->owners);
    spans->room = 0;
    charge(spans);
}

open_span_t *spans_push(spans_t *spans, const event_t *begin)
{
    const uint64_t tid = begin->vp ? 0 : begin->tid;
    span_stack_t *stack = map_find(&spans->owners, begin->vp, tid);
    stack = stack ? stack : map_get(&spans->owners, begin->vp, tid);
    if (stack->count == MOST_DEPTH) {
        spans->has_forgotten = true;
        stack->count /= 2;
        memcpy(stack->items, stack->items + stack->count, stack->count * sizeof *stack->items);
    } else if (stack->count == stack->capacity) {
        spans->room -= stack->capacity;
        VECTOR_RESERVE(stack, stack->count + 1);
        spans->room += stack->capacity;
    }
    return &stack->items[stack->count++];
}

static inline const open_span_t *pop_from(span_stack_t *stack, tt_name_t name)
{
    for (size_t at = stack ? stack->count : 0; at--;) {
        if (stack->items[at].begin.name != name)
            continue;
        if (at != --stack->count) {
            const open_span_t found = stack->items[at];
            memmove(stack->items + at, stack->items + at + 1, (stack->count - at) * sizeof found);
            stack->items[stack->count] = found;
        }
        return &stack->items[stack->count];
    }
    return NULL;
}

const open_span_t *spans_pop(spans_t *spans, const event_t *end)
{
    const tt_name_t name = end->name ? (tt_name_t)end->name->key : 0;
    const open_span_t *const span = end->vp ? pop_from(map_find(&spans->owners, end->vp, 0), name) : NULL;
    return span ? span : pop_from(map_find(&spans->owners, 0, end->tid), name);
}

static void remove_owner(spans_t *spans, uint64_t vp, uint64_t tid)
{
    span_stack_t *const stack = map_find(&spans->owners, vp, tid);
    if (!stack)
        return;
    spans->room -= stack->capacity;
    VECTOR_FREE(stack);
    map_remove(&spans->owners, vp, tid);
}

void spans_abandon(spans_t *spans, uint64_t vp)
{
    remove_owner(spans, vp, 0);
}

/* Nothing tells us that a thread has ended. */
static void sweep(spans_t *spans)
{
    VECTOR(map_entry_t) idle = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&spans->owners, entry));)
        if (!((const span_stack_t *)entry->value)->count)
            VECTOR_PUSH(&idle, *entry);
    for (size_t i = 0; i < idle.count; i++)
        remove_owner(spans, idle.items[i].a, idle.items[i].b);
    VECTOR_FREE(&idle);
    spans->sweep_at = LEAST_SWEEP + 2 * spans->owners.count;
}

void spans_settle(spans_t *spans)
{
    if (spans->owners.count >= spans->sweep_at)
        sweep(spans);
    const uint64_t before = spans->charged;
    charge(spans);
    if (spans->charged > before && (spans->charged > MOST_BYTES || !quota_has_fixed_room(spans->quota))) {
        spans->has_forgotten = true;
        spans_forget(spans);
    }
}
