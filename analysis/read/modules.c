#include "analysis/read/modules.h"

#include "analysis/read/catalog.h"
#include "analysis/symbols/origin.h"
#include "base/alloc.h"
#include "base/parse.h"

#include <inttypes.h>

/* A file's times come from a coarser clock than a run's, and a JIT may write its map as it exits. */
#define END_SLACK_NS 2e9

void modules_free(modules_t *modules)
{
    for (size_t module = 0; module < modules->all.count; module++)
        binary_close(modules->all.items[module].binary);
    VECTOR_FREE(&modules->all);
    intern_free(&modules->texts);
    intern_free(&modules->facts);
    intern_free(&modules->frames);
    intern_free(&modules->builds);
    intern_free(&modules->layouts);
    map_free(&modules->members);
    map_free(&modules->meanings);
}

static const char *member(const cJSON *object, const char *key)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

static recorded_t recorded_of(const run_t *run, const cJSON *module)
{
    const char *const path = member(module, "path");
    recorded_t recorded = {.path = *path ? path : member(module, "name"),
                           .build_id = member(module, "build_id"),
                           .host = run_text(run, "host", ""),
                           .boot_id = run_text(run, "boot_id", "")};
    const double wall_ns = run_number(run, "totals.wall_ns", 0), uid = run_number(run, "uid", 0);
    recorded.uid = uid > 0 && uid < UINT32_MAX ? (uint32_t)uid : 0;
    if (tt_parse_count(run_text(run, "start.unix_ns", ""), &recorded.start_ns) && wall_ns > 0 && wall_ns < 1e18 &&
        strcmp(run_text(run, "state", ""), "running") != 0)
        recorded.end_ns = recorded.start_ns + (uint64_t)(wall_ns + END_SLACK_NS);
    return recorded;
}

/* On the live stream, a run's facts are replaced. */
static const char *copy(modules_t *modules, const char *text)
{
    return intern_text(&modules->facts, intern(&modules->facts, text, strlen(text)));
}

/* Two modules are one only if their code is. */
static uint32_t add_module(modules_t *modules, const run_t *run, const cJSON *listed)
{
    recorded_t recorded = recorded_of(run, listed);
    const uint32_t name = intern_printable(&modules->texts, text_of(member(listed, "name")));
    char *const build = *recorded.build_id ? xprintf("%" PRIu32 " %s", name, recorded.build_id)
                                           : xprintf("%" PRIu32 " %s %" PRIu32, name, recorded.path,
                                                     is_untouched_since_run(&recorded) ? 0 : run->index + 1);
    const uint32_t module = intern(&modules->builds, build, strlen(build));
    free(build);
    if (module >= modules->all.count) {
        recorded.path = copy(modules, recorded.path);
        recorded.build_id = copy(modules, recorded.build_id);
        recorded.host = copy(modules, recorded.host);
        recorded.boot_id = copy(modules, recorded.boot_id);
        *VECTOR_AT(&modules->all, module) =
            (module_t){.name = name, .recorded = recorded, .is_library = is_library_module(recorded.path)};
    }
    return module;
}

/* A layout's text is its modules' numbers, after one for whether it shows callers. */
uint32_t modules_layout(modules_t *modules, const run_t *run)
{
    VECTOR(uint32_t) numbers = {0};
    VECTOR_PUSH(&numbers, strcmp(run_text(run, "sites", "call-path"), "call-path") == 0);
    const cJSON *const list = cJSON_GetObjectItemCaseSensitive(run->info, "modules");
    for (const cJSON *listed = list ? list->child : NULL; listed; listed = listed->next)
        VECTOR_PUSH(&numbers, add_module(modules, run, listed));
    const size_t known = modules->layouts.texts.count;
    const uint32_t layout = intern(&modules->layouts, (const char *)numbers.items, numbers.count * sizeof(uint32_t));
    modules->members.value_size = sizeof(uint32_t);
    for (size_t i = numbers.count - 1; layout > known && i > 0; i--)
        *(uint32_t *)map_get(&modules->members, layout, modules->all.items[numbers.items[i]].name) = numbers.items[i];
    VECTOR_FREE(&numbers);
    return layout;
}

bool layout_shows_callers(const modules_t *modules, uint32_t layout)
{
    return *intern_text(&modules->layouts, layout);
}

uint32_t layout_module(const modules_t *modules, uint32_t layout, text_t name)
{
    const uint32_t text = intern_find(&modules->texts, name.start, name.length);
    const uint32_t *const module = text ? map_find(&modules->members, layout, text) : NULL;
    return module ? *module : 0;
}

uint32_t modules_add_frame(modules_t *modules, source_frame_t frame)
{
    return intern(&modules->frames, (const char *)&frame, sizeof frame);
}

source_frame_t modules_frame(const modules_t *modules, uint32_t number)
{
    source_frame_t frame = {0};
    if (number)
        memcpy(&frame, intern_text(&modules->frames, number), sizeof frame);
    return frame;
}

static uint32_t add_places(modules_t *modules, const module_t *module, const places_t *places)
{
    uint32_t frame = 0;
    for (size_t i = places->count; i-- > 0;) {
        const place_t *const place = &places->items[i];
        char *const stripped =
            place->function ? NULL : xprintf("%s+0x%" PRIx64, intern_text(&modules->texts, module->name), place->start);
        const source_frame_t added = {
            .function = intern_printable(&modules->texts, text_of(place->function ? place->function : stripped)),
            .file = place->file ? intern_printable(&modules->texts, text_of(place->file)) : 0,
            .line = place->line,
            .flags = (place->is_own ? FRAME_OWN : 0u) | (place->is_wrapper ? FRAME_WRAPPER : 0u) |
                     (stripped ? FRAME_STRIPPED : 0u) | (place->is_ambiguous ? FRAME_AMBIGUOUS : 0u) |
                     (place->lacks_lines ? FRAME_LACKS_LINES : 0u),
            .caller = frame};
        frame = added.function ? modules_add_frame(modules, added) : frame;
        free(stripped);
    }
    return frame;
}

static binary_t *binary_of(module_t *module)
{
    return module->binary ? module->binary : (module->binary = binary_open(&module->recorded));
}

static meanings_t *meanings_at(modules_t *modules, uint32_t module, uint64_t address)
{
    modules->meanings.value_size = sizeof(meanings_t);
    return map_get(&modules->meanings, module, address);
}

uint32_t module_look_up(modules_t *modules, uint32_t number, uint64_t address, meaning_t meaning)
{
    meanings_t *const meanings = meanings_at(modules, number, address);
    if (!(meanings->known & 1u << meaning)) {
        module_t *const module = &modules->all.items[number];
        binary_t *const binary = binary_of(module);
        const places_t *const places = meaning == AS_VARIABLE ? binary_variable(binary, address)
                                       : meaning == AS_ENTRY
                                           ? binary_entry(binary, address)
                                           : binary_instruction(binary, address - (meaning == AS_RETURN));
        meanings->frames[meaning] = add_places(modules, module, places);
        meanings->known |= 1u << meaning;
    }
    return meanings->frames[meaning];
}

lack_t module_lack(modules_t *modules, uint32_t number)
{
    module_t *const module = &modules->all.items[number];
    return module->has_stored ? module->stored_lack : binary_lack(binary_of(module));
}

bool module_accepts_stored(modules_t *modules, uint32_t number, lack_t lack)
{
    module_t *const module = &modules->all.items[number];
    if (lack != LACKS_NOTHING && (lack >= LACKS_FILE || binary_lack(binary_of(module)) == LACKS_NOTHING))
        return false;
    if (!module->has_stored || lack > module->stored_lack)
        module->stored_lack = lack;
    module->has_stored = true;
    return true;
}

void module_learn(modules_t *modules, uint32_t module, uint64_t address, meanings_t meanings)
{
    meanings_t *const known = meanings_at(modules, module, address);
    if (!known->known)
        *known = meanings;
}
