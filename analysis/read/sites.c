#include "analysis/read/sites.h"

recorded_frame_t sites_frame(const sites_t *sites, uint32_t layout, const char *text)
{
    const size_t length = strcspn(text, ";");
    recorded_frame_t frame = {.text = {text, length}, .next = text[length] ? text + length + 1 : NULL};
    const char *const plus = memrchr(text, '+', length);
    if (!plus || strncmp(plus, "+0x", 3) != 0)
        return frame;
    const size_t digits = strspn(plus + 3, "0123456789abcdefABCDEF");
    if (digits == 0 || digits > 16 || plus + 3 + digits != text + length)
        return frame;
    frame.module_name = (text_t){text, (size_t)(plus - text)};
    frame.module = layout_module(&sites->modules, layout, frame.module_name);
    frame.address = strtoull(plus + 3, NULL, 16);
    return frame;
}

static uint32_t builds_of(sites_t *sites, uint32_t layout, const char *text)
{
    VECTOR(uint32_t) modules = {0};
    VECTOR_PUSH(&modules, strchr(text, ';') && layout_shows_callers(&sites->modules, layout));
    for (recorded_frame_t frame = {.next = text}; frame.next;) {
        frame = sites_frame(sites, layout, frame.next);
        VECTOR_PUSH(&modules, frame.module);
    }
    const uint32_t builds = intern(&sites->builds, (const char *)modules.items, modules.count * sizeof(uint32_t));
    VECTOR_FREE(&modules);
    return builds;
}

static uint32_t add_entry(sites_t *sites, site_entry_t entry)
{
    const size_t id = sites->entries.count ? sites->entries.count : 1;
    *VECTOR_AT(&sites->entries, id) = entry;
    return (uint32_t)id;
}

static uint32_t *id_in(map_t *ids, uint32_t key, uint32_t text)
{
    ids->value_size = sizeof(uint32_t);
    return map_get(ids, key, text);
}

static uint32_t identify(sites_t *sites, const run_t *run, uint32_t layout, uint32_t text)
{
    const site_entry_t entry = {text, run->index, layout, builds_of(sites, layout, intern_text(&sites->texts, text)),
                                0};
    first_use_t *const first = VECTOR_AT(&sites->first_uses, text);
    if (!first->id) {
        *first = (first_use_t){layout, add_entry(sites, entry)};
        return first->id;
    }
    uint32_t *const id = sites->entries.items[first->id].builds == entry.builds
                             ? &first->id
                             : id_in(&sites->by_builds, entry.builds, text);
    if (!*id)
        *id = add_entry(sites, entry);
    return *id_in(&sites->by_layout, layout, text) = *id;
}

uint32_t sites_id(sites_t *sites, const run_t *run, uint32_t layout, text_t spelling)
{
    const uint32_t text = intern_printable(&sites->texts, spelling);
    if (text < sites->first_uses.count && sites->first_uses.items[text].layout == layout)
        return sites->first_uses.items[text].id;
    const uint32_t *const known = map_find(&sites->by_layout, layout, text);
    return known ? *known : identify(sites, run, layout, text);
}

void sites_free(sites_t *sites)
{
    modules_free(&sites->modules);
    intern_free(&sites->texts);
    intern_free(&sites->builds);
    VECTOR_FREE(&sites->first_uses);
    map_free(&sites->by_layout);
    map_free(&sites->by_builds);
    VECTOR_FREE(&sites->entries);
}
