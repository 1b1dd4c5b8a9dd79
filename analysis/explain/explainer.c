/* Chooses the spans to take apart. */
#include "analysis/explain/nesting.h"
#include "analysis/explain/specimen.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"

#include <math.h>
#include <string.h>

enum { MOST_KINDS = 64, LENGTHS_AN_OCTAVE = 24, OF_EACH_LENGTH = 2, MOST_LISTED_NAMES = 50 };

/* A trigger that points at a span: the span's own, or one that fired within it. */
typedef struct {
    const run_t *run; /* NULL if it fired in another process */
    const char *name; /* NULL for the second sort */
    uint64_t ts, vp;  /* of the first sort, the span's begin */
    uint32_t tid;
} pointer_t;

/* The spans of one name. */
typedef struct {
    histogram_t lengths;
    map_t specimens; /* (length, number) -> specimen_t * */
} kind_t;

typedef struct {
    uint64_t count;
    kind_t *kind;  /* NULL if it is not followed */
    bool is_named; /* by the user or a trigger */
} name_t;

/* A span is preferred to any of a lower standing, however long. */
typedef enum { STANDING_NONE, STANDING_CUT, STANDING_SOUND, STANDING_TRIGGER } standing_t;

typedef struct {
    specimen_t *specimen;
    uint64_t due; /* in steps taken */
} appointment_t;

struct explainer {
    input_t *input;
    model_t *model;
    const char *name;
    window_t window;
    bool may_be_open; /* the recording ended before the program could end its spans */
    VECTOR(pointer_t) pointers;
    history_t history;
    nesting_t nesting;
    VECTOR(name_t) names;
    VECTOR(uint64_t) mark_counts;
    size_t kinds;
    uint64_t steps, longest_cut_ns;
    VECTOR(appointment_t) appointments;
    size_t kept_appointments;
    specimen_t *slowest;
    standing_t standing;
    explanation_t explanation;
};

static uint64_t length_of(const span_t *span)
{
    return elapsed(span->began, span->end);
}

static void let_go(specimen_t *specimen)
{
    if (!specimen || --specimen->holders)
        return;
    span_parts_free(&specimen->inner);
    span_parts_free(&specimen->path);
    free(specimen);
}

static void hold(specimen_t **holder, specimen_t *specimen)
{
    specimen->holders++;
    let_go(*holder);
    *holder = specimen;
}

static void keep_appointments(explainer_t *explainer)
{
    for (; explainer->kept_appointments < explainer->appointments.count; explainer->kept_appointments++) {
        const appointment_t *const next = &explainer->appointments.items[explainer->kept_appointments];
        if (next->due > explainer->steps)
            return;
        history_walk(&explainer->history, model_labels(explainer->model), &next->specimen->span, &next->specimen->path);
        let_go(next->specimen);
    }
    explainer->appointments.count = explainer->kept_appointments = 0;
}

static void on_step(void *context, const step_t *step)
{
    explainer_t *const explainer = context;
    history_take(&explainer->history, step);
    explainer->steps++;
    keep_appointments(explainer);
}

static void on_phase(void *context, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    (void)phase, (void)start, (void)end, (void)site;
    *VECTOR_AT(&((explainer_t *)context)->history.lanes, lane->index) = *lane;
}

static void on_mark(void *context, const span_t *span, const event_t *event)
{
    explainer_t *const explainer = context;
    ++*VECTOR_AT(&explainer->mark_counts, event->name);
    nesting_take_mark(&explainer->nesting, span, event);
}

static bool is_named(const explainer_t *explainer, uint32_t name)
{
    const char *const text = input_name(explainer->input, name);
    bool is_named = explainer->name && strcmp(text, explainer->name) == 0;
    for (size_t i = 0; i < explainer->pointers.count; i++)
        is_named |= explainer->pointers.items[i].name && strcmp(text, explainer->pointers.items[i].name) == 0;
    return is_named;
}

static bool may_be_pointed_into(const explainer_t *explainer)
{
    for (size_t i = 0; i < explainer->pointers.count; i++)
        if (!explainer->pointers.items[i].name)
            return true;
    return false;
}

static bool points_at(const explainer_t *explainer, const pointer_t *pointer, const span_t *span)
{
    if (pointer->run != span->run || (pointer->vp && span->vp ? pointer->vp != span->vp : pointer->tid != span->tid))
        return false;
    if (!pointer->name) /* one that is older than the window is most likely the program's whole life */
        return span->began == span->start && window_holds((window_t){span->began, span->end}, pointer->ts);
    return pointer->ts == span->began && strcmp(pointer->name, input_name(explainer->input, span->name)) == 0;
}

static standing_t standing_of(const explainer_t *explainer, const span_t *span, bool has_the_name)
{
    for (size_t i = 0; i < explainer->pointers.count; i++)
        if (points_at(explainer, &explainer->pointers.items[i], span))
            return STANDING_TRIGGER;
    if (!has_the_name)
        return STANDING_NONE;
    const bool is_cut_by_user =
        span->end >= explainer->window.to ||
        (span->began < span->start && span->start > input_window(explainer->input, WINDOW_ALL).from);
    return is_cut_by_user || (span->unfinished && !explainer->may_be_open) ? STANDING_CUT : STANDING_SOUND;
}

/* Where a specimen of that length is still wanted; or NULL. */
static specimen_t **vacancy(kind_t *kind, uint64_t ns)
{
    const uint64_t length = (uint64_t)(log2((double)ns + 1) * LENGTHS_AN_OCTAVE);
    if (map_find(&kind->specimens, length, OF_EACH_LENGTH - 1))
        return NULL;
    return map_get(&kind->specimens, length, map_find(&kind->specimens, length, 0) != NULL);
}

static name_t *count_name(explainer_t *explainer, uint32_t id)
{
    name_t *const name = VECTOR_AT(&explainer->names, id);
    if (!name->count++) {
        name->is_named = is_named(explainer, id);
        if (name->is_named || (may_be_pointed_into(explainer) && explainer->kinds++ < MOST_KINDS)) {
            name->kind = xcalloc(1, sizeof *name->kind);
            name->kind->specimens = MAP_OF(specimen_t *);
        }
    }
    return name;
}

static void on_span(void *context, const span_t *span)
{
    explainer_t *const explainer = context;
    const uint64_t number = nesting_take_span(&explainer->nesting, span), ns = length_of(span);
    const name_t *const name = count_name(explainer, span->name);
    const standing_t standing = standing_of(explainer, span, name->is_named);
    const bool is_slowest = standing > explainer->standing ||
                            (standing && standing == explainer->standing && ns > length_of(&explainer->slowest->span));
    if (standing == STANDING_CUT)
        explainer->longest_cut_ns = max_u64(explainer->longest_cut_ns, ns);
    specimen_t **place = NULL;
    if (name->kind && !span->clipped && !span->unfinished) {
        histogram_add(&name->kind->lengths, ns);
        place = vacancy(name->kind, ns);
    }
    if (!place && !is_slowest)
        return;
    specimen_t *const specimen = xcalloc(1, sizeof *specimen);
    *specimen = (specimen_t){*span, .holders = 1};
    specimen->span.unfinished |= span->end >= explainer->window.to;
    specimen->lacks_inner = !nesting_list(&explainer->nesting, number, &specimen->inner);
    if (place)
        hold(place, specimen);
    if (is_slowest) {
        hold(&explainer->slowest, specimen);
        explainer->standing = standing;
    }
    VECTOR_PUSH(&explainer->appointments,
                (appointment_t){specimen, explainer->steps + model_steps_held_up(explainer->model)});
    keep_appointments(explainer);
}

static void add_pointers(explainer_t *explainer, const run_t *run)
{
    for (const cJSON *trigger = snapshot_triggers(snapshot_in(run->info)); trigger; trigger = trigger->next) {
        const run_t facts = {.info = trigger};
        const char *const kind = run_text(&facts, "kind", "");
        const bool is_span = strcmp(kind, "span") == 0;
        const bool is_here = strcmp(run_text(&facts, "run", ""), run_text(run, "snapshot.of", "")) == 0;
        if (is_span || (is_here && (strcmp(kind, "mark") == 0 || strcmp(kind, "program") == 0)))
            VECTOR_PUSH(&explainer->pointers,
                        (pointer_t){is_here ? run : NULL, is_span ? run_text(&facts, "name", "") : NULL,
                                    snapshot_number(trigger, is_span ? "begin_ns" : "ts") + (uint64_t)run->offset_ns,
                                    snapshot_number(trigger, "vp"), (uint32_t)snapshot_number(trigger, "tid")});
    }
}

explainer_t *explainer_new(input_t *input, const char *name, window_t window)
{
    explainer_t *const explainer = xcalloc(1, sizeof *explainer);
    *explainer = (explainer_t){input, .name = name, .window = input_window(input, window),
                               .may_be_open = input_is_snapshot(input)};
    for (size_t i = 0; i < input_run_count(input); i++) {
        explainer->may_be_open |= strcmp(run_text(input_run(input, i), "state", ""), "died") == 0;
        if (!name)
            add_pointers(explainer, input_run(input, i));
    }
    if (!name && !explainer->pointers.count) {
        free(explainer);
        return NULL;
    }
    explainer->model =
        model_new(input, &(model_options_t){window, .keeps_spans = true, .context = explainer, .on_step = on_step,
                                            .on_mark = on_mark, .on_span = on_span, .on_phase = on_phase});
    return explainer;
}

void explainer_feed(void *explainer, const event_t *event)
{
    model_feed(((explainer_t *)explainer)->model, event);
}

static const specimen_t *choose_normal(const kind_t *kind, const specimen_t *slowest)
{
    const specimen_t *normal = NULL;
    uint64_t nearest = UINT64_MAX;
    const uint64_t median = kind ? histogram_quantile(&kind->lengths, 0.5) : 0;
    for (const map_entry_t *entry = NULL; kind && (entry = map_next(&kind->specimens, entry));) {
        const specimen_t *const specimen = *(specimen_t *const *)entry->value;
        const uint64_t ns = length_of(&specimen->span), distance = max_u64(ns, median) - min_u64(ns, median);
        if (specimen != slowest &&
            (!normal || distance < nearest || (distance == nearest && specimen->span.began > normal->span.began))) {
            normal = specimen;
            nearest = distance;
        }
    }
    return normal;
}

static span_facts_t facts_of(const explainer_t *explainer, const span_t *span)
{
    const int cpu = input_counter(explainer->input, "task-clock");
    const bool has_cpu_time = cpu >= 0 && span->counters.measured >> cpu & 1;
    return (span_facts_t){
        span->run,       span->vp,
        span->arg,       span->began,
        length_of(span), has_cpu_time ? min_u64(span->counters.value[cpu], length_of(span)) : NOT_MEASURED,
        span->tid,       span->site ? input_site(explainer->input, span->site) : NULL,
        span->unfinished};
}

static int by_count(const void *left, const void *right, void *names)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const name_t *const all = names;
    return all[a].count != all[b].count ? COMPARE(all[b].count, all[a].count) : COMPARE(a, b);
}

static char *list_names(const explainer_t *explainer)
{
    VECTOR(uint32_t) ids = {0};
    for (uint32_t id = 0; id < explainer->names.count; id++)
        if (explainer->names.items[id].count)
            VECTOR_PUSH(&ids, id);
    const char *const where = explainer->window.to < UINT64_MAX || explainer->window.from ? "window" : "run";
    const char *const losses = model_totals(explainer->model)->broken_spans ? ", but for any that lost events" : "";
    if (!ids.count)
        return xprintf("this %s has no spans%s. A program records them with tt_begin and tt_end", where, losses);
    qsort_r(ids.items, ids.count, sizeof *ids.items, by_count, explainer->names.items);
    char *text = xprintf("no span in this %s is called '%s'%s. These are its names:", where, explainer->name, losses);
    for (size_t i = 0; i < ids.count && i <= MOST_LISTED_NAMES; i++) {
        char *const longer = i < MOST_LISTED_NAMES
                                 ? xprintf("%s\n  %s", text, input_name(explainer->input, ids.items[i]))
                                 : xprintf("%s\n  and %s more", text, format_count(ids.count - i).text);
        free(text);
        text = longer;
    }
    VECTOR_FREE(&ids);
    return text;
}

/* NULL if no trigger was a span's own. */
static char *why_no_trigger(const explainer_t *explainer)
{
    bool has_span = false, is_here = false;
    for (size_t i = 0; i < explainer->pointers.count; i++) {
        has_span |= explainer->pointers.items[i].name != NULL;
        is_here |= explainer->pointers.items[i].name && explainer->pointers.items[i].run;
    }
    if (!has_span)
        return NULL;
    return xprintf("The span that triggered the snapshot cannot be explained, since %s.",
                   !is_here                                       ? "its process's folder is not among the input"
                   : model_totals(explainer->model)->broken_spans ? "events were lost within it"
                                                                  : "it is not within the window");
}

static void add_notes(explainer_t *explainer)
{
    explanation_t *const explanation = &explainer->explanation;
    const model_totals_t *const totals = model_totals(explainer->model);
    if (explainer->longest_cut_ns > explanation->spans[THE_SLOW].ns)
        VECTOR_PUSH(&explanation->notes,
                    xprintf("Another lasted %s or more, but never ended, or does not lie wholly within the window.",
                            format_duration(explainer->longest_cut_ns).text));
    if (explainer->slowest->span.began < explainer->slowest->span.start)
        VECTOR_PUSH(
            &explanation->notes,
            xprintf("It began %s before the window, and the spans and marks that ended in that time are missing.",
                    format_duration(explainer->slowest->span.start - explainer->slowest->span.began).text));
    if (explainer->slowest->lacks_inner)
        VECTOR_PUSH(
            &explanation->notes,
            xstrdup("Only the latest million spans and marks are kept, so the earlier ones within it are left out."));
    if (totals->lost > totals->before_joining)
        VECTOR_PUSH(
            &explanation->notes,
            xstrdup("Events were lost, so a slower span can be missing, and so can what other threads did meanwhile."));
}

const explanation_t *explainer_finish(explainer_t *explainer, const profile_t *profile, char **problem)
{
    model_finish(explainer->model);
    const specimen_t *const slowest = explainer->slowest;
    *problem = NULL;
    if (!slowest || (!explainer->name && explainer->standing != STANDING_TRIGGER)) {
        *problem = explainer->name ? list_names(explainer) : why_no_trigger(explainer);
        return NULL;
    }
    const kind_t *const kind = explainer->names.items[slowest->span.name].kind;
    const specimen_t *const specimens[SPECIMENS] = {slowest, choose_normal(kind, slowest)};
    explanation_t *const explanation = &explainer->explanation;
    *explanation = (explanation_t){input_name(explainer->input, slowest->span.name), .is_trigger = !explainer->name,
                                   .count = kind ? kind->lengths.count : 0,
                                   .period_ns = model_totals(explainer->model)->period_ns};
    for (size_t i = 0; i < SPECIMENS && specimens[i]; i++)
        explanation->spans[i] = facts_of(explainer, &specimens[i]->span);
    rows_make(explanation,
              &(sources_of_rows_t){explainer->input, explainer->model, &explainer->history, profile,
                                   explainer->mark_counts.items},
              specimens);
    verdict_make(explanation, model_totals(explainer->model));
    add_notes(explainer);
    return explanation;
}

static void free_kind(kind_t *kind)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&kind->specimens, entry));)
        let_go(*(specimen_t **)entry->value);
    map_free(&kind->specimens);
    histogram_free(&kind->lengths);
    free(kind);
}

void explainer_free(explainer_t *explainer)
{
    if (!explainer)
        return;
    explanation_t *const explanation = &explainer->explanation;
    rows_free(&explanation->inner);
    rows_free(&explanation->path);
    free(explanation->opening);
    free(explanation->verdict);
    for (size_t i = 0; i < explanation->notes.count; i++)
        free(explanation->notes.items[i]);
    VECTOR_FREE(&explanation->notes);
    model_free(explainer->model);
    for (size_t i = explainer->kept_appointments; i < explainer->appointments.count; i++)
        let_go(explainer->appointments.items[i].specimen);
    for (size_t i = 0; i < explainer->names.count; i++)
        if (explainer->names.items[i].kind)
            free_kind(explainer->names.items[i].kind);
    let_go(explainer->slowest);
    history_free(&explainer->history);
    nesting_free(&explainer->nesting);
    VECTOR_FREE(&explainer->appointments);
    VECTOR_FREE(&explainer->names);
    VECTOR_FREE(&explainer->mark_counts);
    VECTOR_FREE(&explainer->pointers);
    free(explainer);
}
