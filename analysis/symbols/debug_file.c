#include "analysis/symbols/debug_file.h"

#include "analysis/symbols/elf_file.h"
#include "base/alloc.h"
#include "base/vector.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

typedef VECTOR(char *) candidates_t;

static void add_by_build_id(candidates_t *paths, const char *id)
{
    if (strlen(id) < 4 || id[strspn(id, "0123456789abcdef")])
        return;
    const char *const extra = getenv("TICKTRAIL_DEBUG_DIRS");
    char *const roots = xprintf("%s:" SYSTEM_DEBUG_ROOT, extra ? extra : "");
    char *rest = NULL;
    for (const char *root = strtok_r(roots, ":", &rest); root; root = strtok_r(NULL, ":", &rest))
        VECTOR_PUSH(paths, xprintf("%s/.build-id/%.2s/%s.debug", root, id, id + 2));
    free(roots);
}

/* Adds PREFIX, the folder of `path`, INFIX and `name`: as the path is written, and with its links followed. */
static void add_beside(candidates_t *paths, const char *prefix, const char *path, const char *infix, const char *name)
{
    char *const real = realpath(path, NULL);
    VECTOR_PUSH(paths, xprintf("%s%.*s%s%s", prefix, (int)(basename(path) - path), path, infix, name));
    if (real && strcmp(real, path) != 0)
        VECTOR_PUSH(paths, xprintf("%s%.*s%s%s", prefix, (int)(basename(real) - real), real, infix, name));
    free(real);
}

static void free_candidates(candidates_t *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    VECTOR_FREE(paths);
}

/* NULL unless it has DWARF, and that build id if one is given. */
static debug_file_t *open_debug_file(const char *path, const char *build_id)
{
    debug_file_t *const file = xcalloc(1, sizeof *file);
    file->elf = open_elf(path);
    size_t size;
    if (file->elf && (!*build_id || has_build_id(file->elf, build_id))) {
        file->image = unpack_debug_sections(file->elf, &size);
        file->unpacked = file->image ? elf_memory(file->image, size) : NULL;
        file->dwarf = dwarf_begin_elf(file->unpacked ? file->unpacked : file->elf, DWARF_C_READ, NULL);
    }
    if (file->dwarf)
        return file;
    debug_file_close(file);
    return NULL;
}

/* libdw would take whatever lies at an absolute link, and cannot follow a relative one without a descriptor. */
static void attach_shared(debug_file_t *file, const char *path)
{
    const char *link;
    const void *bytes;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &link, &bytes);
    if (size <= 0)
        return;
    char *const id = xcalloc((size_t)size + 1, 2);
    for (ssize_t i = 0; i < size; i++)
        snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    candidates_t paths = {0};
    add_beside(&paths, "", *link == '/' ? "" : path, "", link);
    add_by_build_id(&paths, id);
    for (size_t i = 0; i < paths.count && !file->shared; i++)
        file->shared = open_debug_file(paths.items[i], id);
    free_candidates(&paths);
    free(id);
    file->lacks_shared = !file->shared;
    if (file->shared) {
        dwarf_setalt(file->dwarf, file->shared->dwarf);
    } else {
        dwarf_end(file->dwarf);
        file->dwarf = NULL;
    }
}

static bool has_units(Dwarf *dwarf)
{
    Dwarf_CU *unit;
    return dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) == 0;
}

debug_file_t *debug_file_find(Elf *code, const char *path, const char *build_id)
{
    candidates_t paths = {0};
    if (code && *path != '[')
        VECTOR_PUSH(&paths, xstrdup(path));
    add_by_build_id(&paths, build_id);
    GElf_Word checksum;
    const char *const link = code && *build_id ? dwelf_elf_gnu_debuglink(code, &checksum) : NULL;
    if (link) {
        add_beside(&paths, "", path, "", link);
        add_beside(&paths, "", path, ".debug/", link);
        add_beside(&paths, SYSTEM_DEBUG_ROOT, path, "", link);
    }
    debug_file_t *file = NULL;
    for (size_t i = 0; i < paths.count && !file; i++) {
        file = open_debug_file(paths.items[i], build_id);
        if (file && has_units(file->dwarf)) {
            attach_shared(file, paths.items[i]);
        } else {
            debug_file_close(file);
            file = NULL;
        }
    }
    free_candidates(&paths);
    return file;
}

void debug_file_close(debug_file_t *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->unpacked);
    elf_end(file->elf);
    debug_file_close(file->shared);
    free(file->image);
    free(file);
}
