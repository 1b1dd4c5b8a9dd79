/* Puts the parts of two spans into words, and sums those that read the same. */
#include "analysis/explain/specimen.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <string.h>

const char *const part_keys[PART_KIND_COUNT] = {[PART_SPAN] = "span",
                                                [PART_MARK] = "mark",
                                                [PART_STALL] = "stall",
                                                [PART_WORK] = "work",
                                                [PART_FUNCTION] = "function",
                                                [PART_SITE] = "site",
                                                [PART_OFF_CPU] = "off_cpu",
                                                [PART_SPINNING] = "spinning",
                                                [PART_SCHEDULER] = "scheduler",
                                                [PART_NO_CORE] = "no_core",
                                                [PART_RIVAL] = "rival",
                                                [PART_NO_RIVAL] = "no_rival",
                                                [PART_HOG] = "hog",
                                                [PART_LOCK] = "lock",
                                                [PART_HOLDER] = "holder",
                                                [PART_UNHELD] = "unheld",
                                                [PART_DEADLOCK] = "deadlock",
                                                [PART_WAIT] = "wait",
                                                [PART_WAKER] = "waker",
                                                [PART_UNBORN] = "not_started",
                                                [PART_CREATOR] = "creator",
                                                [PART_FURTHER] = "further",
                                                [PART_BLOCKED] = "blocked",
                                                [PART_STILL_BLOCKED] = "still_blocked",
                                                [PART_UNKNOWN] = "unknown",
                                                [PART_EARLIER] = "before_window",
                                                [PART_FORGOTTEN] = "not_kept"};

static const char *const deeds[PART_KIND_COUNT] = {
    [PART_STALL] = "a stall of tracing's own, while its ring was full",
    [PART_WORK] = "worked",
    [PART_OFF_CPU] = "was off the CPU",
    [PART_SPINNING] = "spun",
    [PART_SCHEDULER] = "was in the scheduler",
    [PART_NO_CORE] = "waited for a core",
    [PART_RIVAL] = "had the core that it then got",
    [PART_NO_RIVAL] = "no recorded work had the core that it then got",
    [PART_HOG] = "kept the worker from seeing the timer",
    [PART_HOLDER] = "held it",
    [PART_UNHELD] = "no holder is recorded, as while it changes hands",
    [PART_DEADLOCK] = "closed a deadlock by holding it",
    [PART_WAKER] = "woke it",
    [PART_UNBORN] = "had not been started",
    [PART_CREATOR] = "started it",
    [PART_FURTHER] = "others, further along the chain",
    [PART_UNKNOWN] = "did what was not recorded",
    [PART_EARLIER] = "lay before the window",
    [PART_FORGOTTEN] = "did what lies too many events back to be kept",
};

typedef struct {
    const sources_of_rows_t *sources;
    labels_t *labels;
    const model_totals_t *totals;
    uint32_t own_name;
    intern_t keys;
    VECTOR(span_row_t *) by_key;
} maker_t;

static const char *deed_of_wait(part_kind_t kind, role_t role, reason_t reason)
{
    const bool is_lock = role == ROLE_LOCK || role == ROLE_SPIN;
    if (kind == PART_WAIT)
        return role == ROLE_JOIN || role == ROLE_CHILD ? "waited for another to end"
               : role == ROLE_BARRIER                  ? "waited at a barrier"
                                                       : "waited";
    if (role == ROLE_SLEEP)
        return "slept";
    if (kind == PART_STILL_BLOCKED)
        return is_lock ? "was still waiting for a lock" : "was still waiting";
    switch (reason) {
    case REASON_SLEEP:
        return "waited until a time-out, or for a waker that was not recorded,";
    case REASON_IO:
        return "waited for I/O";
    case REASON_OUTSIDE:
        return "waited for something outside the job";
    case REASON_MPI:
        return "was";
    case REASON_SPINNING:
        return "spun";
    default:
        return is_lock ? "waited for a lock" : "was blocked";
    }
}

static char *deed_of_lock(const maker_t *maker, const part_key_t *key, span_row_t *row)
{
    const lock_t *const lock = key->lock ? model_lock(maker->sources->model, key->lock) : &(const lock_t){0};
    row->name = lock->is_python_lock ? "GIL" : lock->site ? input_data_name(maker->sources->input, lock->site) : NULL;
    return lock->is_python_lock ? xstrdup("waited for Python's GIL")
           : row->name          ? xprintf("waited for `%s`", row->name)
                                : xstrdup("waited for a lock");
}

static void describe_nested(const maker_t *maker, const part_key_t *key, span_row_t *row)
{
    row->name = input_name(maker->sources->input, key->span);
    row->place = key->label ? input_site(maker->sources->input, key->label) : NULL;
    row->words = xprintf(key->kind == PART_MARK ? "the mark \"%s\"" : "\"%s\"", row->name);
    row->total = key->kind == PART_MARK ? maker->sources->mark_counts[key->span] : 0;
}

static void describe_step(const maker_t *maker, const part_key_t *key, span_row_t *row)
{
    input_t *const input = maker->sources->input;
    const bool waits = key->kind == PART_WAIT || key->kind == PART_BLOCKED || key->kind == PART_STILL_BLOCKED;
    const char *const call = waits ? input_name(input, labels_get(maker->labels, key->label)->name) : "";
    row->place = labels_own_frame(maker->labels, key->label);
    row->within = key->span && key->span != maker->own_name ? input_name(input, key->span) : NULL;
    row->within = row->within && strcmp(row->within, call) == 0 ? NULL : row->within; /* an MPI call is a span too */
    row->call = *call && strcmp(call, "blocked") != 0 ? call : NULL;
    row->reason =
        key->kind == PART_BLOCKED ? reason_of_block(maker->labels, maker->totals, key->label) : REASON_UNKNOWN;
    char *const deed =
        key->kind == PART_LOCK ? deed_of_lock(maker, key, row)
        : waits ? xstrdup(deed_of_wait(key->kind, labels_meaning(maker->labels, key->label)->role, row->reason))
        : key->kind == PART_WORK && !maker->totals->has_cpu_time ? xstrdup("ran its own code")
                                                                 : xstrdup(deeds[key->kind]);
    const char *const before_place = key->kind == PART_HOLDER || key->kind == PART_DEADLOCK ? ", taken at " : " at ";
    row->words = xprintf("%s%s%s%s%s%s%s%s", deed, row->call ? " in " : "", row->call ? row->call : "",
                         row->place ? before_place : "", row->place ? row->place->label : "",
                         row->within ? ", within \"" : "", row->within ? row->within : "", row->within ? "\"" : "");
    free(deed);
}

static span_row_t describe(const maker_t *maker, const part_key_t *key)
{
    span_row_t row = {.kind = key->kind};
    if (key->kind == PART_SPAN || key->kind == PART_MARK) {
        describe_nested(maker, key, &row);
    } else if (key->kind == PART_SITE) {
        row.place = labels_own_frame(maker->labels, key->label);
        row.words = xprintf("up to %s", row.place->label);
    } else {
        describe_step(maker, key, &row);
    }
    return row;
}

static void name_actor(const maker_t *maker, span_row_t *row, actor_t actor, bool has_others)
{
    const history_t *const history = maker->sources->history;
    const lane_t *const lane =
        actor.lane && actor.lane <= history->lanes.count ? &history->lanes.items[actor.lane - 1] : &(const lane_t){0};
    const char *const name = input_name(maker->sources->input, lane->name), *const others =
                                                                                has_others ? " and others" : "";
    row->vp = actor.vp;
    row->tid = actor.vp ? 0 : lane->tid;
    free(row->actor);
    row->actor = actor.vp                            ? xprintf("VP %" PRIu64 "%s", actor.vp, others)
                 : lane->run && lane->run->rank >= 0 ? xprintf("rank %d%s", lane->run->rank, others)
                 : !lane->tid                        ? xstrdup("another thread")
                 : *name                             ? xprintf("thread %u (%s)%s", lane->tid, name, others)
                                                     : xprintf("thread %u%s", lane->tid, others);
}

static span_row_t *row_for(maker_t *maker, span_row_t *parent, span_row_t described, uint32_t lock)
{
    char *const key = xprintf("%p %d %u %s", (void *)parent, described.kind, lock, described.words);
    const uint32_t number = intern(&maker->keys, key, strlen(key));
    free(key);
    span_row_t **const row = VECTOR_AT(&maker->by_key, number);
    if (*row) {
        free(described.words);
        return *row;
    }
    *row = xcalloc(1, sizeof **row);
    **row = described;
    VECTOR_PUSH(&parent->rows, *row);
    return *row;
}

/* Its place is the line of its commonest stack. */
static span_row_t *add_function(maker_t *maker, span_row_t *parent, const site_t *frame, uint64_t samples,
                                specimen_name_t which)
{
    span_row_t *const row = row_for(
        maker, parent, (span_row_t){PART_FUNCTION, xstrdup(frame ? frame->function : "[unknown]"), .place = frame}, 0);
    row->count[which] += samples;
    if (which == THE_SLOW && samples > row->most) {
        row->most = samples;
        row->place = frame;
    }
    return row;
}

/* The program's own function, and below it the library's. */
static void add_samples(maker_t *maker, span_row_t *work, const span_part_t *part, specimen_name_t which)
{
    const blame_t blame = profile_blame(maker->sources->profile, maker->labels, part->key.label);
    span_row_t *const own = add_function(maker, work, blame.own, part->count, which);
    if (blame.self != blame.own)
        add_function(maker, own, blame.self, part->count, which);
}

static span_row_t *add_part(maker_t *maker, span_row_t *parent, const span_part_t *part, specimen_name_t which)
{
    span_row_t *const row = row_for(maker, parent, describe(maker, &part->key), part->key.lock);
    row->ns[which] += part->ns;
    row->count[which] += part->count;
    if (which == THE_SLOW && part->key.kind == PART_MARK && part->quiet_ns >= row->quiet_ns) {
        row->quiet_ns = part->quiet_ns;
        row->at_ns = part->at_ns;
    }
    if (part_has_actor(part->key.kind) && (!row->actor || (which == THE_SLOW && part->turn_ns > row->most))) {
        name_actor(maker, row, part->actor, part->has_others || row->actor);
        row->most = part->turn_ns;
    }
    return row;
}

static void add_parts(maker_t *maker, span_row_t *top, const span_parts_t *parts, specimen_name_t which)
{
    VECTOR(span_row_t *) rows = {0};
    VECTOR_PUSH(&rows, top);
    for (size_t i = 0; i < parts->all.count; i++) {
        const span_part_t *const part = &parts->all.items[i];
        span_row_t *const parent = rows.items[part->key.parent];
        span_row_t *row = top; /* for those that have no parts */
        if (part->key.kind == PART_FUNCTION)
            add_samples(maker, parent, part, which);
        else if (part->key.kind != PART_SITE || !maker->totals->kernel) /* samples say more */
            row = add_part(maker, parent, part, which);
        VECTOR_PUSH(&rows, row);
    }
    VECTOR_FREE(&rows);
}

static int by_length(const void *left, const void *right)
{
    const span_row_t *const a = *(span_row_t *const *)left, *const b = *(span_row_t *const *)right;
    for (size_t which = 0; which < SPECIMENS; which++)
        if (a->ns[which] != b->ns[which])
            return COMPARE(b->ns[which], a->ns[which]);
    return a->quiet_ns != b->quiet_ns ? COMPARE(b->quiet_ns, a->quiet_ns) : strcmp(a->words, b->words);
}

/* A sample stands for its period, unless together they would come to more than the work. */
static void weigh_and_sort(span_row_t *row, uint64_t period_ns)
{
    for (size_t which = 0; which < SPECIMENS; which++) {
        uint64_t samples = 0;
        for (size_t i = 0; i < row->rows.count; i++)
            samples += row->rows.items[i]->kind == PART_FUNCTION ? row->rows.items[i]->count[which] : 0;
        const uint64_t sharers = row->kind == PART_FUNCTION ? row->count[which] : samples;
        for (size_t i = 0; samples && i < row->rows.count; i++)
            row->rows.items[i]->ns[which] =
                row->rows.items[i]->count[which] * min_u64(period_ns, row->ns[which] / sharers);
    }
    VECTOR_SORT(&row->rows, by_length);
    for (size_t i = 0; i < row->rows.count; i++)
        weigh_and_sort(row->rows.items[i], period_ns);
}

void rows_make(explanation_t *explanation, const sources_of_rows_t *sources,
               const specimen_t *const specimens[SPECIMENS])
{
    maker_t maker = {sources, model_labels(sources->model), model_totals(sources->model),
                     .own_name = specimens[THE_SLOW]->span.name};
    for (specimen_name_t which = 0; which < SPECIMENS && specimens[which]; which++) {
        explanation->inner.ns[which] = explanation->path.ns[which] = explanation->spans[which].ns;
        add_parts(&maker, &explanation->inner, &specimens[which]->inner, which);
        add_parts(&maker, &explanation->path, &specimens[which]->path, which);
    }
    weigh_and_sort(&explanation->inner, 0);
    weigh_and_sort(&explanation->path, explanation->period_ns);
    intern_free(&maker.keys);
    VECTOR_FREE(&maker.by_key);
}

void rows_free(span_row_t *row)
{
    for (size_t i = 0; i < row->rows.count; i++) {
        rows_free(row->rows.items[i]);
        free(row->rows.items[i]);
    }
    VECTOR_FREE(&row->rows);
    free(row->words);
    free(row->actor);
}

char *span_row_text(const span_row_t *row)
{
    if (row->kind == PART_FUNCTION)
        return xprintf("in %s%s", row->place ? row->place->label : row->words,
                       row->count[THE_SLOW] < FEW_SAMPLES ? " (few samples)" : "");
    if ((row->kind == PART_SPAN || row->kind == PART_MARK) && row->place)
        return xprintf("%s at %s", row->words, row->place->label);
    return xprintf("%s%s%s", row->actor ? row->actor : "", row->actor ? " " : "", row->words);
}

const char *span_row_link(const span_row_t *row)
{
    return row->kind == PART_WAKER || row->kind == PART_CREATOR ? ", and until then" : ", and meanwhile";
}
