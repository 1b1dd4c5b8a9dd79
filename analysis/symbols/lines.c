#include "analysis/symbols/lines.h"

#include "analysis/symbols/demangle.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/origin.h"
#include "analysis/symbols/scopes.h"
#include "base/alloc.h"
#include "base/intern.h"
#include "base/map.h"

#include <dwarf.h>
#include <string.h>

enum { LONGEST_CHAIN = 16 };

struct lines {
    VECTOR(Dwarf_Die) units;
    ranges_t code;   /* our own index of `units`, because clang writes no .debug_aranges, which libdw's needs */
    map_t scopes;    /* a unit -> scopes_t */
    map_t functions; /* a function's entry -> place_t, where it is defined */
    map_t paths;     /* (a unit's folder, a file's name), as libdw holds them -> const char * */
    intern_t texts;
};

lines_t *lines_open(Dwarf *dwarf)
{
    lines_t *const lines = xcalloc(1, sizeof *lines);
    *lines = (lines_t){.scopes = MAP_OF(scopes_t), .functions = MAP_OF(place_t), .paths = MAP_OF(const char *)};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        add_code_ranges(&lines->code, &die, lines->units.count);
        VECTOR_PUSH(&lines->units, die);
    }
    ranges_sort(&lines->code);
    if (lines->code.count)
        return lines;
    lines_close(lines);
    return NULL;
}

void lines_close(lines_t *lines)
{
    if (!lines)
        return;
    for (const map_entry_t *entry = NULL; (entry = map_next(&lines->scopes, entry));)
        scopes_free(entry->value);
    map_free(&lines->scopes);
    map_free(&lines->functions);
    map_free(&lines->paths);
    intern_free(&lines->texts);
    VECTOR_FREE(&lines->units);
    VECTOR_FREE(&lines->code);
    free(lines);
}

bool lines_cover(const lines_t *lines, uint64_t address)
{
    return ranges_next(&lines->code, address, NULL) != NULL;
}

/* Every unit that uses a template may claim the one copy that was kept, which is that of the first. */
static Dwarf_Die *unit_at(const lines_t *lines, uint64_t address)
{
    Dwarf_Die *first = NULL;
    for (const range_t *range = NULL; (range = ranges_next(&lines->code, address, range));)
        if (!first || &lines->units.items[range->value] < first)
            first = &lines->units.items[range->value];
    return first;
}

/* Of the unit that holds `die`, or of its other half under -gsplit-dwarf. */
static const scopes_t *scopes_around(lines_t *lines, const Dwarf_Die *die)
{
    scopes_t *const scopes = map_get(&lines->scopes, (uintptr_t)die->cu, 0);
    Dwarf_Die unit, split;
    uint8_t kind;
    if (!scopes->unit && dwarf_cu_info(die->cu, NULL, &kind, &unit, &split, NULL, NULL, NULL) == 0)
        *scopes = scopes_read(kind == DW_UT_skeleton && split.addr ? &split : &unit);
    return scopes;
}

/* Takes over `text`. */
static const char *keep(lines_t *lines, char *text)
{
    const char *const kept = intern_text(&lines->texts, intern(&lines->texts, text, strlen(text)));
    free(text);
    return kept;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), die) != NULL;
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

static void set_position(lines_t *lines, Dwarf_Die *unit, place_t *place, position_t position)
{
    place->file = NULL;
    place->line = 0;
    if (!position.file || position.line == 0 || position.line > UINT32_MAX)
        return;
    const char **const path = map_get(&lines->paths, (uintptr_t)unit, (uintptr_t)position.file);
    if (!*path) {
        const char *const folder = text_attribute(unit, DW_AT_comp_dir);
        const bool is_relative = position.file[0] != '/' && folder && folder[0] == '/';
        *path = keep(lines, is_relative ? xprintf("%s/%s", folder, position.file) : xstrdup(position.file));
    }
    place->file = *path;
    place->line = (uint32_t)position.line;
}

/* Follows a link of the entry itself, as often as there is one. */
static Dwarf_Die last_by(Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int step = 0; step < LONGEST_CHAIN && dwarf_formref_die(dwarf_attr(&die, name, &attribute), &next); step++)
        die = next;
    return die;
}

static bool is_function(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_subprogram || dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

/* The namespace, class or function that it is declared in. */
static bool find_outer(lines_t *lines, Dwarf_Die die, Dwarf_Die *outer)
{
    const Dwarf_Die declaration = last_by(last_by(die, DW_AT_abstract_origin), DW_AT_specification);
    const scopes_t *const scopes = scopes_around(lines, &declaration);
    const uint32_t parent = scope_parent(scopes, scope_of(scopes, &declaration));
    if (parent)
        *outer = scope_die(scopes, parent);
    return parent != 0;
}

/* gcc gives no symbol to what has internal linkage, so there the name is put together from its scopes. */
static char *qualified_name(lines_t *lines, Dwarf_Die die, int depth)
{
    const char *const linked = text_attribute(&die, DW_AT_linkage_name), *const plain =
                                                                             text_attribute(&die, DW_AT_name);
    char *const known = linked && (!plain || is_mangled(linked)) ? name_of_symbol(linked) : NULL;
    if (known && (!plain || !is_mangled(known)))
        return known;
    free(known);
    if (is_function(&die) && (!plain || is_mangled(plain) || strstr(plain, "._omp_")))
        return plain ? name_of_symbol(plain) : NULL;
    Dwarf_Die outer;
    char *const prefix =
        depth < LONGEST_CHAIN && find_outer(lines, die, &outer) ? qualified_name(lines, outer, depth + 1) : NULL;
    int line = 0;
    dwarf_decl_line(&die, &line);
    char *const own = plain                                 ? xstrdup(plain)
                      : dwarf_tag(&die) == DW_TAG_namespace ? xstrdup("(anonymous namespace)")
                      : line                                ? xprintf("{lambda:%d}", line)
                                                            : xstrdup("{lambda}");
    char *const name = xprintf("%s%s%s", prefix ? prefix : "", prefix ? "::" : "", own);
    free(prefix);
    free(own);
    return name;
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

static place_t definition_of(lines_t *lines, Dwarf_Die *unit, Dwarf_Die die)
{
    Dwarf_Die function = last_by(die, DW_AT_abstract_origin);
    const place_t *const known = map_find(&lines->functions, (uintptr_t)function.addr, 0);
    if (known)
        return *known;
    char *const name = qualified_name(lines, function, 0);
    place_t place = {.function = name ? keep(lines, name_shortened(name)) : NULL, .is_wrapper = is_wrapper(&function)};
    free(name);
    position_t position = position_in(&function, DW_AT_decl_file, DW_AT_decl_line);
    Dwarf_Die class;
    if (!position.file && find_outer(lines, function, &class)) /* as for gcc's lambdas */
        position = position_in(&class, DW_AT_decl_file, DW_AT_decl_line);
    set_position(lines, unit, &place, position);
    place.is_own = place.file && !is_library_source(place.file, place.function);
    return *(place_t *)map_get(&lines->functions, (uintptr_t)function.addr, 0) = place;
}

/* `place` is the function's definition, whose file says whose it is. What the compiler made up has none. */
static void add_place(lines_t *lines, Dwarf_Die *unit, place_t place, position_t position, places_t *places)
{
    const bool is_defined = place.file != NULL;
    set_position(lines, unit, &place, position);
    if (!is_defined)
        place.is_own = place.file ? !is_library_source(place.file, place.function)
                                  : !place.function || !is_library_name(place.function);
    VECTOR_PUSH(places, place);
}

void lines_of_instruction(lines_t *lines, uint64_t address, places_t *places)
{
    Dwarf_Die *const unit = unit_at(lines, address);
    if (!unit)
        return;
    Dwarf_Line *const row = dwarf_getsrc_die(unit, address);
    int line = 0;
    position_t position = {0};
    if (row && dwarf_lineno(row, &line) == 0 && line >= 0)
        position = (position_t){dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line};
    const scopes_t *const scopes = scopes_around(lines, unit);
    uint32_t scope = scope_at(scopes, address);
    if (!scope && position.file)
        add_place(lines, unit, (place_t){0}, position, places);
    for (; scope; scope = scope_parent(scopes, scope)) {
        Dwarf_Die die = scope_die(scopes, scope);
        place_t place = definition_of(lines, unit, die);
        const bool is_inlined = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
        place.is_wrapper &= is_inlined;
        if (place.function || !is_inlined)
            add_place(lines, unit, place, position, places);
        if (!is_inlined)
            break;
        position = position_in(&die, DW_AT_call_file, DW_AT_call_line);
    }
}

void lines_of_function(lines_t *lines, uint64_t address, places_t *places)
{
    Dwarf_Die *const unit = unit_at(lines, address);
    const scopes_t *const scopes = unit ? scopes_around(lines, unit) : NULL;
    uint32_t function = scopes ? scope_at(scopes, address) : 0;
    for (Dwarf_Die die; function && (die = scope_die(scopes, function), dwarf_tag(&die) != DW_TAG_subprogram);)
        function = scope_parent(scopes, function);
    if (!function)
        return;
    place_t place = definition_of(lines, unit, scope_die(scopes, function));
    for (uint32_t inner = function + 1;
         !place.is_own && inner <= scopes->all.count && scope_parent(scopes, inner) >= function; inner++) {
        Dwarf_Die die = scope_die(scopes, inner);
        const place_t body = is_function(&die) ? definition_of(lines, unit, die) : place;
        if (body.is_own && !body.is_wrapper)
            place = body;
    }
    place.is_wrapper = false;
    add_place(lines, unit, place, (position_t){place.file, place.line}, places);
}

static uint64_t address_of_row(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = UINT64_MAX;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

void lines_of_first_statement(lines_t *lines, uint64_t address, place_t *place)
{
    Dwarf_Die *const unit = unit_at(lines, address);
    Dwarf_Lines *rows;
    size_t count, first = 0;
    if (!unit || dwarf_getsrclines(unit, &rows, &count) != 0)
        return;
    for (size_t end = count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (address_of_row(rows, middle) < address)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < count && address_of_row(rows, first) == address; first++) {
        Dwarf_Line *const row = dwarf_onesrcline(rows, first);
        bool is_statement = false, is_end = true;
        int line = 0;
        dwarf_linebeginstatement(row, &is_statement);
        dwarf_lineendsequence(row, &is_end);
        if (is_statement && !is_end && dwarf_lineno(row, &line) == 0 && line > 0) {
            set_position(lines, unit, place, (position_t){dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line});
            return;
        }
    }
}
