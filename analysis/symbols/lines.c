#include "analysis/symbols/lines.h"

#include "analysis/symbols/demangle.h"
#include "base/alloc.h"
#include "base/vector.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <string.h>

enum { DEEPEST_NESTING = 256 };

typedef struct {
    Dwarf_Addr start, end;
    Dwarf_Die unit;    /* has the line table */
    Dwarf_Die details; /* has the functions; differs under -gsplit-dwarf */
} range_t;

/* Our own index, because clang writes no .debug_aranges, which libdw's look-up needs. */
struct lines {
    Dwarf *dwarf;
    VECTOR(range_t) ranges;
};

/* The functions around an address, innermost first: those inlined, and last the one that holds them. */
typedef VECTOR(Dwarf_Die) frames_t;

lines_t *lines_open(Elf *elf)
{
    lines_t *const lines = xcalloc(1, sizeof *lines);
    lines->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    range_t range;
    uint8_t kind;
    for (Dwarf_CU *unit = NULL;
         lines->dwarf && dwarf_get_units(lines->dwarf, unit, &unit, NULL, &kind, &range.unit, &range.details) == 0;) {
        if (kind != DW_UT_skeleton || !range.details.addr)
            range.details = range.unit;
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
            if (range.start > 1) /* the linker leaves code that it dropped at 0 or 1 */
                VECTOR_PUSH(&lines->ranges, range);
    }
    if (lines->ranges.count)
        return lines;
    lines_close(lines);
    return NULL;
}

void lines_close(lines_t *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    VECTOR_FREE(&lines->ranges);
    free(lines);
}

static range_t *range_of(lines_t *lines, uint64_t address)
{
    for (size_t i = 0; i < lines->ranges.count; i++)
        if (address >= lines->ranges.items[i].start && address < lines->ranges.items[i].end)
            return &lines->ranges.items[i];
    return NULL;
}

static bool was_dropped(Dwarf_Die *die)
{
    Dwarf_Addr start;
    return dwarf_lowpc(die, &start) == 0 && start <= 1;
}

/* Searches everywhere, since lambdas and OpenMP's outlined bodies are described inside functions that do not hold
 * their code. Returns whether the outermost frame has been found. */
static bool find_frames(Dwarf_Die *parent, uint64_t address, frames_t *frames, int depth)
{
    Dwarf_Die die;
    for (int more = depth < DEEPEST_NESTING ? dwarf_child(parent, &die) : 1; more == 0;
         more = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && was_dropped(&die))
            continue;
        if (find_frames(&die, address, frames, depth + 1))
            return true;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&die, address) > 0) {
            VECTOR_PUSH(frames, die);
            return tag == DW_TAG_subprogram;
        }
        if (frames->count)
            return false;
    }
    return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static char *name_of(Dwarf_Die *die)
{
    const char *const linked = text_attribute(die, DW_AT_linkage_name), *const plain = text_attribute(die, DW_AT_name);
    if (linked && (!plain || strncmp(linked, "_Z", 2) == 0))
        return demangle(linked);
    return plain ? xstrdup(plain) : NULL;
}

typedef struct {
    const char *file;
    Dwarf_Word line;
} position_t;

/* Not dwarf_decl_file(), which rejects DWARF 5's file 0. */
static position_t position_in(Dwarf_Die *die, unsigned file_name, unsigned line_name)
{
    Dwarf_Attribute file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word index;
    Dwarf_Half version;
    position_t position = {0};
    if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &file), &index) == 0 &&
        dwarf_formudata(dwarf_attr_integrate(die, line_name, &line), &position.line) == 0 &&
        dwarf_cu_die(file.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) && (index > 0 || version >= 5) &&
        dwarf_getsrcfiles(&unit, &files, NULL) == 0)
        position.file = dwarf_filesrc(files, index, NULL, NULL);
    return position;
}

static place_t place_at(range_t *range, Dwarf_Die *function, position_t position)
{
    place_t place = {.function = function ? name_of(function) : NULL};
    if (!position.file || position.line == 0 || position.line > UINT32_MAX)
        return place;
    const char *const folder = text_attribute(&range->unit, DW_AT_comp_dir);
    place.file = position.file[0] != '/' && folder && folder[0] == '/' ? xprintf("%s/%s", folder, position.file)
                                                                       : xstrdup(position.file);
    place.line = (uint32_t)position.line;
    return place;
}

/* Our headers' wrappers, or the system's, such as std::mutex::lock: nobody wants to open those. */
static bool is_library_code(Dwarf_Die *function, const char *file)
{
    const char *const name = text_attribute(function, DW_AT_name);
    const bool is_ours =
        name && strncmp(name, "tt_", 3) == 0 && strstr(file, "ticktrail/") && file[strlen(file) - 1] == 'h';
    return is_ours || strncmp(file, "/usr/include/", 13) == 0 || strstr(file, "/c++/");
}

static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), die) != NULL;
}

/* Whether it bears the name of the class that its `this` points to. */
static bool is_constructor(Dwarf_Die *function, const char *name)
{
    Dwarf_Die die = *function;
    if (!follow(&die, DW_AT_object_pointer) || !follow(&die, DW_AT_type) || dwarf_peel_type(&die, &die) != 0 ||
        !follow(&die, DW_AT_type))
        return false;
    const char *const class = text_attribute(&die, DW_AT_name);
    const size_t length = strcspn(name, "<");
    return class && strcspn(class, "<") == length && strncmp(class, name, length) == 0;
}

/* A scope guard, or a function marked `artificial`, as gcc also marks every lambda. */
static bool is_wrapper(Dwarf_Die *function)
{
    const char *const name = text_attribute(function, DW_AT_name);
    return name && (name[0] == '~' || is_constructor(function, name) ||
                    (dwarf_hasattr_integrate(function, DW_AT_artificial) && strncmp(name, "operator", 8) != 0));
}

place_t lines_of_instruction(lines_t *lines, uint64_t address)
{
    range_t *const range = range_of(lines, address);
    if (!range)
        return (place_t){0};
    Dwarf_Line *const row = dwarf_getsrc_die(&range->unit, address);
    int line = 0;
    position_t position = {0};
    if (row && dwarf_lineno(row, &line) == 0 && line >= 0)
        position = (position_t){dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line};
    frames_t frames = {0};
    find_frames(&range->details, address, &frames, 0);
    size_t frame = 0;
    while (frame + 1 < frames.count && position.file &&
           (is_library_code(&frames.items[frame], position.file) || is_wrapper(&frames.items[frame])))
        position = position_in(&frames.items[frame++], DW_AT_call_file, DW_AT_call_line);
    const place_t place = place_at(range, frames.count ? &frames.items[frame] : NULL, position);
    VECTOR_FREE(&frames);
    return place;
}

place_t lines_of_function(lines_t *lines, uint64_t address)
{
    range_t *const range = range_of(lines, address);
    frames_t frames = {0};
    place_t place = {0};
    if (range && find_frames(&range->details, address, &frames, 0))
        place =
            place_at(range, VECTOR_LAST(&frames), position_in(VECTOR_LAST(&frames), DW_AT_decl_file, DW_AT_decl_line));
    VECTOR_FREE(&frames);
    return place;
}
