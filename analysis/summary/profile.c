#include "analysis/summary/profile.h"

#include <string.h>

typedef VECTOR(link_t) links_t;
typedef VECTOR(const site_t *) frame_list_t;

typedef struct {
    profile_t *profile;
    const tally_t *tally;
    labels_t *labels;
    frame_list_t frames;
} maker_t;

static void add_link(void *context, const link_t *link)
{
    link_t *const sum = VECTOR_AT((links_t *)context, link->label);
    sum->work_ns += link->work_ns;
    sum->wait_ns += link->wait_ns;
    sum->blocked_ns += link->blocked_ns;
    sum->ready_ns += link->ready_ns;
}

/* Returns whether the stack is cut. */
static bool list_frames(maker_t *maker, uint32_t label)
{
    frames_t frames = frames_of(maker->labels, label);
    maker->frames.count = 0;
    for (const site_t *frame; (frame = frames_next(&frames));)
        VECTOR_PUSH(&maker->frames, frame);
    return frames.is_cut;
}

static void note_hosts(maker_t *maker)
{
    for (size_t i = 0; i + 1 < maker->frames.count; i++) {
        const site_t *const frame = maker->frames.items[i];
        if (!frame->is_inlined)
            continue;
        const char *const host = maker->frames.items[i + 1]->function;
        const bool is_new = !map_find(&maker->profile->hosts, (uintptr_t)frame->function, 0);
        const char **const known = map_get(&maker->profile->hosts, (uintptr_t)frame->function, 0);
        *known = is_new || *known == host ? host : NULL;
    }
}

/* A function that was inlined at its only call is a part of the program like any other. One from a header, or with
 * many callers, is a helper, and says less than its caller does. */
static bool is_helper(const maker_t *maker, const site_t *frame)
{
    const char *const *const host = map_find(&maker->profile->hosts, (uintptr_t)frame->function, 0);
    return !host || !*host || site_is_in_header(frame);
}

/* Of the frames from `first` to `last`, which share one address. */
static const site_t *choose_frame(const maker_t *maker, size_t first, size_t last)
{
    const site_t *chosen = maker->frames.items[last];
    for (size_t i = last; i-- > first;) {
        const site_t *const frame = maker->frames.items[i];
        if (frame->is_own && chosen->is_own && is_helper(maker, frame))
            break;
        chosen = frame->is_own ? frame : chosen;
    }
    return chosen;
}

static blame_t blame_frames(const maker_t *maker)
{
    blame_t blame = {0};
    for (size_t first = 0, last = 0; last < maker->frames.count && !blame.own; last++) {
        if (maker->frames.items[last]->is_inlined && last + 1 < maker->frames.count)
            continue;
        const site_t *const chosen = choose_frame(maker, first, last);
        blame.self = blame.self ? blame.self : chosen;
        blame.own = chosen->is_own ? chosen : NULL;
        first = last + 1;
    }
    blame.own = blame.own ? blame.own : blame.self;
    return blame;
}

blame_t profile_blame(const profile_t *profile, labels_t *labels, uint32_t label)
{
    maker_t maker = {(profile_t *)profile, .labels = labels};
    list_frames(&maker, label);
    const blame_t blame = blame_frames(&maker);
    VECTOR_FREE(&maker.frames);
    return blame;
}

static code_row_t *row_of(const maker_t *maker, map_t *rows, const void *key, uint32_t label, const site_t *frame)
{
    const uint32_t program = labels_get(maker->labels, label)->program;
    code_row_t *const row = map_get(rows, (uintptr_t)key, program);
    if (!row->frame)
        *row = (code_row_t){frame, .program = input_name(maker->tally->input, program)};
    return row;
}

static void add_times(uint64_t sums[SCOPES], const uint64_t ns[SCOPES])
{
    for (size_t scope = 0; scope < SCOPES; scope++)
        sums[scope] += ns[scope];
}

static void add_sample(maker_t *maker, uint32_t label, const uint64_t ns[SCOPES])
{
    profile_t *const profile = maker->profile;
    profile->cut_ns += list_frames(maker, label) ? ns[IN_ALL] : 0;
    add_times(profile->sampled_ns, ns);
    const blame_t blame = *VECTOR_AT(&profile->blames, label) = blame_frames(maker);
    for (size_t i = 0; i < maker->frames.count; i++) {
        const site_t *const frame = maker->frames.items[i];
        code_row_t *const row = row_of(maker, &profile->function_rows, frame->function, label, frame);
        if (row->counted_for == label)
            continue;
        row->counted_for = label;
        add_times(row->total_ns, ns);
        if (ns[IN_ALL] + ns[ON_PATH] > row->frame_ns) {
            row->frame_ns = ns[IN_ALL] + ns[ON_PATH];
            row->frame = frame;
        }
    }
    if (!blame.own)
        return;
    add_times(row_of(maker, &profile->function_rows, blame.self->function, label, blame.self)->self_ns, ns);
    add_times(row_of(maker, &profile->function_rows, blame.own->function, label, blame.own)->own_ns, ns);
    if (blame.own->line && blame.own->is_own)
        add_times(row_of(maker, &profile->line_rows, blame.own->label, label, blame.own)->self_ns, ns);
}

static int by_time_in(const void *left, const void *right, void *context)
{
    const code_row_t *const a = *(code_row_t *const *)left, *const b = *(code_row_t *const *)right;
    const scope_t scope = *(const scope_t *)context;
    if (a->self_ns[scope] != b->self_ns[scope])
        return COMPARE(b->self_ns[scope], a->self_ns[scope]);
    if (a->total_ns[scope] != b->total_ns[scope])
        return COMPARE(b->total_ns[scope], a->total_ns[scope]);
    const int order = strcmp(a->frame->label, b->frame->label);
    return order ? order : strcmp(a->program, b->program);
}

static void list_rows(const map_t *rows, scope_t scope, code_rows_t *list)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(rows, entry));) {
        code_row_t *const row = entry->value;
        if (row->self_ns[scope] || row->total_ns[scope])
            VECTOR_PUSH(list, row);
    }
    if (list->count)
        qsort_r(list->items, list->count, VECTOR_ITEM_SIZE(list), by_time_in, &scope);
}

/* By chance, the samples on the path can add up to more than its work. */
static void weigh_path(profile_t *profile, const tally_t *tally, const links_t *links)
{
    const chain_t *const path = path_chain(tally->path);
    const uint64_t work_ns = path ? path->ns[SEGMENT_WORK] : 0;
    profile->is_weighted = path && model_totals(tally->model)->kernel == KERNEL_USER &&
                           profile_waited(profile, REASON_UNKNOWN) > (path->end - path->start) / 10;
    uint64_t total = 0;
    for (size_t label = 0; label < tally->samples.count; label++) {
        const sampled_t *const sampled = &tally->samples.items[label];
        const uint64_t on_path = sampled->ns && label < links->count ? links->items[label].work_ns : 0;
        total += *VECTOR_AT(&profile->path_ns, label) = profile->is_weighted ? sampled->weighted_ns : on_path;
    }
    if (profile->is_weighted)
        return;
    profile->unsampled_ns = elapsed(total, work_ns);
    for (size_t label = 0; total > work_ns && label < profile->path_ns.count; label++)
        profile->path_ns.items[label] =
            (uint64_t)((double)profile->path_ns.items[label] / (double)total * (double)work_ns);
}

static int by_path_work(const void *left, const void *right)
{
    const program_row_t *const a = left, *const b = right;
    const scope_t scope = a->work_ns[ON_PATH] != b->work_ns[ON_PATH] ? ON_PATH : IN_ALL;
    return a->work_ns[scope] != b->work_ns[scope] ? COMPARE(b->work_ns[scope], a->work_ns[scope])
                                                  : strcmp(a->name, b->name);
}

static void add_programs(const maker_t *maker, const links_t *links)
{
    profile_t *const profile = maker->profile;
    VECTOR(uint64_t) on_path = {0};
    for (uint32_t id = 1; id < labels_limit(maker->labels); id++) {
        const label_t *const label = labels_get(maker->labels, id);
        if (profile->is_weighted ? id < profile->path_ns.count : label->kind != LABEL_SAMPLE && id < links->count)
            *VECTOR_AT(&on_path, label->program) +=
                profile->is_weighted ? profile->path_ns.items[id] : links->items[id].work_ns;
    }
    for (uint32_t name = 1; name < maker->tally->program_ns.count; name++)
        if (maker->tally->program_ns.items[name])
            VECTOR_PUSH(&profile->programs, (program_row_t){input_name(maker->tally->input, name),
                                                            {maker->tally->program_ns.items[name],
                                                             name < on_path.count ? on_path.items[name] : 0}});
    VECTOR_SORT(&profile->programs, by_path_work);
    VECTOR_FREE(&on_path);
}

void profile_make(profile_t *profile, const tally_t *tally)
{
    *profile = (profile_t){
        .function_rows = MAP_OF(code_row_t), .line_rows = MAP_OF(code_row_t), .hosts = MAP_OF(const char *)};
    maker_t maker = {profile, tally, model_labels(tally->model), .frames = {0}};
    links_t links = {0};
    path_visit(tally->path, add_link, &links);
    profile_add_waits(profile, tally, links.items, links.count);
    weigh_path(profile, tally, &links);
    for (uint32_t label = 0; label < tally->samples.count; label++) {
        if (tally->samples.items[label].ns || tally->samples.items[label].spin_ns) {
            list_frames(&maker, label);
            note_hosts(&maker);
        }
    }
    for (uint32_t label = 0; label < tally->samples.count; label++)
        if (tally->samples.items[label].ns)
            add_sample(&maker, label,
                       (const uint64_t[SCOPES]){tally->samples.items[label].ns, profile->path_ns.items[label]});
    for (scope_t scope = 0; scope < SCOPES; scope++)
        list_rows(&profile->function_rows, scope, &profile->functions[scope]);
    list_rows(&profile->line_rows, ON_PATH, &profile->lines);
    add_programs(&maker, &links);
    VECTOR_FREE(&maker.frames);
    VECTOR_FREE(&links);
}

void profile_free(profile_t *profile)
{
    for (scope_t scope = 0; scope < SCOPES; scope++)
        VECTOR_FREE(&profile->functions[scope]);
    VECTOR_FREE(&profile->lines);
    VECTOR_FREE(&profile->waits);
    VECTOR_FREE(&profile->programs);
    VECTOR_FREE(&profile->path_ns);
    VECTOR_FREE(&profile->blames);
    map_free(&profile->function_rows);
    map_free(&profile->line_rows);
    map_free(&profile->hosts);
}
