#include "cli/output/html/items.h"

#include "base/minmax.h"

enum {
    MOST_EXACT = 450000, /* a run with more items is thinned, */
    MOST_KEPT = 600000,  /* and again whenever it has this many */
    RING = 48000,
    CLOSE_UP_ITEMS = 54000, /* past this a close-up ends; */
    LATE_ITEMS = 6000,      /* so many that began within it may still come */
    GRADES = 256,
};

static const size_t most_weighty[ITEM_KINDS] = {[ITEM_UNIT] = 40000, [ITEM_SPAN] = 40000,    [ITEM_WAIT] = 40000,
                                                [ITEM_HOLD] = 10000, [ITEM_MESSAGE] = 10000, [ITEM_MARK] = 10000};

/* A mark counts for more while its name is rare. */
static uint64_t weight_of(const item_t *item)
{
    return item->kind == ITEM_MARK ? UINT32_MAX / item->mark.ordinal : item->end - item->start;
}

/* Four grades to an octave. */
static uint32_t grade_of(uint64_t weight)
{
    const uint32_t octave = 63 - (uint32_t)__builtin_clzll(weight | 4);
    return weight < 4 ? (uint32_t)weight : 4 * (octave - 1) + (uint32_t)(weight >> (octave - 2) & 3);
}

static uint64_t least_of_grade(uint32_t grade)
{
    return grade < 4 ? grade : (uint64_t)(4 + grade % 4) << (grade / 4 - 1);
}

static bool touches(const close_up_t *close_up, const item_t *item)
{
    return item->end >= close_up->from && item->start < close_up->to;
}

static bool is_wanted(const items_t *items, const item_t *item)
{
    for (size_t i = 0; i < items->close_up_count; i++)
        if (touches(&items->close_ups[i], item))
            return true;
    return weight_of(item) >= items->least_weight[item->kind];
}

static void thin(items_t *items)
{
    size_t counts[ITEM_KINDS][GRADES] = {0};
    for (size_t i = 0; i < items->kept.count; i++)
        counts[items->kept.items[i].kind][grade_of(weight_of(&items->kept.items[i]))]++;
    for (size_t kind = 0; kind < ITEM_KINDS; kind++) {
        uint32_t grade = GRADES;
        for (size_t count = 0; grade && (count += counts[kind][grade - 1]) <= most_weighty[kind];)
            grade--;
        items->least_weight[kind] = max_u64(items->least_weight[kind], least_of_grade(grade));
    }
    items->least_weight[ITEM_PHASE] = UINT64_MAX;
    items->is_thinned = true;
    size_t count = 0;
    for (size_t i = 0; i < items->kept.count; i++)
        if (is_wanted(items, &items->kept.items[i]))
            items->kept.items[count++] = items->kept.items[i];
    items->kept.count = count;
}

static void sift(items_t *items, const item_t *item)
{
    items->horizon = max_u64(items->horizon, item->end);
    for (close_up_t *close_up = items->close_ups; close_up < items->close_ups + items->close_up_count; close_up++)
        if (touches(close_up, item) && ++close_up->count > CLOSE_UP_ITEMS)
            close_up->to =
                min_u64(close_up->to, close_up->count > CLOSE_UP_ITEMS + LATE_ITEMS ? item->start : item->end);
    if (!is_wanted(items, item))
        return;
    VECTOR_PUSH(&items->kept, *item);
    if (items->kept.count > (items->is_thinned ? MOST_KEPT : MOST_EXACT))
        thin(items);
}

/* The spans that the user has named come first, then the others, and then units. */
static int rank_of(const item_t *item)
{
    return (item->kind == ITEM_SPAN) + !!(item->detail & IS_NAMED);
}

static bool is_slower(const item_t *a, const item_t *b)
{
    return rank_of(a) != rank_of(b) ? rank_of(a) > rank_of(b) : weight_of(a) > weight_of(b);
}

static void offer_close_up(items_t *items, const item_t *item)
{
    close_up_t *slot = items->close_up_count < CLOSE_UPS ? NULL : items->close_ups;
    for (size_t i = 1; slot && i < CLOSE_UPS; i++)
        slot = is_slower(&slot->subject, &items->close_ups[i].subject) ? &items->close_ups[i] : slot;
    const uint64_t ns = item->end - item->start;
    const bool fits = !items->horizon || item->start > items->horizon;
    /* One that has lasted for much of the run is only its frame. */
    if ((slot && !is_slower(item, &slot->subject)) || (!fits && ns > elapsed(items->origin, item->end) / 2))
        return;
    for (size_t i = 0; i < items->close_up_count; i++) {
        /* Those that mostly overlap, on any lanes, are one incident. */
        close_up_t *const other = &items->close_ups[i];
        const uint64_t other_ns = weight_of(&other->subject);
        const uint64_t shared_ns =
            elapsed(max_u64(item->start, other->subject.start), min_u64(item->end, other->subject.end));
        if (shared_ns <= min_u64(ns, other_ns) / 2)
            continue;
        const bool is_covered = other->from <= max_u64(item->start, items->horizon + 1) && item->end <= other->to;
        const bool takes_over = fits && is_slower(item, &other->subject);
        if (is_covered && !takes_over)
            return;
        slot = takes_over ? other : slot;
    }
    slot = slot ? slot : &items->close_ups[items->close_up_count++];
    *slot = (close_up_t){max_u64(elapsed(ns / 2, item->start), items->horizon + (items->horizon != 0)),
                         item->end + ns / 2 + 1, *item, 0};
}

void items_add(items_t *items, const item_t *item)
{
    items->origin = items->ring.count ? items->origin : item->start;
    items->seen[item->kind]++;
    if (items->ring.count < RING) {
        VECTOR_PUSH(&items->ring, *item);
    } else {
        sift(items, &items->ring.items[items->oldest]);
        items->ring.items[items->oldest] = *item;
        items->oldest = items->oldest + 1 < RING ? items->oldest + 1 : 0;
    }
    if ((item->kind == ITEM_SPAN || item->kind == ITEM_UNIT) && !(item->detail & IS_SET_UP))
        offer_close_up(items, item);
}

static int by_place(const void *left, const void *right)
{
    const item_t *const a = left, *const b = right;
    if (a->kind != b->kind || a->lane != b->lane)
        return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->lane, b->lane);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

void items_finish(items_t *items)
{
    for (size_t i = 0; i < items->ring.count; i++)
        sift(items, &items->ring.items[(items->oldest + i) % items->ring.count]);
    VECTOR_FREE(&items->ring);
    if (items->is_thinned)
        thin(items);
    VECTOR_SORT(&items->kept, by_place);
}

void items_free(items_t *items)
{
    VECTOR_FREE(&items->ring);
    VECTOR_FREE(&items->kept);
}
