#include "daemon/window/watch.h"

#include "base/alloc.h"
#include "base/minmax.h"

#define MOST_NAMES 65536
#define QUANTA_IN_WINDOW 32
#define REST_NS_PER_SPAN 2000 /* between two searches of the open spans, which keeps them to a few percent */
#define RULED_KINDS (TT_TRIGGER_GAUGE + 1)
#define BIT(type) (UINT64_C(1) << (type))
#define SPAN_TYPES (BIT(TT_BEGIN) | BIT(TT_END) | BIT(TT_VP_EXIT) | BIT(TT_LOST))

/* What a name means for one kind of event. */
typedef struct {
    const tt_trigger_t *trigger; /* the one with the lowest limit, or NULL */
    latency_t *latency;
} meaning_t;

rules_t *rules_new(const tt_triggers_t *triggers)
{
    rules_t *const rules = xcalloc(1, sizeof *rules);
    rules->triggers = *triggers;
    return rules_share(rules);
}

rules_t *rules_share(rules_t *rules)
{
    rules->holders++;
    return rules;
}

void rules_release(rules_t *rules)
{
    if (!--rules->holders)
        free(rules);
}

void watches_init(watches_t *watches, const options_t *options)
{
    *watches = (watches_t){.keep = options->keep,
                           .quotas = {.limit = options->kept_bytes, .users = MAP_OF(quota_t)},
                           .latencies.most_names = options->span_names,
                           .rules = rules_new(&options->triggers)};
}

void watch_init(watch_t *watch, watches_t *watches)
{
    *watch = (watch_t){.all = watches, .rules = rules_share(watches->rules), .names = MAP_OF(meaning_t)};
}

void watch_start(watch_t *watch, drain_t *drain, uid_t uid, uint32_t counters)
{
    const tt_keep_t keep = watch->all->keep;
    const source_t *const source = drain->source;
    quota_t *const quota = quota_of(&watch->all->quotas, uid);
    watch->drain = drain;
    watch->generation = tt_gate_generation(atomic_load(&source->header->gate));
    watch->horizon_ts = drain->at->last_ts;
    watch->overdue_ts = UINT64_MAX;
    spans_init(&watch->spans, quota);
    window_init(&watch->window, quota, counters, source->identity.start.ns,
                keep.ns ? keep.ns / QUANTA_IN_WINDOW + 1 : TT_NS_PER_S, drain->at->last_ts);
    state_init(&watch->state, &watch->window);
    watch->state.has_forgotten = drain->at->last_ts > 0; /* a predecessor took the first events */
}

void watch_free(watch_t *watch)
{
    if (watch->drain) {
        spans_forget(&watch->spans);
        state_free(&watch->state);
        window_free(&watch->window);
    }
    map_free(&watch->names);
    rules_release(watch->rules);
}

void watch_set_rules(watch_t *watch, rules_t *rules)
{
    rules_share(rules);
    rules_release(watch->rules);
    watch->rules = rules;
    watch->overdue_ts = 0;
    map_free(&watch->names);
}

static const meaning_t *learn(watch_t *watch, const label_t *name, tt_trigger_kind_t kind)
{
    if (watch->names.count >= MOST_NAMES)
        map_free(&watch->names);
    meaning_t *const meaning = map_get(&watch->names, name->key, kind);
    for (uint32_t i = 0; i < watch->rules->triggers.count; i++) {
        const tt_trigger_t *const trigger = &watch->rules->triggers.items[i];
        if (trigger->kind != kind || !tt_trigger_matches(trigger, name->plain))
            continue;
        watch->rules->is_seen[i] = true;
        if (!meaning->trigger || trigger->limit < meaning->trigger->limit)
            meaning->trigger = trigger;
    }
    if (kind == TT_TRIGGER_SPAN)
        meaning->latency = latency_of(&watch->all->latencies, watch->window.quota->uid, name->plain);
    return meaning;
}

static inline const meaning_t *meaning_of(watch_t *watch, const label_t *name, tt_trigger_kind_t kind)
{
    const meaning_t *const known = map_find(&watch->names, name->key, kind);
    return __builtin_expect(known != NULL, 1) ? known : learn(watch, name, kind);
}

static uint64_t fire(watch_t *watch, const tt_trigger_t *trigger, const label_t *name, firing_t firing)
{
    firing.kind = trigger->kind;
    firing.rule = trigger->rule;
    firing.name = name->plain;
    return watch->all->fire(watch->all->owner, watch, &firing);
}

static firing_t firing_of(const open_span_t *span, uint64_t ts, bool is_open)
{
    const kept_t *const begin = &span->begin;
    return (firing_t){.ts = ts,
                      .tid = begin->tid,
                      .vp = begin->vp,
                      .begin_ts = begin->ts,
                      .is_open = is_open,
                      .ticket = span->ticket};
}

/* `kept` is NULL without a window, here and below. */
static inline void begin_span(watch_t *watch, const event_t *event, const kept_t *kept)
{
    open_span_t *const span = spans_push(&watch->spans, event);
    span->ticket = 0;
    if (!kept) {
        span->begin.name = (tt_name_t)event->name->key;
        span->begin.ts = event->ts;
        return;
    }
    kept_copy(&span->begin, kept, watch->window.stride);
    const tt_trigger_t *const trigger = meaning_of(watch, event->name, TT_TRIGGER_SPAN)->trigger;
    if (trigger)
        watch->overdue_ts = min_u64(watch->overdue_ts, max_u64(event->ts + trigger->limit, watch->rested_ts));
}

static inline void end_span(watch_t *watch, const event_t *event, const kept_t *kept)
{
    const open_span_t *const span = spans_pop(&watch->spans, event);
    if (!span)
        return;
    if (kept)
        window_carry(&watch->window, &span->begin);
    const uint64_t ns = elapsed(span->begin.ts, event->ts);
    const meaning_t *const meaning = meaning_of(watch, event->name, TT_TRIGGER_SPAN);
    latency_add(meaning->latency, ns);
    if (meaning->trigger && ns > meaning->trigger->limit && span->ticket != TICKET_SKIPPED)
        fire(watch, meaning->trigger, event->name, firing_of(span, event->ts, false));
}

/* After a loss, an `end` could find the wrong `begin`, and a span could seem to stay open. */
static void doubt_spans(watch_t *watch)
{
    if (watch->spans.owners.count)
        spans_forget(&watch->spans);
}

static inline void follow_spans(watch_t *watch, const event_t *event, const kept_t *kept)
{
    if (event->type == TT_BEGIN && event->name)
        begin_span(watch, event, kept);
    else if (event->type == TT_END && event->name)
        end_span(watch, event, kept);
    else if (event->type == TT_VP_EXIT)
        spans_abandon(&watch->spans, event->vp);
    else if (event->type == TT_LOST)
        doubt_spans(watch);
}

static void check_instant(watch_t *watch, const event_t *event)
{
    const bool is_mark = event->type == TT_MARK;
    const tt_trigger_t *const trigger =
        meaning_of(watch, event->name, is_mark ? TT_TRIGGER_MARK : TT_TRIGGER_GAUGE)->trigger;
    if (!trigger || (!is_mark && event->arg <= trigger->limit))
        return;
    const kept_t *const before = is_mark ? NULL : state_gauge(&watch->state, (tt_name_t)event->name->key);
    if (!before || before->arg <= trigger->limit) /* a gauge fires as it crosses its limit */
        fire(watch, trigger, event->name,
             (firing_t){.ts = event->ts, .tid = event->tid, .vp = event->vp, .value = event->arg});
}

uint64_t watch_types(const watch_t *watch)
{
    return watch_keeps(watch) ? UINT64_MAX : watch->drain ? SPAN_TYPES : 0;
}

void watch_events(watch_t *watch, const event_t *events, size_t count)
{
    if (!watch_keeps(watch)) {
        for (const event_t *event = events; watch->drain && event < events + count; event++)
            if (SPAN_TYPES >> event->type & 1)
                follow_spans(watch, event, NULL);
        return;
    }
    for (const event_t *event = events; event < events + count; event++) {
        const kept_t *const kept = window_add(&watch->window, event);
        if (SPAN_TYPES >> event->type & 1)
            follow_spans(watch, event, kept);
        else if ((event->type == TT_MARK || event->type == TT_VALUE) && event->name)
            check_instant(watch, event);
        if (event->type != TT_BEGIN && event->type != TT_END)
            state_follow(&watch->state, event, kept);
    }
    if (count)
        watch->ends_in_loss = events[count - 1].type == TT_LOST;
}

static uint64_t gate_of(const watch_t *watch)
{
    return atomic_load_explicit(&watch->drain->source->header->gate, memory_order_relaxed);
}

bool watch_is_due(const watch_t *watch, uint64_t now_ns)
{
    if (watch->drain && tt_gate_generation(gate_of(watch)) != watch->generation)
        return true; /* or the spans of its next events would be doubted too */
    return watch_keeps(watch) &&
           (watch->horizon_ts < watch->wanted_ts || elapsed(watch->window.start_ns, now_ns) > watch->overdue_ts ||
            atomic_load_explicit(&watch->drain->source->header->snapshot_calls, memory_order_relaxed));
}

static void search_open_spans(watch_t *watch, uint64_t now)
{
    uint64_t next = UINT64_MAX;
    watch->rested_ts = now;
    for (const map_entry_t *entry = NULL; (entry = map_next(&watch->spans.owners, entry));) {
        const span_stack_t *const stack = entry->value;
        watch->rested_ts += (1 + stack->count) * REST_NS_PER_SPAN;
        for (size_t i = 0; i < stack->count; i++) {
            open_span_t *const span = &stack->items[i];
            const label_t *const name = span->ticket ? NULL : labels_name(&watch->drain->labels, span->begin.name);
            const tt_trigger_t *const trigger = name ? meaning_of(watch, name, TT_TRIGGER_SPAN)->trigger : NULL;
            if (trigger && now > span->begin.ts + trigger->limit)
                span->ticket = fire(watch, trigger, name, firing_of(span, now, true));
            else if (trigger)
                next = min_u64(next, span->begin.ts + trigger->limit);
        }
    }
    watch->overdue_ts = max_u64(next, watch->rested_ts);
}

/* Calls between two looks count, but only the last has its reason and its time. */
static void take_calls(watch_t *watch)
{
    tt_header_t *const header = watch->drain->source->header;
    const uint32_t calls = atomic_load(&header->snapshot_calls) ? atomic_exchange(&header->snapshot_calls, 0) : 0;
    if (!calls)
        return;
    const label_t *const reason = labels_name(&watch->drain->labels, atomic_load(&header->snapshot_reason));
    const uint64_t ticks = min_u64(atomic_load(&header->snapshot_ticks), watch->drain->now.ticks);
    watch->all->fire(watch->all->owner, watch,
                     &(firing_t){.kind = TT_TRIGGER_PROGRAM,
                                 .name = reason ? reason->plain : NULL,
                                 .ts = timeline_ts(&watch->drain->timeline, ticks),
                                 .repeats = calls - 1});
}

void watch_settle(watch_t *watch, bool is_complete, uint64_t alive_ts)
{
    if (!watch->drain)
        return;
    const uint64_t gate = gate_of(watch);
    if (tt_gate_detail(gate) == TT_DETAIL_OFF || tt_gate_generation(gate) != watch->generation)
        doubt_spans(watch);
    watch->generation = is_complete ? tt_gate_generation(gate) : watch->generation;
    spans_settle(&watch->spans);
    if (!watch_keeps(watch))
        return;
    state_settle(&watch->state);
    watch->horizon_ts = max_u64(watch->horizon_ts, watch->drain->at->anchor.ns);
    if (watch->ends_in_loss) {
        watch->outage.ts = watch->drain->at->last_ts;
        watch->outage.until_ts = watch->horizon_ts;
        watch->ends_in_loss = false;
    }
    take_calls(watch);
    const uint64_t now = min_u64(watch->horizon_ts, alive_ts);
    if (is_complete && now > watch->overdue_ts)
        search_open_spans(watch, now);
}

void watch_death(watch_t *watch, uint64_t ts)
{
    if (watch_keeps(watch))
        watch->all->fire(watch->all->owner, watch, &(firing_t){.kind = TT_TRIGGER_DIED, .ts = ts});
}

excerpt_t watch_excerpt(const watch_t *watch, uint64_t from_ts, uint64_t needed_ts, uint64_t to_ts,
                        uint64_t most_events)
{
    excerpt_t excerpt = window_excerpt(&watch->window, from_ts, needed_ts, to_ts, most_events);
    if (watch->outage.ts <= excerpt.from_ts) /* its `lost` line is not in the excerpt */
        excerpt.from_ts = min_u64(max_u64(excerpt.from_ts, watch->outage.until_ts), to_ts);
    for (const map_entry_t *entry = NULL; (entry = map_next(&watch->spans.owners, entry));) {
        const span_stack_t *const stack = entry->value;
        for (size_t i = 0; i < stack->count; i++)
            excerpt_offer(&excerpt, &stack->items[i].begin);
    }
    state_complete(&watch->state, &excerpt);
    return excerpt;
}
