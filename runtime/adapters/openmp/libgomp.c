#include "runtime/adapters/openmp/libgomp.h"

#include "runtime/adapters/common/host.h"
#include "shm/gcc_openmp.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <ticktrail/trace.h>
#include <unistd.h>

struct module {
    const char *strings;
    const ElfW(Sym) * symbols;
    const ElfW(Half) * versions;
    const ElfW(Verneed) * needs;
    const ElfW(Rela) * relocations[2];
    size_t relocation_bytes[2];
};

struct import {
    const char *name, *version;
};

static bool is_libgomp(const char *path)
{
    return strncmp(basename(path), "libgomp", strlen("libgomp")) == 0;
}

static int find_libgomp(struct dl_phdr_info *module, size_t size, void *path)
{
    (void)size;
    *(const char **)path = is_libgomp(module->dlpi_name) ? module->dlpi_name : NULL;
    return *(const char **)path != NULL;
}

static const char *libgomp_path(void)
{
    const char *path = NULL;
    dl_iterate_phdr(find_libgomp, &path);
    return path;
}

static bool is_libomp(const char *path)
{
    return strncmp(basename(path), "libomp", strlen("libomp")) == 0;
}

/* Writes LD_PRELOAD without libomp, in no more bytes. False if it was not there. */
static bool omit_libomp(const char *preload, char *kept)
{
    char list[strlen(preload) + 1];
    memcpy(list, preload, sizeof list);
    char *end = kept, *rest = NULL;
    bool was_there = false;
    *end = '\0';
    for (const char *item = strtok_r(list, ": ", &rest); item; item = strtok_r(NULL, ": ", &rest)) {
        if (is_libomp(item))
            was_there = true;
        else
            end = stpcpy(stpcpy(end, end == kept ? "" : ":"), item);
    }
    return was_there;
}

static const char *preload_list(void)
{
    const char *const list = getenv("LD_PRELOAD");
    return list ? list : "";
}

bool libomp_is_preloaded(void)
{
    static _Atomic int answer = -1; /* of the start, as the constructor below sees to */
    if (answer < 0) {
        char kept[strlen(preload_list()) + 1];
        answer = omit_libomp(preload_list(), kept) && dlsym(RTLD_DEFAULT, "__kmpc_fork_call");
    }
    return answer;
}

bool libgomp_is_replaced(void)
{
    return libomp_is_preloaded() && libgomp_path();
}

/* The loader relocates some entries of the dynamic section in place, and leaves the others. */
static const void *address_in(const struct link_map *map, ElfW(Addr) value)
{
    return (const void *)(value < map->l_addr ? map->l_addr + value : value);
}

static struct module describe(const struct link_map *map)
{
    struct module module = {0};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const void *address = address_in(map, entry->d_un.d_ptr);
        if (entry->d_tag == DT_STRTAB)
            module.strings = address;
        else if (entry->d_tag == DT_SYMTAB)
            module.symbols = address;
        else if (entry->d_tag == DT_VERSYM)
            module.versions = address;
        else if (entry->d_tag == DT_VERNEED)
            module.needs = address;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            module.relocations[entry->d_tag == DT_JMPREL] = address;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            module.relocation_bytes[entry->d_tag == DT_PLTRELSZ] = entry->d_un.d_val;
    }
    return module;
}

static const ElfW(Verneed) * need_for_libgomp(const struct module *module)
{
    const ElfW(Verneed) *need = module->strings && module->symbols && module->versions ? module->needs : NULL;
    while (need && !is_libgomp(module->strings + need->vn_file))
        need = need->vn_next ? (const void *)((const char *)need + need->vn_next) : NULL;
    return need;
}

static const char *version_name(const struct module *module, const ElfW(Verneed) * need, size_t symbol)
{
    const ElfW(Vernaux) *version = (const void *)((const char *)need + need->vn_aux);
    for (unsigned i = 0; i < need->vn_cnt; i++, version = (const void *)((const char *)version + version->vna_next))
        if (version->vna_other == (module->versions[symbol] & 0x7fff))
            return module->strings + version->vna_name;
    return NULL;
}

static bool binds_to_libgomp(struct import import)
{
    Dl_info found;
    const void *address = dlvsym(RTLD_DEFAULT, import.name, import.version);
    return !address || (dladdr(address, &found) && is_libgomp(found.dli_fname));
}

static struct import find_import_of(const struct module *module)
{
    const ElfW(Verneed) *need = need_for_libgomp(module);
    for (int table = 0; need && table < 2 && module->relocations[table]; table++) {
        for (size_t i = 0; i < module->relocation_bytes[table] / sizeof(ElfW(Rela)); i++) {
            const size_t symbol = ELF64_R_SYM(module->relocations[table][i].r_info);
            const struct import import = {module->strings + module->symbols[symbol].st_name,
                                          version_name(module, need, symbol)};
            if (import.version && (!tt_libomp_does_the_same(import.name) || binds_to_libgomp(import)))
                return import;
        }
    }
    return (struct import){0};
}

/* Something that the process takes from libgomp, and that libomp lacks or does differently. */
static struct import find_unmet_import(void)
{
    struct import import = {0};
    for (const struct link_map *map = _r_debug.r_map; map && !import.name; map = map->l_next) {
        const struct module module = describe(map);
        import = find_import_of(&module);
    }
    return import;
}

/* With OMP_PROC_BIND or OMP_PLACES, libgomp's constructor has bound this thread to the first place, and libomp would
 * take that for the whole machine. */
static void undo_binding(void *libgomp)
{
    int (*const place_count)(void) = dlsym(libgomp, "omp_get_num_places");
    int (*const place_size)(int) = dlsym(libgomp, "omp_get_place_num_procs");
    void (*const place_cpus)(int, int *) = dlsym(libgomp, "omp_get_place_proc_ids");
    if (!place_count || !place_size || !place_cpus)
        return;
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (int place = 0; place < place_count(); place++) {
        int cpus[CPU_SETSIZE];
        if (place_size(place) > CPU_SETSIZE)
            return;
        place_cpus(place, cpus);
        for (int i = 0; i < place_size(place); i++)
            CPU_SET((size_t)cpus[i], &allowed);
    }
    if (CPU_COUNT(&allowed))
        sched_setaffinity(0, sizeof allowed, &allowed);
}

/* To be closed. NULL unless libomp stands in for it. */
static void *open_libgomp(void)
{
    return libgomp_is_replaced() ? dlopen(libgomp_path(), RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void start_again_on_libgomp(char **arguments)
{
    char path[4096], kept[strlen(preload_list()) + 1];
    omit_libomp(preload_list(), kept);
    if (realpath("/proc/self/exe", path) && setenv("LD_PRELOAD", kept, 1) == 0) {
        undo_binding(open_libgomp());
        const char *started_as = (const char *)getauxval(AT_EXECFN);
        execv(strcmp(basename(started_as), basename(path)) == 0 ? started_as : path, arguments);
    }
    host_say("cannot start %s again: %s", program_invocation_short_name, strerror(errno));
}

/* `ticktrail run` checks the program that it can see. This is for one that a script starts: before main(), it can
 * still begin again on libgomp alone. */
__attribute__((constructor)) static void keep_results(int count, char **arguments)
{
    (void)count;
    const int saved = errno;
    if (libgomp_is_replaced()) {
        const struct import import = find_unmet_import();
        const char *const variable = tt_variable_for_libgomp(), *const name = program_invocation_short_name;
        if (import.name)
            host_say("cannot trace OpenMP in %s: it needs %s@%s as libgomp has it. Running it on libgomp.", name,
                     import.name, import.version);
        else if (variable)
            host_say("cannot trace OpenMP in %s: %s is set. Running it on libgomp.", name, variable);
        if (import.name || variable)
            start_again_on_libgomp(arguments);
    } else if (libgomp_path() && !dlsym(RTLD_DEFAULT, "__kmpc_fork_call")) {
        dlerror(); /* which is not for the program to find */
        tt_annotate("adapter.stopped", "OpenMP was not traced, because the program had to stay on libgomp; a thread "
                                       "that waits there counts as working, or as off CPU");
    }
    errno = saved;
}

void libgomp_prepare_runtime(void)
{
    void *const libgomp = open_libgomp();
    if (!libgomp)
        return;
    undo_binding(libgomp);
    const struct import import = find_unmet_import();
    if (import.name)
        host_say("%s has loaded code that needs %s@%s as libgomp has it, and it is too late to leave libomp. It may "
                 "crash or give other results; trace it without --openmp.",
                 program_invocation_short_name, import.name, import.version);
    libgomp_lend_settings(libgomp);
    dlclose(libgomp);
}
