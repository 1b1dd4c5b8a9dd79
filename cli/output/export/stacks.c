#include "cli/output/export/stacks.h"

#include "analysis/summary/profile.h"
#include "base/alloc.h"
#include "base/message.h"

#include <string.h>

enum { DEEPEST = 256 };

typedef struct {
    uint64_t ns, spin_ns;
} cpu_time_t;

typedef struct {
    const export_t *export;
    map_t units;       /* (site, request) -> ns */
    intern_t nestings; /* arrays of names, innermost first */
    VECTOR(uint64_t) nesting_ns;
    VECTOR(cpu_time_t) samples; /* by label */
} collection_t;

static void add_unit(void *state, const unit_t *unit)
{
    *(uint64_t *)map_get(&((collection_t *)state)->units, unit->site, unit->request) += unit->work_ns;
}

static void add_span(void *state, const span_t *span)
{
    collection_t *const all = state;
    uint32_t names[DEEPEST];
    names[0] = span->name;
    size_t depth = 1;
    for (const span_t *outer = span->parent; outer && depth < DEEPEST; outer = outer->parent)
        names[depth++] = outer->name;
    const uint32_t nesting = intern(&all->nestings, (const char *)names, depth * sizeof *names);
    const uint64_t ns = span->end - span->start;
    *VECTOR_AT(&all->nesting_ns, nesting) += ns > span->children_ns ? ns - span->children_ns : 0;
}

static void add_sample(void *state, const stack_sample_t *sample)
{
    cpu_time_t *const time = VECTOR_AT(&((collection_t *)state)->samples, sample->label);
    *(sample->spins ? &time->spin_ns : &time->ns) += sample->ns;
}

void *stacks_start(const export_t *export, model_options_t *options)
{
    collection_t *const all = xcalloc(1, sizeof *all);
    *all = (collection_t){export, .units = MAP_OF(uint64_t)};
    options->on_unit = add_unit;
    options->on_span = add_span;
    options->on_sample = add_sample;
    return all;
}

static void add_frame(stack_list_t *list, const char *name, const site_t *site)
{
    VECTOR_PUSH(&list->frames, (stack_frame_t){*name ? name : "(no name)", site});
}

/* Gives it the frames since the last one. */
static void add_stack(stack_list_t *list, timed_stack_t stack)
{
    stack.first = list->stacks.count ? VECTOR_LAST(&list->stacks)->end : 0;
    stack.end = list->frames.count;
    if (stack.ns)
        VECTOR_PUSH(&list->stacks, stack);
    else
        list->frames.count = stack.first;
}

static void list_units(const collection_t *all, stack_list_t *list)
{
    input_t *const input = all->export->input;
    for (const map_entry_t *entry = NULL; (entry = map_next(&all->units, entry));) {
        if (entry->b)
            add_frame(list, input_name(input, (uint32_t)entry->b), NULL);
        for (const site_t *site = input_site(input, (uint32_t)entry->a); site; site = site->caller)
            add_frame(list, site->label, site);
        add_stack(list, (timed_stack_t){.ns = *(const uint64_t *)entry->value});
    }
}

static void list_sample(const labels_t *labels, uint32_t label, uint64_t ns, bool spins, stack_list_t *list)
{
    if (!ns)
        return;
    frames_t frames = frames_of(labels, label);
    for (const site_t *frame; (frame = frames_next(&frames));)
        add_frame(list, frame->function, frame);
    if (frames.is_cut)
        add_frame(list, "[cut]", NULL);
    const char *const program = input_name(labels->input, labels_get(labels, label)->program);
    add_stack(list, (timed_stack_t){.program = *program ? program : "(no name)", ns, spins});
}

static void list_samples(const collection_t *all, stack_list_t *list)
{
    const labels_t *const labels = model_labels(all->export->model);
    for (uint32_t label = 0; label < all->samples.count; label++) {
        list_sample(labels, label, all->samples.items[label].ns, false, list);
        list_sample(labels, label, all->samples.items[label].spin_ns, true, list);
    }
}

static void list_spans(const collection_t *all, stack_list_t *list)
{
    for (size_t i = 0; i < all->nestings.texts.count; i++) {
        const interned_t *const nesting = &all->nestings.texts.items[i];
        for (size_t at = 0; at < nesting->length; at += sizeof(uint32_t)) {
            uint32_t name;
            memcpy(&name, nesting->text + at, sizeof name);
            add_frame(list, input_name(all->export->input, name), NULL);
        }
        add_stack(list, (timed_stack_t){.ns = all->nesting_ns.items[i + 1]});
    }
}

static void write_and_free(const export_t *export, stack_list_t *list)
{
    export->format->write_stacks(export, list);
    VECTOR_FREE(&list->frames);
    VECTOR_FREE(&list->stacks);
}

static void write_collection(const collection_t *all)
{
    static const char *const names[] = {"samples, units or spans", "units", "spans", "samples"};
    const stacks_t asked = all->export->stacks;
    const stacks_t shown = asked != STACKS_AUTO ? asked
                           : all->samples.count ? STACKS_SAMPLES
                           : all->units.count   ? STACKS_UNITS
                                                : STACKS_SPANS;
    stack_list_t list = {shown, .totals = model_totals(all->export->model)};
    (shown == STACKS_SAMPLES ? list_samples : shown == STACKS_UNITS ? list_units : list_spans)(all, &list);
    if (list.stacks.count == 0)
        message("the export is empty: there are no %s", names[asked]);
    else if (asked == STACKS_AUTO && shown != STACKS_SPANS && all->nestings.texts.count)
        message("these are the %s; --stacks spans gives the spans", names[shown]);
    write_and_free(all->export, &list);
}

void stacks_finish(void *state, bool complete)
{
    collection_t *const all = state;
    if (complete)
        write_collection(all);
    map_free(&all->units);
    intern_free(&all->nestings);
    VECTOR_FREE(&all->nesting_ns);
    VECTOR_FREE(&all->samples);
    free(all);
}

bool stacks_write_path(const export_t *export, window_t window)
{
    tally_t *const tally = tally_new(export->input, &(tally_options_t){.model.window = window});
    const bool is_read = tally_read(tally, NULL, NULL);
    if (is_read) {
        profile_t profile;
        stack_list_t list = {STACKS_PATH, .totals = model_totals(tally->model)};
        profile_make(&profile, tally);
        for (uint32_t label = 0; label < profile.path_ns.count; label++)
            list_sample(model_labels(tally->model), label, profile.path_ns.items[label], false, &list);
        if (!list.stacks.count)
            message("the export is empty: there are no samples on the critical path. `ticktrail profile` records them");
        else if (profile.is_weighted)
            message("the wakers are unknown, so each sample is weighted by 1 / the threads running");
        export_note_gaps(export->input, tally->model);
        write_and_free(export, &list);
        profile_free(&profile);
    }
    tally_free(tally);
    return is_read;
}
