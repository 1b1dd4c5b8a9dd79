#include "analysis/symbols/go_table.h"

#include "analysis/symbols/origin.h"
#include "base/alloc.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

/* Words of runtime.pcHeader and runtime.moduledata. */
enum { HEADER_COUNT = 1, HEADER_NAMES = 4, HEADER_UNITS, HEADER_FILES, HEADER_VALUES, HEADER_FUNCTIONS };
enum { MODULE_HEADER, MODULE_NAMES, MODULE_TEXT = 22, MODULE_DATA_1_18 = 38, MODULE_DATA_1_20 = 40 };

/* 32-bit fields of runtime._func, after which come its tables of values and then its data. */
enum {
    FUNC_ENTRY,
    FUNC_NAME,
    FUNC_FILES = 5,
    FUNC_LINES,
    FUNC_TABLE_COUNT,
    FUNC_UNIT,
    FUNC_SIZE_1_18 = 10,
    FUNC_SIZE_1_20
};
enum { TABLE_INLINING = 2, DATA_INLINING = 3 };

static uint64_t word(extent_t extent, uint64_t index)
{
    return extent_number(extent, 8 * index, 8);
}

static uint32_t field(extent_t extent, uint64_t index)
{
    return (uint32_t)extent_number(extent, 4 * index, 4);
}

static const char *text_at(extent_t texts, uint32_t offset)
{
    const extent_t text = extent_from(texts, offset);
    return text.size && *text.start && memchr(text.start, '\0', text.size) ? (const char *)text.start : NULL;
}

static go_table_t table_of_module(Elf *elf, extent_t module)
{
    const uint64_t distance = word(module, MODULE_NAMES) - word(module, MODULE_HEADER);
    const extent_t header = distance - 64 < 64 ? loaded_bytes(elf, word(module, MODULE_HEADER)) : (extent_t){0};
    const uint32_t magic = field(header, 0);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || word(header, HEADER_NAMES) != distance)
        return (go_table_t){0};
    return (go_table_t){
        .function_count = (uint32_t)word(header, HEADER_COUNT),
        .text = word(module, MODULE_TEXT),
        .quantum = (uint32_t)extent_number(header, 6, 1),
        .is_since_1_20 = magic == MAGIC_1_20,
        .names = extent_from(header, distance),
        .units = extent_from(header, word(header, HEADER_UNITS)),
        .files = extent_from(header, word(header, HEADER_FILES)),
        .values = extent_from(header, word(header, HEADER_VALUES)),
        .functions = extent_from(header, word(header, HEADER_FUNCTIONS)),
        .function_data = loaded_bytes(elf, word(module, magic == MAGIC_1_20 ? MODULE_DATA_1_20 : MODULE_DATA_1_18)),
    };
}

/* An external linker leaves the table no section of its own, but the runtime's record of the module points to it. */
go_table_t go_table_find(Elf *elf)
{
    static const char *const sections[] = {".go.module", ".noptrdata"};
    go_table_t table = {0};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        for (extent_t rest = named_section(elf, sections[i], &header); rest.size && !table.function_count;
             rest = extent_from(rest, 8))
            table = table_of_module(elf, rest);
    return table;
}

/* A table is pairs of a change in the value and the length of code that then has it. UINT32_MAX: there is none. */
static uint32_t value_at(const go_table_t *table, uint32_t offset, uint64_t into)
{
    extent_t rest = offset ? extent_from(table->values, offset) : (extent_t){0};
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; rest.size && (*rest.start || end == 0);) {
        const uint32_t change = (uint32_t)extent_take_varint(&rest);
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += extent_take_varint(&rest) * table->quantum;
        if (into < end)
            return value;
    }
    return UINT32_MAX;
}

static extent_t function_at(const go_table_t *table, uint64_t offset)
{
    const extent_t index = table->functions;
    uint64_t low = 0, high = table->function_count;
    if (high == 0 || offset < field(index, 0) || offset >= field(index, 2 * high))
        return (extent_t){0};
    while (high - low > 1) {
        const uint64_t middle = (low + high) / 2;
        *(field(index, 2 * middle) <= offset ? &low : &high) = middle;
    }
    return extent_from(index, field(index, 2 * low + 1));
}

static void add_place(const go_table_t *table, extent_t function, uint32_t name, uint64_t into, places_t *places)
{
    const uint32_t file = value_at(table, field(function, FUNC_FILES), into);
    const uint32_t line = value_at(table, field(function, FUNC_LINES), into);
    place_t place = {.function = text_at(table->names, name)};
    if (file != UINT32_MAX && line != UINT32_MAX && line != 0)
        place.file = text_at(table->files, field(table->units, (uint64_t)field(function, FUNC_UNIT) + file));
    if (!place.function)
        return;
    place.line = place.file ? line : 0;
    place.is_own = !is_go_library(place.function, place.file);
    VECTOR_PUSH(places, place);
}

void go_table_locate(const go_table_t *table, uint64_t address, places_t *places)
{
    const extent_t function = function_at(table, address - table->text);
    uint64_t into = address - table->text - field(function, FUNC_ENTRY);
    /* What lies between functions, such as the C code of cgo, has no lines. */
    if (value_at(table, field(function, FUNC_LINES), into) == UINT32_MAX)
        return;
    const uint64_t size = table->is_since_1_20 ? FUNC_SIZE_1_20 : FUNC_SIZE_1_18;
    const uint64_t tables = field(function, FUNC_TABLE_COUNT), data = extent_number(function, 4 * size - 1, 1);
    const uint32_t indices =
        tables > TABLE_INLINING && data > DATA_INLINING ? field(function, size + TABLE_INLINING) : 0;
    const extent_t tree = extent_from(table->function_data, field(function, size + tables + DATA_INLINING));
    for (uint32_t index, depth = 1; depth < DEEPEST_INLINING && (index = value_at(table, indices, into)) != UINT32_MAX;
         depth++) {
        /* runtime.inlinedCall has the function's name, and then an instruction that stands for the call. */
        const uint64_t name = table->is_since_1_20 ? 4 * (uint64_t)index + 1 : 5 * (uint64_t)index + 3;
        if (tree.size < 4 * (name + 2))
            break;
        add_place(table, function, field(tree, name), into, places);
        into = field(tree, name + 1);
    }
    add_place(table, function, field(function, FUNC_NAME), into, places);
}
