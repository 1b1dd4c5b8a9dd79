#include "analysis/read/sites.h"

#include "base/alloc.h"

#include <stdio.h>

/* Splits MODULE+0xOFFSET, which ends at a `;` or the text's end. */
static bool parse_frame(const char *frame, text_t *module, uint64_t *address)
{
    const size_t length = strcspn(frame, ";");
    const char *const plus = memrchr(frame, '+', length);
    if (!plus || strncmp(plus, "+0x", 3) != 0)
        return false;
    const size_t digits = strspn(plus + 3, "0123456789abcdefABCDEF");
    *module = (text_t){frame, (size_t)(plus - frame)};
    *address = strtoull(plus + 3, NULL, 16);
    return digits > 0 && digits <= 16 && plus + 3 + digits == frame + length;
}

static const char *next_frame(const char *frame)
{
    const char *const separator = strchr(frame, ';');
    return separator ? separator + 1 : NULL;
}

static const char *member(const cJSON *object, const char *key)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

static const cJSON *find_module(const run_t *run, text_t name)
{
    const cJSON *const modules = cJSON_GetObjectItemCaseSensitive(run->info, "modules");
    for (const cJSON *module = modules ? modules->child : NULL; module; module = module->next) {
        const char *const known = member(module, "name");
        if (strlen(known) == name.length && memcmp(known, name.start, name.length) == 0)
            return module;
    }
    return NULL;
}

/* Equal for two modules only if their code is. To be freed. */
static char *build_of(const run_t *run, const cJSON *module)
{
    const char *const id = member(module, "build_id");
    return *id ? xstrdup(id) : xprintf("%u %s", run->info ? run->index + 1 : 0, member(module, "path"));
}

static uint32_t identify(sites_t *sites, const run_t *run, const char *text)
{
    char *identity = xstrdup(text);
    for (const char *frame = text; frame; frame = next_frame(frame)) {
        text_t module;
        uint64_t address;
        if (!parse_frame(frame, &module, &address))
            continue;
        char *const build = build_of(run, find_module(run, module));
        char *const longer = xprintf("%s\n%s", identity, build);
        free(build);
        free(identity);
        identity = longer;
    }
    const uint32_t id = intern(&sites->identities, identity, strlen(identity));
    free(identity);
    return id;
}

uint32_t sites_id(sites_t *sites, const run_t *run, text_t spelling)
{
    const uint32_t text = intern_printable(&sites->texts, spelling);
    const uint32_t *const known = map_find(&sites->ids, run->index, text);
    if (known)
        return *known;
    const uint32_t id = identify(sites, run, intern_text(&sites->texts, text));
    site_entry_t *const entry = VECTOR_AT(&sites->entries, id);
    if (!entry->run)
        *entry = (site_entry_t){run, text, NULL};
    sites->ids.value_size = sizeof id;
    return *(uint32_t *)map_get(&sites->ids, run->index, text) = id;
}

static binary_t *binary_of(sites_t *sites, catalog_t *catalog, const run_t *run, text_t name)
{
    const cJSON *const module = find_module(run, name);
    if (!module) {
        if (run->info)
            catalog_note(catalog, "run.json does not list the module %s, so its sites stay raw", excerpt(name).text);
        else
            catalog_note(catalog,
                         "sites stay raw without the run's run.json. Name that file after the input to resolve them");
        return NULL;
    }
    char *const build = build_of(run, module);
    const uint32_t id = intern(&sites->builds, build, strlen(build));
    free(build);
    binary_t **const binary = VECTOR_AT(&sites->binaries, id);
    if (!*binary) {
        const char *const path = member(module, "path");
        const recorded_t recorded = {*path ? path : member(module, "name"), member(module, "build_id"),
                                     run_text(run, "host", ""), run_text(run, "start.unix_ns", "")};
        *binary = binary_open(&recorded);
    }
    return *binary;
}

/* Takes over `text`, which may be NULL. */
static const char *keep(sites_t *sites, char *text)
{
    const char *const kept =
        text ? intern_text(&sites->strings, intern_printable(&sites->strings, text_of(text))) : NULL;
    free(text);
    return kept;
}

static void resolve_frame(sites_t *sites, catalog_t *catalog, const run_t *run, site_t *site, bool alone)
{
    text_t module;
    uint64_t address;
    const char *const frame = keep(sites, xstrndup(site->raw, strcspn(site->raw, ";")));
    site->label = frame;
    if (!parse_frame(frame, &module, &address)) {
        site->function = *frame && strncmp(frame, "0x", 2) != 0 ? frame : NULL;
        return;
    }
    binary_t *const binary = binary_of(sites, catalog, run, module);
    const place_t place = binary ? binary_locate(binary, address, alone) : (place_t){0};
    const char *const remark = binary ? binary_remark(binary, &place) : NULL;
    if (remark)
        catalog_note(catalog, "%s", remark);
    site->function = keep(sites, place.function);
    site->file = keep(sites, place.file);
    site->line = place.line;
    site->module = keep(sites, xstrndup(module.start, module.length));
    site->is_own = strncmp(site->module, "lib", 3) != 0;
    if (site->function)
        site->label = keep(sites, site->file ? xprintf("%s (%s:%u)", site->function, basename(site->file), site->line)
                                             : xprintf("%s (%s)", site->function, frame));
}

const site_t *sites_resolve(sites_t *sites, catalog_t *catalog, uint32_t id)
{
    static const site_t none = {.raw = "", .label = "(no site)"};
    if (id == 0)
        return &none;
    site_entry_t *const entry = &sites->entries.items[id];
    if (entry->frames)
        return entry->frames;
    const char *const text = intern_text(&sites->texts, entry->text);
    size_t count = 0;
    for (const char *frame = text; frame; frame = next_frame(frame))
        count++;
    site_t *site = entry->frames = xcalloc(count, sizeof *site);
    for (const char *frame = text; frame; frame = next_frame(frame), site++) {
        *site = (site_t){.raw = frame, .caller = next_frame(frame) ? site + 1 : NULL};
        resolve_frame(sites, catalog, entry->run, site, count == 1);
    }
    return entry->frames;
}

void sites_free(sites_t *sites)
{
    for (size_t id = 0; id < sites->entries.count; id++)
        free(sites->entries.items[id].frames);
    for (size_t build = 0; build < sites->binaries.count; build++)
        binary_close(sites->binaries.items[build]);
    VECTOR_FREE(&sites->entries);
    VECTOR_FREE(&sites->binaries);
    map_free(&sites->ids);
    intern_free(&sites->texts);
    intern_free(&sites->identities);
    intern_free(&sites->builds);
    intern_free(&sites->strings);
}
