/* The critical path's data: its links in time, and each site's waits by kind. */
#include "base/alloc.h"
#include "cli/output/html/gather.h"
#include "cli/output/json/values.h"

typedef VECTOR(link_t) links_t;

typedef struct {
    uint64_t ns[SEGMENT_KIND_COUNT];
} split_t;

static void collect(void *context, const link_t *link)
{
    if (link->kind != LINK_SAMPLE && (link->work_ns || link->wait_ns))
        VECTOR_PUSH((links_t *)context, *link);
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const link_t *)left)->start, ((const link_t *)right)->start);
}

/* Samples part a stretch of work into many links. */
static void join_links(links_t *links)
{
    size_t count = 0;
    for (size_t i = 0; i < links->count; i++) {
        const link_t *const link = &links->items[i];
        link_t *const last = count ? &links->items[count - 1] : NULL;
        if (last && last->end == link->start && last->kind == link->kind && last->lane == link->lane &&
            last->label == link->label) {
            last->end = link->end;
            last->work_ns += link->work_ns;
            last->wait_ns += link->wait_ns;
        } else {
            links->items[count++] = *link;
        }
    }
    links->count = count;
}

/* Summed links overlap. Those that do share their whole time, which they then fill evenly and without gaps. */
static void spread_links(const links_t *links)
{
    for (size_t first = 0, next; first < links->count; first = next) {
        uint64_t end = links->items[first].end;
        for (next = first + 1; next < links->count && links->items[next].start < end; next++)
            end = max_u64(end, links->items[next].end);
        for (size_t i = first; i < next; i++) {
            links->items[i].start = links->items[first].start;
            links->items[i].end = end;
        }
    }
}

/* Gives each row of the report's `critical_path.sites` a `time_ns`, by the labels that the summary counts for it. */
static void split_sites(const cJSON *root, const summary_t *summary, const links_t *links, const labels_t *labels)
{
    VECTOR(bool) works = {0};
    for (size_t i = 0; i < links->count; i++)
        *VECTOR_AT(&works, links->items[i].label) |= links->items[i].work_ns != 0;
    split_t *const splits = xcalloc(summary->sites.count + 1, sizeof *splits);
    for (size_t i = 0; i < links->count; i++) {
        const link_t *const link = &links->items[i];
        const entry_t *const entry =
            link->label < summary->site_of_label.count ? summary->site_of_label.items[link->label] : NULL;
        if (entry && (labels_get(labels, link->label)->site || *VECTOR_AT(&works, link->label)))
            splits[entry - summary->sites.items].ns[link->kind] += link->work_ns + link->wait_ns;
    }
    size_t row = 0;
    cJSON *site;
    cJSON_ArrayForEach(
        site, cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(root, "critical_path"), "sites"))
    {
        const split_t *const split = &splits[summary->path_sites.items[row++] - summary->sites.items];
        cJSON *const times = cJSON_AddObjectToObject(site, "time_ns");
        for (size_t kind = 0; kind < SEGMENT_KIND_COUNT; kind++)
            json_add_if(times, segment_names[kind].key, split->ns[kind], split->ns[kind]);
    }
    free(splits);
    VECTOR_FREE(&works);
}

void add_path(cJSON *root, pack_t *pack)
{
    links_t links = {0};
    path_visit(pack->summary->tally->path, collect, &links);
    VECTOR_SORT(&links, by_start);
    join_links(&links);
    spread_links(&links);
    split_sites(root, pack->summary, &links, pack->labels);
    for (size_t i = 0; i < links.count; i++) {
        const link_t *const link = &links.items[i];
        pack_number(pack, link->lane);
        pack_times(pack, link->start, link->end);
        pack_number(pack, link->kind);
        pack_label(pack, link->label);
        pack_number(pack, elapsed(link->work_ns + link->wait_ns, link->end - link->start));
    }
    VECTOR_FREE(&links);
    cJSON *const path = cJSON_AddObjectToObject(root, "path");
    pack_table(pack, path, "links", "lane start end detail name place others");
    cJSON *const kinds = cJSON_AddArrayToObject(path, "kinds");
    for (size_t kind = 0; kind < SEGMENT_KIND_COUNT; kind++) {
        cJSON *const item = json_add_item(kinds);
        cJSON_AddStringToObject(item, "key", segment_names[kind].key);
        cJSON_AddStringToObject(item, "title", segment_names[kind].title);
    }
}
