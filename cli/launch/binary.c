#include "cli/launch/binary.h"

#include "analysis/symbols/elf_file.h"
#include "shm/gcc_openmp.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VERSION_INDEX_MASK = 0x7fff };

struct section {
    Elf *elf;
    Elf_Data *data; /* NULL when the file has no such section */
    GElf_Shdr header;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static struct section find_section(Elf *elf, GElf_Word type)
{
    struct section found = {.elf = elf};
    for (Elf_Scn *at = elf_nextscn(elf, NULL); at && !found.data; at = elf_nextscn(elf, at))
        if (gelf_getshdr(at, &found.header) && found.header.sh_type == type)
            found.data = elf_getdata(at, NULL);
    return found;
}

static const char *text_at(const struct section *section, size_t offset)
{
    const char *text = elf_strptr(section->elf, section->header.sh_link, offset);
    return text ? text : "";
}

static unsigned version_index(const struct section *versions, int symbol)
{
    GElf_Versym index;
    return gelf_getversym(versions->data, symbol, &index) ? index & VERSION_INDEX_MASK : VER_NDX_GLOBAL;
}

/* Follows a link between version records. They lead only forward, so a damaged file cannot make a cycle; -1, which
 * libelf refuses, ends the chain. */
static int follow(int at, GElf_Word distance)
{
    return distance && distance <= (GElf_Word)(INT_MAX - at) ? at + (int)distance : -1;
}

/* The name of version `index`, if it is asked of a library whose name starts with `from`. */
static const char *needed_version(const struct section *needs, unsigned index, const char *from)
{
    GElf_Verneed need;
    for (int at = 0; gelf_getverneed(needs->data, at, &need); at = follow(at, need.vn_next)) {
        GElf_Vernaux version;
        for (int aux = follow(at, need.vn_aux); gelf_getvernaux(needs->data, aux, &version);
             aux = follow(aux, version.vna_next)) {
            if (version.vna_other == index)
                return starts_with(text_at(needs, need.vn_file), from) ? text_at(needs, version.vna_name) : NULL;
        }
    }
    return NULL;
}

static const char *defined_version(const struct section *definitions, unsigned index)
{
    GElf_Verdef version;
    for (int at = 0; gelf_getverdef(definitions->data, at, &version); at = follow(at, version.vd_next)) {
        GElf_Verdaux name;
        if (version.vd_ndx == index && gelf_getverdaux(definitions->data, follow(at, version.vd_aux), &name))
            return text_at(definitions, name.vda_name);
    }
    return "";
}

static bool defines(Elf *elf, const char *name, const char *version)
{
    const struct section symbols = find_section(elf, SHT_DYNSYM);
    const struct section versions = find_section(elf, SHT_GNU_versym);
    const struct section definitions = find_section(elf, SHT_GNU_verdef);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols.data, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || strcmp(text_at(&symbols, symbol.st_name), name) != 0)
            continue;
        const unsigned index = version_index(&versions, i);
        if (index == VER_NDX_GLOBAL || strcmp(defined_version(&definitions, index), version) == 0)
            return true;
    }
    return false;
}

/* NULL if it names none, and "" if the name is damaged. */
static const char *loader_of(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP)
            continue;
        const extent_t name = loaded_bytes(elf, segment.p_vaddr);
        return name.size && memchr(name.start, '\0', name.size) ? (const char *)name.start : "";
    }
    return NULL;
}

static const char *our_loader(void)
{
    Dl_info loader;
    return dladdr((const void *)getauxval(AT_BASE), &loader) ? loader.dli_fname : "";
}

enum binary_kind binary_kind(const char *path)
{
    Elf *elf = open_elf(path);
    const enum binary_kind kind = !elf ? BINARY_NOT_ELF : loader_of(elf) ? BINARY_DYNAMIC : BINARY_STATIC;
    elf_end(elf);
    return kind;
}

bool binary_has_our_loader(const char *path)
{
    Elf *elf = open_elf(path);
    const char *const loader = elf ? loader_of(elf) : NULL;
    struct stat theirs, ours;
    const bool is_same = loader && stat(loader, &theirs) == 0 && stat(our_loader(), &ours) == 0 &&
                         theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
    elf_end(elf);
    return is_same;
}

static bool table_mentions(Elf *elf, GElf_Word type, const char *prefix)
{
    const struct section symbols = find_section(elf, type);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols.data, i, &symbol); i++)
        if (starts_with(text_at(&symbols, symbol.st_name), prefix))
            return true;
    return false;
}

bool binary_mentions(const char *path, const char *prefix)
{
    Elf *elf = open_elf(path);
    const bool found = elf && (table_mentions(elf, SHT_DYNSYM, prefix) || table_mentions(elf, SHT_SYMTAB, prefix));
    elf_end(elf);
    return found;
}

static bool find_unmet_import(Elf *elf, Elf *libomp, char *text, size_t size)
{
    const struct section symbols = find_section(elf, SHT_DYNSYM);
    const struct section versions = find_section(elf, SHT_GNU_versym);
    const struct section needs = find_section(elf, SHT_GNU_verneed);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols.data, i, &symbol); i++) {
        const char *version = needed_version(&needs, version_index(&versions, i), "libgomp");
        const char *name = text_at(&symbols, symbol.st_name);
        if (version && (!tt_libomp_does_the_same(name) || !defines(libomp, name, version))) {
            snprintf(text, size, "%s@%s", name, version);
            return true;
        }
    }
    return false;
}

bool binary_needs_libgomp(const char *path, const char *libomp, char *symbol, size_t size)
{
    Elf *importer = open_elf(path);
    Elf *exporter = open_elf(libomp);
    const bool found = importer && exporter && find_unmet_import(importer, exporter, symbol, size);
    elf_end(importer);
    elf_end(exporter);
    return found;
}

/* Only the search path: the list is to be the file's own, without what is preloaded. */
static char *library_path_setting(void)
{
    char **setting = environ;
    while (*setting && !starts_with(*setting, "LD_LIBRARY_PATH="))
        setting++;
    return *setting;
}

/* Starts our own loader, not one that the file names, with --list. Returns its output, or NULL. */
static FILE *start_listing(const char *path, const user_t *user, pid_t *child)
{
    char *const arguments[] = {(char *)our_loader(), "--list", (char *)path, NULL};
    char *const environment[] = {library_path_setting(), NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    if ((*child = fork()) == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        if (user_become(user))
            execve(arguments[0], arguments, environment);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *listing = *child < 0 ? NULL : fdopen(ends[0], "r");
    if (!listing)
        close(ends[0]);
    return listing;
}

/* Cuts the path out of "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)". */
static char *listed_path(char *line)
{
    char *const arrow = strstr(line, " => ");
    char *const path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
    char *const address = strrchr(path, '(');
    if (!address || address == path)
        return NULL;
    address[-1] = '\0';
    return strchr(path, '/') ? path : NULL;
}

char **binary_libraries(const char *path, const user_t *user)
{
    enum { MOST = 4096 };
    char **libraries = calloc(MOST + 1, sizeof *libraries);
    pid_t child;
    FILE *listing = libraries && binary_kind(path) == BINARY_DYNAMIC ? start_listing(path, user, &child) : NULL;
    if (!listing)
        return libraries;
    char *line = NULL;
    size_t room = 0, count = 0;
    while (getline(&line, &room, listing) > 0) {
        const char *library = listed_path(line);
        if (library && count < MOST)
            libraries[count++] = strdup(library);
    }
    free(line);
    fclose(listing);
    waitpid(child, NULL, 0);
    return libraries;
}

void binary_free_libraries(char **libraries)
{
    for (char **at = libraries; at && *at; at++)
        free(*at);
    free(libraries);
}

const char *binary_library_named(char *const *libraries, const char *prefix)
{
    for (char *const *at = libraries; at && *at; at++)
        if (starts_with(strrchr(*at, '/') + 1, prefix))
            return *at;
    return NULL;
}

bool binary_has_libomp(char *const *libraries)
{
    return binary_library_named(libraries, "libomp.") || binary_library_named(libraries, "libiomp");
}

bool binary_has_ticktrail(const char *path, char *const *libraries)
{
    return binary_library_named(libraries, "libticktrail") || binary_mentions(path, "tt_gate_");
}
