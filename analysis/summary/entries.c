/* A summary's sites and spans, and the critical path by site. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"
#include "base/intern.h"

#include <string.h>

/* Sites that resolve to the same line, by the same callers, are one entry. */
typedef struct {
    summary_t *summary;
    intern_t keys; /* numbered as the entries are, from 1 */
} site_index_t;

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
static bool siteless_units_end_the_program(const tally_t *tally)
{
    const sums_t *const ended = tally->sites.count ? tally->sites.items[0] : NULL;
    return ended && ended->count ? model_role(tally->model, ended->other) == ROLE_PROCESS_EXIT
                                 : tally->unfinished.count > 0;
}

static char *label_of(const tally_t *tally, const site_t *site)
{
    return !*site->raw && siteless_units_end_the_program(tally) ? xstrdup("(the program's end)")
                                                                : join_frames(site, false);
}

static entry_t *entry_of(site_index_t *index, uint32_t id)
{
    entries_t *const sites = &index->summary->sites;
    const site_t *const site = input_site(index->summary->tally->input, id);
    char *const key = join_frames(site, true);
    const uint32_t number = intern(&index->keys, key, strlen(key));
    free(key);
    if (number > sites->count)
        VECTOR_PUSH(sites, (entry_t){.label = label_of(index->summary->tally, site), .request = "", .site = site});
    return &sites->items[number - 1];
}

static void add_link(void *context, const link_t *link)
{
    entry_t *const entry = VECTOR_AT((entries_t *)context, link->label);
    entry->path_work_ns += link->work_ns;
    entry->path_wait_ns += link->wait_ns;
    entry->path_blocked_ns += link->blocked_ns;
}

static void add_path(site_index_t *index)
{
    entries_t by_id = {0};
    path_visit(index->summary->tally->path, add_link, &by_id);
    index->summary->path = path_chain(index->summary->tally->path);
    for (uint32_t id = 0; id < by_id.count; id++) {
        const entry_t *const part = &by_id.items[id];
        if (!part->path_work_ns && !(id && part->path_wait_ns))
            continue;
        entry_t *const entry = entry_of(index, id);
        entry->path_work_ns += part->path_work_ns;
        entry->path_wait_ns += part->path_wait_ns;
        entry->path_blocked_ns += part->path_blocked_ns;
    }
    VECTOR_FREE(&by_id);
}

static int by_time(const void *left, const void *right)
{
    const entry_t *const a = left, *const b = right;
    return a->sums.total_ns != b->sums.total_ns ? COMPARE(b->sums.total_ns, a->sums.total_ns)
                                                : strcmp(a->label, b->label);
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
        entry->request = input_name(tally->input, entry->sums.other);
        entry->role = model_role(tally->model, entry->sums.other);
        entry->sums.knows_blocked = summary->knows_blocked;
        summary->units += tally->sites.items[id]->count;
    }
    add_path(&index);
    intern_free(&index.keys);
    if (tally->unfinished.count)
        VECTOR_PUSH(&summary->sites,
                    (entry_t){.label = xstrdup("(still running)"), .request = "", .sums = tally->unfinished});
    VECTOR_SORT(&summary->sites, by_time);
    for (size_t i = 0; i < summary->sites.count; i++)
        if (summary->sites.items[i].path_work_ns || summary->sites.items[i].path_wait_ns)
            VECTOR_PUSH(&summary->path_sites, &summary->sites.items[i]);
    VECTOR_SORT(&summary->path_sites, by_path_work);
    /* Estimates of CPU time can put it past these limits. */
    summary->longest_ns =
        min_u64(path_longest_work_ns(tally->path), min_u64(summary->wall_ns, summary->ns[PHASE_WORK]));
    summary->parallelism = share_of(summary->ns[PHASE_WORK], summary->longest_ns);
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
