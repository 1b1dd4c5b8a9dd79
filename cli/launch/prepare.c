#include "base/alloc.h"
#include "base/message.h"
#include "cli/launch/adapt.h"
#include "cli/launch/binary.h"
#include "cli/launch/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct adapter {
    unsigned flag;
    const char *name;
    const char *package; /* that its build needs */
} known_adapters[] = {
    {ADAPT_PTHREAD, "pthread", "libc6-dev"},
    {ADAPT_OPENMP, "openmp", "libomp-dev"},
    {ADAPT_MPI, "mpi", "libopenmpi-dev"},
};

/* At the end of the list, so that what the user preloads, such as a sanitizer's runtime, stays first. */
static bool preload(char *path, environment_t *environment)
{
    if (strchr(path, ':') || (strchr(path, ' ') && strchr(path, ';'))) {
        message("cannot preload %s: the loader takes no path with a colon. Move ticktrail elsewhere.", path);
        return false;
    }
    char *const slash = strchr(path, ' ') ? strrchr(path, '/') : NULL;
    if (slash) { /* a space splits LD_PRELOAD, but not LD_LIBRARY_PATH */
        *slash = '\0';
        environment_append(environment, "LD_LIBRARY_PATH", path);
    }
    environment_append(environment, "LD_PRELOAD", slash ? slash + 1 : path);
    return true;
}

/* The folder above the one that holds this executable. */
static bool find_prefix(char prefix[PATH_MAX])
{
    if (!realpath("/proc/self/exe", prefix))
        return false;
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return true;
}

static bool find_adapter(const char *prefix, const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"lib", TT_INSTALL_LIBDIR, "lib64", ("lib/" TT_LIBRARY_TRIPLET)};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (snprintf(path, PATH_MAX, "%s/%s/libticktrail-%s.so", folders[i][0] == '/' ? "" : prefix, folders[i], name) <
                PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
    return false;
}

static bool preload_adapter(const struct adapter *adapter, environment_t *environment)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    if (!find_prefix(prefix))
        message("cannot find the adapters: /proc/self/exe: %s", strerror(errno));
    else if (!find_adapter(prefix, adapter->name, path))
        message("--%s needs libticktrail-%s.so, which is not under %s/lib.\n"
                "A build leaves it out when its headers are missing: install %s, and build ticktrail again.",
                adapter->name, adapter->name, prefix, adapter->package);
    else
        return preload(path, environment);
    return false;
}

static bool preload_adapters(unsigned adapters, environment_t *environment)
{
    for (size_t i = 0; i < COUNT_OF(known_adapters); i++)
        if (adapters & known_adapters[i].flag && !preload_adapter(&known_adapters[i], environment))
            return false;
    /* gcc's AddressSanitizer otherwise exits if it is not the first library. The adapters replace no allocator. */
    if (adapters)
        environment_append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static unsigned installed_adapters(void)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    unsigned installed = 0;
    for (size_t i = 0; i < COUNT_OF(known_adapters); i++)
        if (find_prefix(prefix) && find_adapter(prefix, known_adapters[i].name, path))
            installed |= known_adapters[i].flag;
    return installed;
}

static bool find_libomp(char path[PATH_MAX])
{
    static const char *const places[] = {TT_LIBOMP, "/usr/lib/" TT_LIBRARY_TRIPLET "/libomp.so.5",
                                         "/usr/lib64/libomp.so", "/usr/lib/libomp.so"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (realpath(places[i], path))
            return true;
    return false;
}

static bool suits_libomp(const char *file, const char *libomp)
{
    char symbol[256];
    if (!binary_find_unmet_import(file, "libgomp", libomp, symbol, sizeof symbol))
        return true;
    message("cannot trace OpenMP in %s: it needs %s from libgomp, which %s lacks, and the two runtimes crash "
            "when mixed.\nBuild it with clang -fopenmp, or trace its threads with --pthread.",
            file, symbol, libomp);
    return false;
}

/* libgomp has no tool interface, so libomp takes its place. A script may start such a program too. */
static bool substitute_libomp(const char *program, char *const *libraries, environment_t *environment)
{
    const bool uses_libgomp = binary_library_named(libraries, "libgomp");
    if (!uses_libgomp && binary_has_libomp(libraries))
        return true;
    char libomp[PATH_MAX];
    if (!find_libomp(libomp)) {
        if (uses_libgomp)
            message("cannot trace OpenMP in %s: it was built by gcc, so it has to run on libomp, "
                    "which is not installed.\nInstall it with: sudo apt install libomp5",
                    program);
        return !uses_libgomp;
    }
    if (uses_libgomp) {
        if (!suits_libomp(program, libomp))
            return false;
        for (char *const *library = libraries; *library; library++)
            if (!suits_libomp(*library, libomp))
                return false;
        message("%s was built for gcc's libgomp, which cannot be traced; running it on LLVM's libomp.", program);
    }
    return preload(libomp, environment);
}

bool adapt_prepare(unsigned adapters, char *const *command, environment_t *environment)
{
    if (!preload_adapters(adapters, environment))
        return false;
    char program[PATH_MAX];
    if (!(adapters & ADAPT_OPENMP) || !program_find(command, program))
        return true;
    char **const libraries = binary_libraries(program);
    const bool is_ready = substitute_libomp(program, libraries, environment);
    binary_free_libraries(libraries);
    return is_ready;
}

static bool is_set(const char *variable)
{
    const char *const value = getenv(variable);
    return value && *value;
}

static unsigned helpful_adapters(bool kernel_has_wakers, char *const *command, const char *program)
{
    char **const libraries = binary_libraries(program);
    unsigned adapters = 0;
    /* A program that records by itself knows its own wakers. */
    if (!kernel_has_wakers && !binary_has_ticktrail(program, libraries))
        adapters |= ADAPT_PTHREAD;
    /* Not in place of libgomp, nor of another tool: the runtime takes only one. */
    if (binary_has_libomp(libraries) && !binary_library_named(libraries, "libgomp") && !is_set("OMP_TOOL_LIBRARIES") &&
        !binary_mentions(program, "__tsan_init"))
        adapters |= ADAPT_OPENMP;
    if (binary_library_named(libraries, "libmpi.") || program_starts_ranks(command))
        adapters |= ADAPT_MPI;
    binary_free_libraries(libraries);
    return adapters;
}

bool adapt_choose(bool kernel_has_wakers, char *const *command, unsigned *adapters, environment_t *environment)
{
    char program[PATH_MAX];
    *adapters = program_find(command, program) ? helpful_adapters(kernel_has_wakers, command, program) : 0;
    *adapters &= installed_adapters();
    return preload_adapters(*adapters, environment);
}
