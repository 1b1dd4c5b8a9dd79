#include "analysis/symbols/binary.h"

#include "analysis/symbols/calls.h"
#include "analysis/symbols/demangle.h"
#include "analysis/symbols/elf_file.h"
#include "base/alloc.h"
#include "base/parse.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

struct binary {
    Elf *code, *debug; /* either may be NULL */
    lines_t *lines;
    char *remark;
    bool is_system_library;
};

typedef struct {
    const char *name;
    uint64_t start;
} symbol_t;

/* run.json may hold only the start of an unusually long id. */
static bool has_build_id(Elf *elf, const char *id)
{
    enum { ENOUGH = 20 };
    const void *bytes;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    const ssize_t given = (ssize_t)strlen(id) / 2;
    if (size <= 0 || given > size || (given < size && given < ENOUGH))
        return false;
    for (ssize_t i = 0; i < given; i++) {
        char pair[3];
        snprintf(pair, sizeof pair, "%02x", ((const uint8_t *)bytes)[i]);
        if (strncasecmp(pair, id + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

/* Without a build id, only the inode's change time, which cannot be set, shows that the file is the one that ran. */
static bool is_untouched_since_run(const recorded_t *recorded)
{
    struct stat status;
    struct utsname machine;
    uint64_t start;
    return uname(&machine) == 0 && strcmp(machine.nodename, recorded->host) == 0 &&
           tt_parse_count(recorded->start_unix_ns, &start) && stat(recorded->path, &status) == 0 &&
           (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec < start;
}

/* Returns why there would be no lines. */
static const char *open_code(binary_t *binary, const recorded_t *recorded)
{
    binary->code = open_elf(recorded->path);
    if (!binary->code)
        return "is gone or unreadable, so its sites stay raw";
    if (*recorded->build_id ? !has_build_id(binary->code, recorded->build_id) : !is_untouched_since_run(recorded)) {
        elf_end(binary->code);
        binary->code = NULL;
        return *recorded->build_id ? "has been rebuilt since the run, so its sites stay raw"
                                   : "has no build id and may have changed since the run, so its sites stay raw. Link "
                                     "with -Wl,--build-id";
    }
    binary->lines = lines_open(binary->code);
    binary->is_system_library = strncmp(recorded->path, "/lib", 4) == 0 || strncmp(recorded->path, "/usr/lib", 8) == 0;
    return binary->is_system_library || strncmp(recorded->path, "/usr/bin/", 9) == 0
               ? "has no debug information, so its sites have no source lines. Its debug symbols package has it"
               : "has no debug information, so its sites have no source lines. Build it with -g, and do not strip it";
}

/* Takes over `path`. */
static void try_debug_file(binary_t *binary, const char *build_id, char *path)
{
    Elf *const elf = binary->lines ? NULL : open_elf(path);
    if (elf && has_build_id(elf, build_id) && (binary->lines = lines_open(elf)))
        binary->debug = elf;
    else
        elf_end(elf);
    free(path);
}

/* The places where gdb looks. */
static void find_debug_file(binary_t *binary, const recorded_t *recorded)
{
    const char *const id = recorded->build_id, *const extra = getenv("TICKTRAIL_DEBUG_DIRS");
    if (strlen(id) < 4 || id[strspn(id, "0123456789abcdef")])
        return;
    char *const roots = xprintf("%s:/usr/lib/debug", extra ? extra : "");
    char *rest = NULL;
    for (const char *root = strtok_r(roots, ":", &rest); root; root = strtok_r(NULL, ":", &rest))
        try_debug_file(binary, id, xprintf("%s/.build-id/%.2s/%s.debug", root, id, id + 2));
    free(roots);
    GElf_Word checksum;
    const char *const link = binary->code ? dwelf_elf_gnu_debuglink(binary->code, &checksum) : NULL;
    const int folder = (int)(basename(recorded->path) - recorded->path);
    if (link) {
        try_debug_file(binary, id, xprintf("%.*s%s", folder, recorded->path, link));
        try_debug_file(binary, id, xprintf("%.*s.debug/%s", folder, recorded->path, link));
        try_debug_file(binary, id, xprintf("/usr/lib/debug%.*s%s", folder, recorded->path, link));
    }
}

binary_t *binary_open(const recorded_t *recorded)
{
    binary_t *const binary = xcalloc(1, sizeof *binary);
    binary->remark = xprintf("%s %s", recorded->path, open_code(binary, recorded));
    find_debug_file(binary, recorded);
    return binary;
}

void binary_close(binary_t *binary)
{
    if (!binary)
        return;
    lines_close(binary->lines);
    elf_end(binary->code);
    elf_end(binary->debug);
    free(binary->remark);
    free(binary);
}

/* In a system library, the function's name is all that anyone expects. */
const char *binary_remark(const binary_t *binary, const place_t *place)
{
    return binary->lines || (binary->is_system_library && place->function) ? NULL : binary->remark;
}

static symbol_t function_in(Elf *elf, uint64_t address)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *const data = elf_getdata(section, NULL);
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
                address - symbol.st_value < symbol.st_size)
                return (symbol_t){elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value};
    }
    return (symbol_t){0};
}

static symbol_t function_at(const binary_t *binary, uint64_t address)
{
    const symbol_t symbol = function_in(binary->code, address);
    return symbol.name ? symbol : function_in(binary->debug, address);
}

place_t binary_locate(binary_t *binary, uint64_t address, bool may_be_entry)
{
    const symbol_t caller = function_at(binary, address - 1);
    const symbol_t entry = may_be_entry ? function_at(binary, address) : (symbol_t){0};
    const bool is_entry = entry.name && entry.start == address;
    /* A call that never returns can be a function's last instruction, and then its site is also the next one's. */
    if (is_entry && caller.name && may_be_return_address(binary->code, address)) {
        char *const ending = demangle(caller.name), *const starting = demangle(entry.name);
        const place_t either = {.function = xprintf("%s or %s", ending, starting)};
        free(ending);
        free(starting);
        return either;
    }
    const char *const symbol = is_entry ? entry.name : caller.name;
    place_t place = {0};
    if (symbol && binary->lines)
        place = is_entry ? lines_of_function(binary->lines, address) : lines_of_instruction(binary->lines, address - 1);
    if (symbol && !place.function)
        place.function = demangle(symbol);
    return place;
}
