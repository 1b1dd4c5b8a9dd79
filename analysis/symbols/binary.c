#include "analysis/symbols/binary.h"

#include "analysis/symbols/calls.h"
#include "analysis/symbols/debug_file.h"
#include "analysis/symbols/eh_frame.h"
#include "analysis/symbols/go_table.h"
#include "analysis/symbols/lines.h"
#include "analysis/symbols/names.h"
#include "analysis/symbols/origin.h"
#include "analysis/symbols/perf_map.h"
#include "base/alloc.h"
#include "base/intern.h"
#include "base/sysfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

struct binary {
    Elf *code; /* may be NULL, as may `debug` and `lines` */
    char *vdso_image;
    debug_file_t *debug;
    lines_t *lines;
    symbol_table_t symbols;
    go_table_t go;
    perf_map_t jit;
    ranges_t unwound; /* read when a function first has no symbol */
    lack_t lack;
    bool has_read_unwound, is_library, is_static;
    bool own_code_has_lines;
    char *ticktrail_source; /* the folder of its runtime's sources, if that is linked in */
    places_t places;
    intern_t names;
};

static bool is_vdso(const recorded_t *recorded)
{
    return strcmp(recorded->path, "[vdso]") == 0;
}

static bool is_same_host(const recorded_t *recorded)
{
    struct utsname machine;
    return uname(&machine) == 0 && strcmp(machine.nodename, recorded->host) == 0;
}

static bool is_same_boot(const recorded_t *recorded)
{
    char id[64];
    return *recorded->boot_id && tt_read_sysfile("/proc/sys/kernel/random/boot_id", id, sizeof id) &&
           strncmp(id, recorded->boot_id, strlen(recorded->boot_id)) == 0;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Only the inode's change time, which cannot be set, shows it. */
bool is_untouched_since_run(const recorded_t *recorded)
{
    struct statx status;
    if (is_vdso(recorded))
        return is_same_boot(recorded);
    return is_same_host(recorded) && !is_perf_map_path(recorded->path) &&
           statx(AT_FDCWD, recorded->path, 0, STATX_CTIME, &status) == 0 &&
           nanoseconds(status.stx_ctime) < recorded->start_ns;
}

/* Anyone can put a file in /tmp, and a later process may have had the same id. */
static bool is_map_of_run(const recorded_t *recorded, const struct statx *status)
{
    const bool is_trusted =
        status->stx_uid == recorded->uid || status->stx_uid == 0 || geteuid() == 0 || status->stx_uid == geteuid();
    const bool is_later =
        recorded->end_ns && status->stx_mask & STATX_BTIME && nanoseconds(status->stx_btime) > recorded->end_ns;
    return is_same_host(recorded) && S_ISREG(status->stx_mode) && is_trusted && !is_later;
}

static lack_t open_perf_map(binary_t *binary, const recorded_t *recorded)
{
    struct statx status;
    const bool is_fit =
        statx(AT_FDCWD, recorded->path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) == 0 &&
        is_map_of_run(recorded, &status);
    FILE *const file = is_fit ? fopen(recorded->path, "re") : NULL;
    if (!file)
        return LACKS_FILE;
    perf_map_read(&binary->jit, file);
    fclose(file);
    return LACKS_NOTHING;
}

static lack_t open_code(binary_t *binary, const recorded_t *recorded)
{
    binary->code = is_vdso(recorded) ? open_vdso(&binary->vdso_image) : open_elf(recorded->path);
    if (!binary->code)
        return LACKS_FILE;
    if (*recorded->build_id ? has_build_id(binary->code, recorded->build_id) : is_untouched_since_run(recorded))
        return LACKS_DEBUG_INFO;
    elf_end(binary->code);
    binary->code = NULL;
    return is_vdso(recorded) ? LACKS_FILE : *recorded->build_id ? LACKS_SAME_BUILD : LACKS_BUILD_ID;
}

static const range_t *unwound_at(binary_t *binary, uint64_t address)
{
    if (!binary->has_read_unwound && binary->code)
        binary->unwound = eh_frame_functions(binary->code);
    binary->has_read_unwound = true;
    return ranges_next(&binary->unwound, address, NULL);
}

/* What the vDSO exports may only jump to the function that does the work, which has no name of its own. */
static void name_jump_targets(binary_t *binary)
{
    ranges_t *const functions = &binary->symbols.functions;
    for (size_t i = 0, count = functions->count; i < count; i++) {
        const uint64_t target = jump_target(binary->code, functions->items[i].start);
        const range_t *const body = unwound_at(binary, target);
        if (body && body->start == target)
            ranges_add(functions, body->start, body->end, functions->items[i].value);
    }
    ranges_sort(functions);
}

static bool is_static(Elf *elf)
{
    GElf_Shdr header;
    return elf && !named_section(elf, ".gnu.version_r", &header).size && !named_section(elf, ".interp", &header).size;
}

/* Libraries that were linked into the program are not its own code either. */
static void find_linked_libraries(binary_t *binary)
{
    binary->is_static = is_static(binary->code);
    if (!binary->lines)
        return;
    const uint64_t main = binary->is_static ? symbol_address(&binary->symbols.functions, "main") : 0;
    binary->own_code_has_lines = lines_cover(binary->lines, main);
    lines_of_function(binary->lines, symbol_address(&binary->symbols.functions, "tt_name"), &binary->places);
    const char *const file = binary->places.count ? binary->places.items[0].file : NULL;
    const char *const folder = file ? strstr(file, "runtime/trace/") : NULL;
    if (folder)
        binary->ticktrail_source = xstrndup(file, (size_t)(folder - file));
}

binary_t *binary_open(const recorded_t *recorded)
{
    binary_t *const binary = xcalloc(1, sizeof *binary);
    if (is_perf_map_path(recorded->path)) {
        binary->lack = open_perf_map(binary, recorded);
        return binary;
    }
    binary->lack = open_code(binary, recorded);
    if (binary->code)
        binary->go = go_table_find(binary->code);
    /* Without cgo, which links dynamically, Go's DWARF has nothing to add and is slow to unpack. */
    if (!binary->go.function_count || !is_static(binary->code))
        binary->debug = debug_file_find(binary->code, recorded->path, recorded->build_id);
    binary->lines = binary->debug && binary->debug->dwarf ? lines_open(binary->debug->dwarf) : NULL;
    binary->symbols = symbol_table_read(binary->code, binary->debug ? binary->debug->elf : NULL);
    if (binary->lines || binary->go.function_count)
        binary->lack = LACKS_NOTHING;
    else if (binary->debug && binary->debug->lacks_shared)
        binary->lack = LACKS_DWZ_FILE;
    if (binary->code && binary->vdso_image)
        name_jump_targets(binary);
    binary->is_library = is_library_module(recorded->path);
    if (!binary->is_library)
        find_linked_libraries(binary);
    return binary;
}

void binary_close(binary_t *binary)
{
    if (!binary)
        return;
    lines_close(binary->lines);
    debug_file_close(binary->debug);
    elf_end(binary->code);
    symbol_table_free(&binary->symbols);
    perf_map_free(&binary->jit);
    VECTOR_FREE(&binary->unwound);
    VECTOR_FREE(&binary->places);
    intern_free(&binary->names);
    free(binary->vdso_image);
    free(binary->ticktrail_source);
    free(binary);
}

lack_t binary_lack(const binary_t *binary)
{
    return binary->lack;
}

/* Takes over `name`. */
static const char *keep(binary_t *binary, char *name)
{
    const char *const kept = intern_text(&binary->names, intern(&binary->names, name, strlen(name)));
    free(name);
    return kept;
}

static const char *name_of(binary_t *binary, const char *symbol)
{
    return keep(binary, name_of_symbol(symbol));
}

static bool is_ticktrail_source(const binary_t *binary, const char *file)
{
    const char *const root = binary->ticktrail_source;
    const char *const below = root && file && strncmp(file, root, strlen(root)) == 0 ? file + strlen(root) : "";
    return strncmp(below, "runtime/", 8) == 0 || strncmp(below, "shm/", 4) == 0 || strncmp(below, "base/", 5) == 0;
}

/* For a function without debug information. */
static bool seems_own(const binary_t *binary, const symbol_t *symbol, const char *name)
{
    const bool is_libc = binary->own_code_has_lines || symbol->has_reserved_alias || strcmp(name, "start_thread") == 0;
    return !(binary->is_static && is_libc) && !is_library_name(name);
}

/* Adds what the symbol knows to what DWARF gave. */
static const places_t *complete(binary_t *binary, const symbol_t *symbol)
{
    places_t *const places = &binary->places;
    if (places->count == 0 && symbol->name) {
        const char *const name = name_of(binary, symbol->name);
        const bool is_own = seems_own(binary, symbol, name);
        /* A library's templates are compiled with the program, as is most of Rust's library. */
        const bool lacks_lines = binary->lines && !binary->is_library && (is_own || strstr(name, "::"));
        VECTOR_PUSH(places, (place_t){.function = name, .is_own = is_own, .lacks_lines = lacks_lines});
    } else if (places->count == 0 && symbol->start) {
        VECTOR_PUSH(places, (place_t){.start = symbol->start, .is_own = true});
    } else if (places->count) {
        /* The C library defines its functions under internal names, and exports aliases. */
        place_t *const outer = VECTOR_LAST(places);
        const char *const defined = outer->function;
        for (size_t i = 0; symbol->name && (!defined || *defined == '_') && i < places->count; i++)
            if (places->items[i].function == defined)
                places->items[i].function = name_of(binary, symbol->name);
        outer->start = symbol->start;
        places->count -= !outer->function && !outer->start;
    }
    for (size_t i = 0; i < places->count; i++)
        places->items[i].is_own &= !binary->is_library && !is_ticktrail_source(binary, places->items[i].file);
    return places;
}

static bool add_stub(binary_t *binary, uint64_t address)
{
    const char *const target = plt_stub_at(binary->code, &binary->symbols, address);
    if (target)
        VECTOR_PUSH(
            &binary->places,
            (place_t){.function = *target ? keep(binary, xprintf("%s@plt", name_of(binary, target))) : "[plt]"});
    return target != NULL;
}

const places_t *binary_instruction(binary_t *binary, uint64_t address)
{
    places_t *const places = &binary->places;
    places->count = 0;
    const char *const compiled = perf_map_find(&binary->jit, address);
    if (compiled)
        VECTOR_PUSH(places, (place_t){.function = compiled, .is_own = !is_jit_library(compiled)});
    go_table_locate(&binary->go, address, places);
    for (size_t i = 0; i < places->count; i++)
        places->items[i].function = keep(binary, name_shortened(places->items[i].function));
    if (places->count)
        return places;
    symbol_t symbol = symbol_at(&binary->symbols.functions, address);
    if (!symbol.name && add_stub(binary, address))
        return places;
    const range_t *const unwound = symbol.name ? NULL : unwound_at(binary, address);
    if (unwound) { /* a symbol in assembly may have no size */
        symbol = symbol_at(&binary->symbols.functions, unwound->start);
        if (!symbol.name || symbol.start != unwound->start || symbol.end != symbol.start + 1)
            symbol = (symbol_t){.start = unwound->start};
    }
    if (binary->lines)
        lines_of_instruction(binary->lines, address, places);
    return complete(binary, &symbol);
}

/* The OpenMP adapter's site for a directive is one byte into the function that gcc made of its body. */
static const places_t *directive_of(binary_t *binary, uint64_t outlined)
{
    places_t *const places = &binary->places;
    if (!binary_instruction(binary, outlined)->count)
        return places;
    places->items[0] = *VECTOR_LAST(places);
    places->count = 1;
    if (binary->lines)
        lines_of_first_statement(binary->lines, outlined, &places->items[0]);
    const char *const name = places->items[0].function, *const suffix = name ? strstr(name, "._omp_fn.") : NULL;
    if (suffix)
        places->items[0].function = keep(binary, xstrndup(name, (size_t)(suffix - name)));
    return places;
}

const places_t *binary_entry(binary_t *binary, uint64_t address)
{
    places_t *const places = &binary->places;
    places->count = 0;
    const symbol_t entry = symbol_at(&binary->symbols.functions, address);
    if (entry.name && entry.start + 1 == address && strstr(entry.name, "._omp_fn."))
        return directive_of(binary, entry.start);
    if (!entry.name || entry.start != address)
        return places;
    /* A call that never returns can be a function's last instruction, and then its site is also the next one's. */
    const symbol_t before = symbol_at(&binary->symbols.functions, address - 1);
    if (before.name && may_be_return_address(binary->code, &binary->symbols, address)) {
        char *const either = xprintf("%s or %s", name_of(binary, before.name), name_of(binary, entry.name));
        VECTOR_PUSH(places, (place_t){.function = keep(binary, either), .is_own = true, .is_ambiguous = true});
    } else if (binary->lines) {
        lines_of_function(binary->lines, address, places);
    }
    return complete(binary, &entry);
}

const places_t *binary_variable(binary_t *binary, uint64_t address)
{
    binary->places.count = 0;
    const symbol_t variable = symbol_at(&binary->symbols.variables, address);
    const char *name = variable.name ? name_of(binary, variable.name) : NULL;
    if (name && address > variable.start)
        name = keep(binary, xprintf("%s+%#" PRIx64, name, address - variable.start));
    if (name)
        VECTOR_PUSH(&binary->places, (place_t){.function = name});
    return &binary->places;
}
