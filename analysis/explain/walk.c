/* A span's own critical path. It leads back from the span's end along its task. A wait is handed on to whoever ended
 * it, or held the lock, for just the time of that wait, and so on down:
 *
 *   span     |--work--|........ lock ........|--work--|
 *   holder          --|--work--|.. wait ..|--|
 *   its waker                --|---work---|
 */
#include "analysis/explain/history.h"

enum {
    DEEPEST = 4,        /* hand-overs that get parts of their own */
    TELLING_SHARE = 50, /* a wait for a core gets its rivals if it is 1/50 of the span */
    MOST_LATER_HOLDS = 256,
    JUST_BEFORE_NS = 100000,
};

/* A stretch of one task's past that is yet to be walked. */
typedef struct {
    uint64_t record, from, to;
    uint32_t parent, depth;
    actor_t chain[DEEPEST + 1]; /* who waits for it, and then itself */
} leg_t;

typedef struct {
    const history_t *history;
    const labels_t *labels;
    const span_t *span;
    span_parts_t *parts;
    VECTOR(leg_t) legs;
} walk_t;

static actor_t actor_of(const record_t *record)
{
    return (actor_t){record->vp, record->lane};
}

static bool is_flat(const leg_t *leg)
{
    return leg->depth > DEEPEST;
}

static uint32_t add(const walk_t *walk, const leg_t *leg, part_key_t key, uint64_t ns)
{
    key.parent = leg->parent;
    return ns ? span_parts_add(walk->parts, key, ns) : 0;
}

/* Adds a wait, and returns the leg from which its parts hang. */
static leg_t add_wait(const walk_t *walk, const leg_t *leg, part_key_t key, window_t wait)
{
    leg_t inner = *leg;
    inner.from = wait.from;
    inner.to = wait.to;
    inner.parent = is_flat(leg) ? leg->parent : add(walk, leg, key, wait.to - wait.from);
    return inner;
}

static void hand_on(walk_t *walk, leg_t leg, part_key_t key, actor_t actor, uint64_t record)
{
    const uint64_t ns = leg.to - leg.from;
    key.parent = leg.parent;
    if (leg.depth < DEEPEST) {
        leg.parent = span_parts_add_turn(walk->parts, key, ns, actor);
        leg.chain[leg.depth + 1] = actor;
    } else if (leg.depth == DEEPEST) {
        leg.parent = add(walk, &leg, (part_key_t){.kind = PART_FURTHER}, ns);
    }
    leg.depth += !is_flat(&leg);
    leg.record = record;
    VECTOR_PUSH(&walk->legs, leg);
}

/* A barrier's round is a task of no thread, which stands for the last to arrive. */
static void hand_to_cause(walk_t *walk, const leg_t *wait, part_kind_t kind, uint64_t cause)
{
    const record_t *record = history_record(walk->history, cause);
    while (record && record->type == STEP_EDGE && !record->lane && record->cause)
        record = history_record(walk->history, cause = record->cause);
    hand_on(walk, *wait, (part_key_t){.kind = kind}, record ? actor_of(record) : (actor_t){0}, cause);
}

static bool is_waiting_for_us(const leg_t *leg, actor_t actor)
{
    for (size_t i = 0; i <= leg->depth && i <= DEEPEST; i++)
        if (actor.lane && actors_are_same(leg->chain[i], actor))
            return true;
    return false;
}

/* Takes the hold's share off the end of `rest`. Returns how much that was. */
static uint64_t hand_to_holder(walk_t *walk, leg_t *rest, const held_t *hold)
{
    leg_t turn = *rest;
    turn.from = max_u64(hold->start, rest->from);
    turn.to = min_u64(hold->end, rest->to);
    if (turn.from >= turn.to)
        return 0;
    rest->to = turn.from;
    const uint64_t ns = turn.to - turn.from;
    if (hold->end == UINT64_MAX && walk->span->unfinished && turn.to >= walk->span->end &&
        is_waiting_for_us(rest, hold->actor))
        span_parts_add_turn(walk->parts, (part_key_t){rest->parent, PART_DEADLOCK, .label = hold->label}, ns,
                            hold->actor);
    else
        hand_on(walk, turn, (part_key_t){.kind = PART_HOLDER, .label = hold->label}, hold->actor, hold->record);
    return ns;
}

static size_t first_ending_after(const holds_t *holds, uint64_t ts)
{
    size_t low = 0, high = holds->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (holds->items[middle].end > ts)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Returns for how long a holder is known. The waker is only the last of them. */
static uint64_t hand_to_holders(walk_t *walk, const leg_t *wait, uint32_t number)
{
    const history_t *const history = walk->history;
    if (number >= history->locks.count || is_flat(wait))
        return 0;
    const lock_history_t *const lock = &history->locks.items[number];
    leg_t rest = *wait;
    uint64_t ns = 0;
    for (size_t i = 0; i < lock->open.count; i++) {
        held_t hold = lock->open.items[i];
        hold.end = UINT64_MAX;
        hold.record = history->tasks.items[hold.task].last;
        hold.actor = history->tasks.items[hold.task].actor;
        ns += hand_to_holder(walk, &rest, &hold);
    }
    size_t at = min_u64(lock->ended.count, first_ending_after(&lock->ended, wait->to) + MOST_LATER_HOLDS);
    while (at-- > 0 && lock->ended.items[at].end > rest.from && rest.from < rest.to)
        ns += hand_to_holder(walk, &rest, &lock->ended.items[at]);
    if (ns)
        add(walk, wait, (part_key_t){.kind = PART_UNHELD}, wait->to - wait->from - ns);
    return ns;
}

static void take_edge(walk_t *walk, const leg_t *leg, const record_t *edge, window_t time)
{
    const record_t *const cause = history_record(walk->history, edge->cause);
    if (edge->is_first && cause && !cause->vp &&
        actors_are_same(actor_of(cause), leg->chain[min_u64(leg->depth, DEEPEST)])) {
        leg_t earlier = *leg; /* the same thread, as another task */
        earlier.record = edge->cause;
        earlier.to = time.to;
        VECTOR_PUSH(&walk->legs, earlier);
    } else if (edge->is_first) {
        const leg_t wait = add_wait(walk, leg, (part_key_t){.kind = PART_UNBORN}, time);
        hand_to_cause(walk, &wait, PART_CREATOR, edge->cause);
    } else {
        const bool is_lock = edge->kind == EDGE_LOCK;
        const leg_t wait = add_wait(
            walk, leg,
            (part_key_t){0, is_lock ? PART_LOCK : PART_WAIT, edge->label & ~LABEL_PENDING, edge->lock, edge->span},
            time);
        if (!is_lock || !hand_to_holders(walk, &wait, edge->lock))
            hand_to_cause(walk, &wait, PART_WAKER, edge->cause);
    }
}

static uint32_t add_work(const walk_t *walk, uint32_t parent, const record_t *record, uint32_t unit, uint64_t ns)
{
    const uint32_t work = span_parts_add(walk->parts, (part_key_t){parent, PART_WORK, .span = record->span}, ns);
    const uint32_t label = record->label == LABEL_PENDING ? unit : record->label;
    if (record->type == STEP_SAMPLE)
        span_parts_add(walk->parts, (part_key_t){work, PART_FUNCTION, .label = label}, 0);
    else if (labels_get(walk->labels, label)->site)
        span_parts_add(walk->parts, (part_key_t){work, PART_SITE, .label = label}, ns);
    return work;
}

/* What a leg knows of the records after the one in hand. */
typedef struct {
    uint32_t unit;        /* the label of the unit, if it ended within the leg */
    const record_t *work; /* the next */
} ahead_t;

static uint32_t add_segment(const walk_t *walk, uint32_t parent, const record_t *record, uint32_t unit, uint64_t ns)
{
    static const part_kind_t kinds[SEGMENT_KIND_COUNT] = {
        [SEGMENT_OFF_CPU] = PART_OFF_CPU, [SEGMENT_SCHEDULER] = PART_SCHEDULER, [SEGMENT_READY] = PART_NO_CORE,
        [SEGMENT_BLOCKED] = PART_BLOCKED, [SEGMENT_SPINNING] = PART_SPINNING,   [SEGMENT_UNKNOWN] = PART_UNKNOWN};
    if (record->type == STEP_SAMPLE || record->kind == SEGMENT_WORK)
        return add_work(walk, parent, record, unit, ns);
    part_key_t key = {parent, kinds[record->kind], .span = record->kind == SEGMENT_UNKNOWN ? 0 : record->span};
    if (record->kind == SEGMENT_SPINNING || record->kind == SEGMENT_BLOCKED)
        key.label = record->label & ~LABEL_PENDING;
    if (record->kind == SEGMENT_BLOCKED && walk->span->unfinished && record->end >= walk->span->end)
        key.kind = PART_STILL_BLOCKED;
    return span_parts_add(walk->parts, key, ns);
}

/* Whether a VP had given up its worker for this wait. */
static bool is_suspended(const walk_t *walk, const record_t *record)
{
    return record->vp && record->type == STEP_SEGMENT && record->kind != SEGMENT_WORK &&
           record->kind != SEGMENT_OFF_CPU &&
           labels_get(walk->labels, record->label & ~LABEL_PENDING)->kind == LABEL_UNIT;
}

/* Whether it had the worker, or else the core, on which `next` ran. */
static bool is_in_the_way(const walk_t *walk, const record_t *record, const record_t *next, bool of_worker)
{
    if (record->type != STEP_SAMPLE && record->type != STEP_SEGMENT)
        return false;
    if (of_worker)
        return record->lane == next->lane && record->vp && !is_suspended(walk, record);
    return record->core == next->core &&
           (record->type == STEP_SAMPLE || record->kind == SEGMENT_WORK || record->kind == SEGMENT_SPINNING);
}

/* What ran during a wait where the task then did. A worker sees timers only between units, so of a sleep, only the
 * unit counts that ended just before it did. */
static void add_rivals(const walk_t *walk, uint32_t parent, uint64_t number, window_t time, const record_t *next)
{
    const history_t *const history = walk->history;
    const record_t *const wait = history_record(history, number), *later = wait;
    const bool of_worker = is_suspended(walk, wait), is_sleep = wait->kind == SEGMENT_BLOCKED;
    if (!of_worker && (is_sleep || next->lane > history->lanes.count || !history->lanes.items[next->lane - 1].pid))
        return;
    uint64_t rest_ns = time.to - time.from;
    for (const record_t *record; (record = history_record(history, --number));) {
        if (!is_in_the_way(walk, record, next, of_worker) || actors_are_same(actor_of(record), actor_of(wait)))
            continue;
        const bool follows_on = later == wait ? record->end + JUST_BEFORE_NS >= wait->end
                                              : record->vp == later->vp && record->end >= later->start;
        if (record->end <= time.from || (is_sleep && !follows_on))
            break;
        later = record;
        const uint64_t ns = window_overlap(time, record->start, record->end);
        const part_key_t key = {parent, .kind = is_sleep ? PART_HOG : PART_RIVAL};
        if (ns || (record->type == STEP_SAMPLE && record->end <= time.to))
            add_segment(walk, span_parts_add_turn(walk->parts, key, ns, actor_of(record)), record, 0, ns);
        rest_ns = elapsed(ns, rest_ns);
    }
    if (!of_worker && rest_ns && (!number || history_record(history, number)))
        span_parts_add(walk->parts, (part_key_t){parent, .kind = PART_NO_RIVAL}, rest_ns);
}

static void take_segment(walk_t *walk, const leg_t *leg, uint64_t number, window_t time, const ahead_t *ahead)
{
    const record_t *const record = history_record(walk->history, number);
    const uint32_t label = record->label & ~LABEL_PENDING;
    const uint64_t ns = time.to - time.from;
    if (record->kind == SEGMENT_BLOCKED && record->lock && !is_flat(leg)) {
        const leg_t wait = add_wait(walk, leg, (part_key_t){0, PART_LOCK, label, record->lock, record->span}, time);
        hand_to_holders(walk, &wait, record->lock);
        return;
    }
    const uint32_t part = add_segment(walk, leg->parent, record, ahead->unit, ns);
    if ((record->kind == SEGMENT_READY || record->kind == SEGMENT_BLOCKED) && ahead->work &&
        ns >= (walk->span->end - walk->span->start) / TELLING_SHARE)
        add_rivals(walk, part, number, time, ahead->work);
}

static void walk_leg(walk_t *walk, const leg_t *leg)
{
    uint64_t reached = leg->to, number = leg->record;
    ahead_t ahead = {0};
    for (const record_t *record; reached > leg->from && (record = history_record(walk->history, number));
         number = record->previous) {
        if (record->type == STEP_LABEL)
            ahead.unit = record->end <= leg->to ? record->label : 0;
        else if (record->type == STEP_SAMPLE && record->end > leg->from && record->end <= leg->to)
            add_work(walk, leg->parent, record, 0, 0);
        const window_t time = {max_u64(record->start, leg->from), min_u64(record->end, reached)};
        if (record->end <= leg->from) {
            number = 0;
            break;
        }
        if (time.from < time.to) {
            add(walk, leg, (part_key_t){.kind = PART_UNKNOWN}, reached - time.to);
            reached = time.from;
            if (record->type == STEP_EDGE)
                take_edge(walk, leg, record, time);
            else
                take_segment(walk, leg, number, time, &ahead);
        }
        if (record->type == STEP_SEGMENT && record->kind == SEGMENT_WORK && record->lane)
            ahead.work = record;
    }
    add(walk, leg, (part_key_t){.kind = number ? PART_FORGOTTEN : PART_UNKNOWN}, reached - leg->from);
}

void history_walk(const history_t *history, const labels_t *labels, const span_t *span, span_parts_t *parts)
{
    walk_t walk = {history, labels, span, .parts = parts};
    leg_t own = {history_last(history, span->task), .from = span->start, .to = span->end};
    if (own.record)
        own.chain[0] = history->tasks.items[span->task].actor;
    add(&walk, &own, (part_key_t){.kind = PART_EARLIER}, elapsed(span->began, span->start));
    VECTOR_PUSH(&walk.legs, own);
    while (walk.legs.count) {
        const leg_t leg = walk.legs.items[--walk.legs.count];
        walk_leg(&walk, &leg);
    }
    VECTOR_FREE(&walk.legs);
}
