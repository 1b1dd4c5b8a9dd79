/* A summary's sites, spans, marks and gauges, and the critical path by site. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"
#include "base/intern.h"

#include <string.h>

/* Sites that resolve to the same line, by the same callers and for the same request, are one entry. */
typedef struct {
    summary_t *summary;
    intern_t keys;            /* numbered as the entries are, from 1 */
    VECTOR(uint32_t) numbers; /* by label */
    VECTOR(link_t) path;      /* likewise */
} site_index_t;

/* For a site: in a table, and in a sentence. */
typedef struct {
    const char *label, *words;
} stand_in_t;

static char *join_frames(const site_t *site, bool as_key)
{
    char *const own = xprintf("%s%s", site->label, as_key && site->file ? site->file : "");
    if (!site->caller || !site->function)
        return own;
    char *const callers = join_frames(site->caller, as_key);
    char *const all = xprintf("%s < %s", own, callers);
    free(own);
    free(callers);
    return all;
}

/* A unit has no site if the program exited during it, or if its scheduler gave none. */
static const stand_in_t *stand_in_for(const tally_t *tally, const site_t *site, const label_t *label, role_t role)
{
    static const stand_in_t start = {"(the program's start)", "the work at the program's start"},
                            end = {"(the program's end)", "the work up to the program's end"},
                            cut = {"(the snapshot's end)", "the work up to the snapshot's end"},
                            none = {"(no site)", "the work that has no site"};
    if (role == ROLE_STARTUP)
        return &start;
    if (*site->raw)
        return NULL;
    if (!label->name && tally->unfinished.count)
        return model_totals(tally->model)->is_snapshot ? &cut : &end;
    return role == ROLE_PROCESS_EXIT ? &end : &none;
}

static entry_t *entry_of(site_index_t *index, uint32_t id)
{
    const tally_t *const tally = index->summary->tally;
    entries_t *const sites = &index->summary->sites;
    const label_t *const label = labels_get(model_labels(tally->model), id);
    const site_t *const site = input_site(tally->input, label->site);
    const char *const request = input_name(tally->input, label->name);
    char *const frames = join_frames(site, true), *const key = xprintf("%s\n%s", frames, request);
    const uint32_t number = *VECTOR_AT(&index->numbers, id) = intern(&index->keys, key, strlen(key));
    free(frames);
    free(key);
    const role_t role = model_role(tally->model, label->name);
    const stand_in_t *const stand_in = stand_in_for(tally, site, label, role);
    if (number > sites->count)
        VECTOR_PUSH(sites, (entry_t){.label = stand_in ? xstrdup(stand_in->label) : join_frames(site, false),
                                     .words = stand_in ? stand_in->words : NULL,
                                     .request = role == ROLE_STARTUP ? "" : request,
                                     .role = role,
                                     .site = site,
                                     .number = number});
    return &sites->items[number - 1];
}

static void add_link(void *context, const link_t *link)
{
    link_t *const sum = VECTOR_AT(&((site_index_t *)context)->path, link->label);
    sum->work_ns += link->work_ns;
    sum->wait_ns += link->wait_ns;
}

static void add_path(site_index_t *index)
{
    const tally_t *const tally = index->summary->tally;
    path_visit(tally->path, add_link, index);
    index->summary->path = path_chain(tally->path);
    for (uint32_t id = 0; id < index->path.count; id++) {
        const link_t *const part = &index->path.items[id];
        const label_t *const label = labels_get(model_labels(tally->model), id);
        if (label->kind != LABEL_UNIT || (!part->work_ns && !(label->site && part->wait_ns)))
            continue;
        entry_t *const entry = entry_of(index, id);
        entry->path_work_ns += part->work_ns;
        entry->path_wait_ns += part->wait_ns;
    }
    VECTOR_FREE(&index->path);
}

/* Once the entries have stopped moving. */
static void index_by_label(const site_index_t *index)
{
    summary_t *const summary = index->summary;
    VECTOR(const entry_t *) by_number = {0};
    for (size_t i = 0; i < summary->sites.count; i++)
        *VECTOR_AT(&by_number, summary->sites.items[i].number) = &summary->sites.items[i];
    for (size_t id = 0; id < index->numbers.count; id++)
        if (index->numbers.items[id] && index->numbers.items[id] < by_number.count)
            *VECTOR_AT(&summary->site_of_label, id) = by_number.items[index->numbers.items[id]];
    VECTOR_FREE(&by_number);
}

const char *work_before(const summary_t *summary, const entry_t *entry)
{
    if (entry->words)
        return entry->words;
    const bool ends_task = entry->role == ROLE_THREAD_EXIT || entry->role == ROLE_TASK_END;
    return summary->totals->has_scheduler ? "the work that ends at " : ends_task ? "the work of " : "the work before ";
}

static int by_time(const void *left, const void *right)
{
    const entry_t *const a = left, *const b = right;
    /* Starting and ending MPI takes long, but says nothing about the program. */
    const bool is_set_up[] = {role_is_mpi(a->role) && !role_is_mpi_call(a->role),
                              role_is_mpi(b->role) && !role_is_mpi_call(b->role)};
    if (is_set_up[0] != is_set_up[1])
        return is_set_up[0] ? 1 : -1;
    return a->sums.total_ns != b->sums.total_ns ? COMPARE(b->sums.total_ns, a->sums.total_ns)
           : strcmp(a->label, b->label)         ? strcmp(a->label, b->label)
                                                : strcmp(a->request, b->request);
}

static int by_path_work(const void *left, const void *right)
{
    const entry_t *const a = *(const entry_t *const *)left, *const b = *(const entry_t *const *)right;
    if (a->path_work_ns != b->path_work_ns)
        return COMPARE(b->path_work_ns, a->path_work_ns);
    return a->path_wait_ns != b->path_wait_ns ? COMPARE(b->path_wait_ns, a->path_wait_ns) : strcmp(a->label, b->label);
}

void summary_add_sites(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    site_index_t index = {.summary = summary};
    for (uint32_t id = 0; id < tally->sites.count; id++) {
        if (!tally->sites.items[id])
            continue;
        entry_t *const entry = entry_of(&index, id);
        sums_merge(&entry->sums, tally->sites.items[id]);
        entry->sums.knows_blocked = summary->knows_blocked;
        summary->units += tally->sites.items[id]->count;
    }
    add_path(&index);
    intern_free(&index.keys);
    if (tally->unfinished.count)
        VECTOR_PUSH(&summary->sites, (entry_t){.label = xstrdup("(still running)"),
                                               .words = "the work that was still running at the end",
                                               .request = "",
                                               .sums = tally->unfinished});
    VECTOR_SORT(&summary->sites, by_time);
    for (size_t i = 0; i < summary->sites.count; i++)
        if (summary->sites.items[i].path_work_ns || summary->sites.items[i].path_wait_ns)
            VECTOR_PUSH(&summary->path_sites, &summary->sites.items[i]);
    VECTOR_SORT(&summary->path_sites, by_path_work);
    index_by_label(&index);
    VECTOR_FREE(&index.numbers);
}

void summary_add_spans(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    for (uint32_t name = 0; name < tally->spans.count; name++) {
        const sums_t *const sums = tally->spans.items[name];
        if (!sums)
            continue;
        entry_t entry = {.label = xstrdup(input_name(tally->input, name)),
                         .request = "",
                         .role = model_role(tally->model, name),
                         .site = input_site(tally->input, sums->other)};
        sums_merge(&entry.sums, sums);
        VECTOR_PUSH(&summary->spans, entry);
    }
    VECTOR_SORT(&summary->spans, by_time);
}

static int by_count(const void *left, const void *right)
{
    const mark_row_t *const a = left, *const b = right;
    return a->sums->count != b->sums->count ? COMPARE(b->sums->count, a->sums->count) : strcmp(a->name, b->name);
}

void summary_add_marks(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    for (const map_entry_t *entry = NULL; (entry = map_next(&tally->marks, entry));) {
        const mark_sums_t *const sums = entry->value;
        mark_rows_t *const rows = entry->a == TT_MARK ? &summary->marks : &summary->gauges;
        VECTOR_PUSH(rows, (mark_row_t){input_name(tally->input, (uint32_t)entry->b),
                                       input_site(tally->input, sums->site), sums});
    }
    VECTOR_SORT(&summary->marks, by_count);
    VECTOR_SORT(&summary->gauges, by_count);
}
