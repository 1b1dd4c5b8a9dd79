/* A libFuzzer target for the parsers of names. An input is ELF, or else what its first letter says. */
#include "analysis/read/folder.h"
#include "analysis/read/names_file.h"
#include "analysis/symbols/calls.h"
#include "analysis/symbols/debug_file.h"
#include "analysis/symbols/eh_frame.h"
#include "analysis/symbols/go_table.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/origin.h"
#include "analysis/symbols/perf_map.h"
#include "base/alloc.h"
#include "tests/check.h"

enum { ADDRESSES = 0x400, STEP = 13 };

static void check_printable(const char *text)
{
    for (; *text; text++)
        CHECK((unsigned char)*text >= ' ');
}

static void try_stored_names(text_t text)
{
    cJSON *const info = cJSON_Parse("{\"id\": \"1\", \"modules\": [{\"name\": \"app\", \"build_id\": \"ab\"}]}");
    const run_t run = {.info = info};
    modules_t modules = {0};
    const char *const problem = names_file_parse(&modules, text, &run, modules_layout(&modules, &run));
    CHECK(!problem || modules.meanings.count == 0);
    for (const map_entry_t *entry = NULL; (entry = map_next(&modules.meanings, entry));) {
        for (meaning_t meaning = 0; meaning < MEANING_COUNT; meaning++) {
            int depth = 0;
            for (uint32_t at = module_look_up(&modules, (uint32_t)entry->a, entry->b, meaning); at; depth++) {
                const source_frame_t frame = modules_frame(&modules, at);
                CHECK(frame.function && depth < DEEPEST_INLINING);
                check_printable(intern_text(&modules.texts, frame.function));
                check_printable(intern_text(&modules.texts, frame.file));
                at = frame.caller;
            }
        }
    }
    modules_free(&modules);
    cJSON_Delete(info);
}

static void try_perf_map(char *text, size_t size)
{
    FILE *const file = fmemopen(text, size, "r");
    perf_map_t map = {0};
    perf_map_read(&map, file);
    for (size_t i = 0; i < map.functions.count; i++)
        CHECK(strlen(perf_map_find(&map, map.functions.items[i].end - 1)) > 0);
    perf_map_free(&map);
    fclose(file);
}

static void try_name(const char *text)
{
    char *const name = name_of_symbol(text);
    CHECK(strlen(name) <= LONGEST_NAME);
    (void)(is_library_name(name) + is_library_source(text, name) + is_go_library(text, text) + is_library_module(text));
    free(name);
}

static void try_part_name(const char *text)
{
    part_t part;
    char *const path = part_from_name(text, &part) ? part_path("", part) : NULL;
    CHECK(!path || strcmp(path + 1, text) == 0);
    free(path);
}

static void try_elf(Elf *elf)
{
    size_t size;
    free(unpack_debug_sections(elf, &size));
    ranges_t functions = eh_frame_functions(elf);
    symbol_table_t symbols = symbol_table_read(elf, NULL);
    const go_table_t go = go_table_find(elf);
    places_t places = {0};
    for (uint64_t address = 0; address < ADDRESSES; address += STEP) {
        const range_t *const function = ranges_find(&functions, address);
        CHECK(!function || (function->start <= address && address < function->end));
        const char *const stub = plt_stub_at(elf, &symbols, address);
        CHECK(!stub || strlen(stub) < SIZE_MAX);
        (void)(may_be_return_address(elf, &symbols, address) + jump_target(elf, address));
        places.count = 0;
        go_table_locate(&go, go.text + address, &places);
        CHECK(places.count <= DEEPEST_INLINING);
    }
    VECTOR_FREE(&places);
    VECTOR_FREE(&functions);
    symbol_table_free(&symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const copy = memcpy(xcalloc(size + 1, 1), data, size);
    elf_version(EV_CURRENT);
    Elf *const elf = *copy == '\x7f' ? elf_memory(copy, size) : NULL;
    if (elf && elf_kind(elf) == ELF_K_ELF)
        try_elf(elf);
    else if (*copy == 's')
        try_stored_names((text_t){(const char *)data, size});
    else if (*copy == '0')
        try_perf_map(copy, size);
    else if (*copy == 'e')
        try_part_name(copy);
    else
        try_name(copy);
    elf_end(elf);
    free(copy);
    return 0;
}
