/* Folded stacks for flame graphs: "outer;inner NANOSECONDS", of samples, of units by their sites, or of spans by
 * their nesting. */
#include "analysis/summary/profile.h"
#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/message.h"
#include "cli/output/export/export.h"

#include <inttypes.h>
#include <string.h>

enum { DEEPEST = 256 };

typedef struct {
    export_t export;
    map_t units;       /* (site, request) -> ns */
    intern_t nestings; /* arrays of names, innermost first */
    VECTOR(uint64_t) nesting_ns;
    const labels_t *labels;
    VECTOR(uint64_t) sample_ns; /* by label */
} folded_t;

typedef struct {
    char *stack;
    uint64_t ns;
} line_t;

typedef VECTOR(line_t) lines_t;

static void *start(const export_t *export)
{
    folded_t *const folded = xcalloc(1, sizeof *folded);
    *folded = (folded_t){*export, .units = MAP_OF(uint64_t)};
    return folded;
}

static void add_unit(void *state, const unit_t *unit)
{
    *(uint64_t *)map_get(&((folded_t *)state)->units, unit->site, unit->request) += unit->work_ns;
}

static void add_span(void *state, const span_t *span)
{
    folded_t *const folded = state;
    uint32_t names[DEEPEST];
    names[0] = span->name;
    size_t depth = 1;
    for (const span_t *outer = span->parent; outer && depth < DEEPEST; outer = outer->parent)
        names[depth++] = outer->name;
    const uint32_t nesting = intern(&folded->nestings, (const char *)names, depth * sizeof *names);
    const uint64_t ns = span->end - span->start;
    *VECTOR_AT(&folded->nesting_ns, nesting) += ns > span->children_ns ? ns - span->children_ns : 0;
}

static void add_sample(void *state, const stack_sample_t *sample)
{
    folded_t *const folded = state;
    folded->labels = sample->labels;
    *VECTOR_AT(&folded->sample_ns, sample->label) += sample->ns;
}

/* Takes over `stack`, which may be NULL. */
static char *under(const char *frame, char *stack)
{
    char *const longer = xprintf("%s%s%s", *frame ? frame : "(no name)", stack ? ";" : "", stack ? stack : "");
    for (size_t at = 0; frame[at]; at++)
        if (longer[at] == ';')
            longer[at] = ':';
    free(stack);
    return longer;
}

static void list_units(const folded_t *folded, lines_t *lines)
{
    input_t *const input = folded->export.input;
    for (const map_entry_t *entry = NULL; (entry = map_next(&folded->units, entry));) {
        char *stack = entry->b ? under(input_name(input, (uint32_t)entry->b), NULL) : NULL;
        const site_t *site = input_site(input, (uint32_t)entry->a);
        do
            stack = under(site->label, stack);
        while ((site = site->caller));
        VECTOR_PUSH(lines, (line_t){stack, *(const uint64_t *)entry->value});
    }
}

static void list_samples(const labels_t *labels, const uint64_t *ns, size_t count, lines_t *lines)
{
    for (uint32_t label = 0; label < count; label++) {
        if (!ns[label])
            continue;
        char *stack = NULL;
        frames_t frames = frames_of(labels, label);
        for (const site_t *frame; (frame = frames_next(&frames));)
            stack = under(frame->function, stack);
        stack = frames.is_cut ? under("[cut]", stack) : stack;
        VECTOR_PUSH(lines,
                    (line_t){under(input_name(labels->input, labels_get(labels, label)->program), stack), ns[label]});
    }
}

static void list_spans(const folded_t *folded, lines_t *lines)
{
    for (size_t i = 0; i < folded->nestings.texts.count; i++) {
        const interned_t *const nesting = &folded->nestings.texts.items[i];
        char *stack = NULL;
        size_t at = 0;
        do {
            uint32_t name;
            memcpy(&name, nesting->text + at, sizeof name);
            stack = under(input_name(folded->export.input, name), stack);
        } while ((at += sizeof(uint32_t)) < nesting->length);
        VECTOR_PUSH(lines, (line_t){stack, folded->nesting_ns.items[i + 1]});
    }
}

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const line_t *)a)->stack, ((const line_t *)b)->stack);
}

/* Two addresses can be one source line, so equal stacks are summed. */
static void write_lines(FILE *out, lines_t *lines)
{
    VECTOR_SORT(lines, by_stack);
    for (size_t i = 0; i < lines->count; i++) {
        line_t *const line = &lines->items[i];
        if (i + 1 < lines->count && by_stack(line, line + 1) == 0)
            line[1].ns += line->ns;
        else if (line->ns)
            fprintf(out, "%s %" PRIu64 "\n", line->stack, line->ns);
        free(line->stack);
    }
}

static void write_stacks(const folded_t *folded)
{
    const stacks_t asked = folded->export.stacks;
    static const char *const names[] = {"samples, units or spans", "units", "spans", "samples"};
    const stacks_t shown = asked != STACKS_AUTO      ? asked
                           : folded->sample_ns.count ? STACKS_SAMPLES
                           : folded->units.count     ? STACKS_UNITS
                                                     : STACKS_SPANS;
    lines_t lines = {0};
    if (shown == STACKS_SAMPLES)
        list_samples(folded->labels, folded->sample_ns.items, folded->sample_ns.count, &lines);
    else
        (shown == STACKS_UNITS ? list_units : list_spans)(folded, &lines);
    if (lines.count == 0)
        message("the export is empty: there are no %s", names[asked]);
    else if (asked == STACKS_AUTO && shown != STACKS_SPANS && folded->nestings.texts.count)
        message("these are the %s; --stacks spans gives the spans", names[shown]);
    write_lines(folded->export.out, &lines);
    VECTOR_FREE(&lines);
}

static void finish(void *state, bool complete)
{
    folded_t *const folded = state;
    if (complete)
        write_stacks(folded);
    map_free(&folded->units);
    intern_free(&folded->nestings);
    VECTOR_FREE(&folded->nesting_ns);
    VECTOR_FREE(&folded->sample_ns);
    free(folded);
}

const format_t folded_format = {
    "folded",        "stacks", "folded", start, .on_unit = add_unit, .on_span = add_span, .on_sample = add_sample,
    .finish = finish};

bool folded_write_path(const export_t *export, window_t window)
{
    tally_t *const tally = tally_new(export->input, &(tally_options_t){.model.window = window});
    const bool is_read = tally_read(tally, NULL, NULL);
    if (is_read) {
        profile_t profile;
        lines_t lines = {0};
        profile_make(&profile, tally);
        list_samples(model_labels(tally->model), profile.path_ns.items, profile.path_ns.count, &lines);
        if (!lines.count)
            message("the export is empty: there are no samples on the critical path. `ticktrail profile` records them");
        else if (profile.is_weighted)
            message("the wakers are unknown, so each sample is weighted by 1 / the threads running");
        export_note_gaps(export->input, tally->model);
        write_lines(export->out, &lines);
        VECTOR_FREE(&lines);
        profile_free(&profile);
    }
    tally_free(tally);
    return is_read;
}
