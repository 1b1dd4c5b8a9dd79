#include "daemon/window/state.h"

#define MOST_SLOTS (UINT32_C(1) << 19)
#define SLOT_BYTES (sizeof(kept_t) + 4 * sizeof(map_entry_t))

/* The recorder numbers its frames in order, and refers to none that is this far back. */
#define FRAME_SLOTS (UINT64_C(1) << 18)

typedef enum {
    SLOT_NONE,
    SLOT_VP,
    SLOT_GAUGE,
    SLOT_LOOP,
    SLOT_NAME,
    SLOT_EXEC,
    SLOT_FRAME,
    SLOT_LOSS,
    /* From here on, a loss may have hidden the event that ended it. */
    SLOT_UNIT,
    SLOT_WAIT,
    SLOT_LOCK,
    SLOT_IDLE,
    SLOT_CPU,
    SLOT_KINDS
} slot_t;

typedef enum { BY_NOTHING, BY_VP, BY_TID, BY_NAME, BY_FRAME, BY_HOLD } keying_t;

typedef struct {
    keying_t key;
    slot_t fills;
    slot_t empties[WINDOW_MOST_CARRIED - 1];
} rule_t;

static const rule_t rules[TT_TYPE_LIMIT] = {
    [TT_VP_CREATE] = {BY_VP, .fills = SLOT_VP},
    [TT_VP_EXIT] = {BY_VP, .empties = {SLOT_VP, SLOT_UNIT, SLOT_WAIT}},
    [TT_WORK_START] = {BY_VP, SLOT_UNIT, {SLOT_WAIT}},
    [TT_WORK_END] = {BY_VP, .fills = SLOT_UNIT},
    [TT_BLOCK] = {BY_VP, .fills = SLOT_WAIT},
    [TT_UNBLOCK] = {BY_VP, .fills = SLOT_WAIT},
    [TT_LOCK_ACQUIRE] = {BY_HOLD, .fills = SLOT_LOCK},
    [TT_LOCK_RELEASE] = {BY_HOLD, .empties = {SLOT_LOCK}},
    [TT_VALUE] = {BY_NAME, .fills = SLOT_GAUGE},
    [TT_TIMESTAMP_START] = {BY_TID, .fills = SLOT_LOOP},
    [TT_TIMESTAMP_END] = {BY_TID, .empties = {SLOT_LOOP, SLOT_IDLE}},
    [TT_IDLE_START] = {BY_TID, .fills = SLOT_IDLE},
    [TT_IDLE_END] = {BY_TID, .empties = {SLOT_IDLE}},
    [TT_THREAD_NAME] = {BY_TID, .fills = SLOT_NAME},
    [TT_EXEC] = {BY_TID, .fills = SLOT_EXEC},
    [TT_SWITCH_IN] = {BY_TID, .fills = SLOT_CPU},
    [TT_SWITCH_OUT] = {BY_TID, .fills = SLOT_CPU},
    [TT_EXIT] = {BY_TID, .empties = {SLOT_NAME, SLOT_EXEC, SLOT_CPU}},
    [TT_FRAME] = {BY_FRAME, .fills = SLOT_FRAME},
    [TT_LOST] = {BY_NOTHING, .fills = SLOT_LOSS},
};

void state_init(state_t *state, window_t *window)
{
    *state = (state_t){.window = window, .slots = MAP_OF(kept_t)};
}

void state_free(state_t *state)
{
    map_free(&state->slots);
    state_settle(state);
}

static void fill(state_t *state, uint64_t key, uint64_t slot, const kept_t *kept)
{
    kept_t *const held = map_get(&state->slots, key, slot);
    if (held->type)
        window_carry(state->window, held);
    kept_copy(held, kept, state->window->stride);
}

/* A thread has its name and its process from its parent or its program, and neither may be in a snapshot. So it gets
 * the `thread_name` line that it would have if the recording had begun later. */
static void name_thread(state_t *state, const event_t *event, const kept_t *kept)
{
    kept_t line = {0};
    kept_copy(&line, kept, state->window->stride);
    line.type = TT_THREAD_NAME;
    if (kept->type == TT_FORK) {
        const kept_t *const parent = map_find(&state->slots, kept->tid, SLOT_NAME);
        if (!parent)
            return;
        line.tid = (uint32_t)kept->arg;
        line.name = parent->name;
        line.arg = event->name && !strcmp(event->name->plain, "process") ? kept->arg : parent->arg;
    }
    fill(state, line.tid, SLOT_NAME, &line);
}

void state_follow(state_t *state, const event_t *event, const kept_t *kept)
{
    const rule_t *const rule = &rules[kept->type];
    if (__builtin_expect(kept->type == TT_FORK || kept->type == TT_EXEC, 0))
        name_thread(state, event, kept);
    if (!rule->fills && !rule->empties[0])
        return;
    const uint64_t keys[] = {[BY_VP] = kept->vp,
                             [BY_TID] = kept->tid,
                             [BY_NAME] = kept->name,
                             [BY_FRAME] = kept->unit % FRAME_SLOTS,
                             [BY_HOLD] = kept->arg};
    const uint64_t key = keys[rule->key], base = rule->key == BY_HOLD ? kept->vp * SLOT_KINDS : 0;
    if (rule->fills)
        fill(state, key, base + rule->fills, kept);
    for (size_t i = 0; i < WINDOW_MOST_CARRIED - 1 && rule->empties[i]; i++) {
        const kept_t *const held = map_find(&state->slots, key, base + rule->empties[i]);
        if (held) {
            window_carry(state->window, held);
            map_remove(&state->slots, key, base + rule->empties[i]);
        }
    }
}

const kept_t *state_gauge(const state_t *state, tt_name_t name)
{
    return map_find(&state->slots, name, SLOT_GAUGE);
}

void state_settle(state_t *state)
{
    const uint64_t bytes = state->slots.count * SLOT_BYTES;
    if (bytes == state->charged)
        return;
    const bool has_grown = bytes > state->charged;
    quota_charge_fixed(state->window->quota, (int64_t)(bytes - state->charged));
    state->charged = bytes;
    if (has_grown && (state->slots.count > MOST_SLOTS || !quota_has_fixed_room(state->window->quota))) {
        state->has_forgotten = true;
        state_free(state);
    }
}

static int by_serial(const void *left, const void *right)
{
    const kept_t *const a = left, *const b = right;
    return a->serial != b->serial ? COMPARE(a->serial, b->serial) : COMPARE(a->type, b->type);
}

void state_complete(const state_t *state, excerpt_t *excerpt)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&state->slots, entry));)
        excerpt_offer(excerpt, entry->value);
    kept_list_t *const carried = &excerpt->carried;
    VECTOR_SORT(carried, by_serial);
    size_t sure_from = carried->count, count = 0;
    while (sure_from && carried->items[sure_from - 1].type != TT_LOST)
        sure_from--;
    for (size_t i = 0; i < carried->count; i++) {
        const uint8_t type = carried->items[i].type;
        if (i >= sure_from || (type != TT_BEGIN && rules[type].fills < SLOT_LOSS))
            carried->items[count++] = carried->items[i];
    }
    carried->count = count;
}
