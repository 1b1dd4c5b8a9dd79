#include "cli/commands.h"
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

/* Adds to the end of a list, so that what the user preloads, such as a sanitizer's runtime, stays first. */
static int append_to(const char *variable, const char *item)
{
    const char *before = getenv(variable);
    char *value;
    if (asprintf(&value, "%s%s%s", before ? before : "", before && *before ? ":" : "", item) < 0)
        return cli_fail("cannot set %s: %s", variable, strerror(errno));
    const int failed = setenv(variable, value, 1);
    free(value);
    return failed ? cli_fail("cannot set %s: %s", variable, strerror(errno)) : CLI_OK;
}

static int preload(char *path)
{
    if (!strpbrk(path, " :"))
        return append_to("LD_PRELOAD", path);
    if (strpbrk(path, ":;"))
        return cli_fail("cannot preload %s: the loader takes no path with a colon. Move ticktrail elsewhere.", path);
    /* A space splits LD_PRELOAD, but not LD_LIBRARY_PATH. */
    char *const slash = strrchr(path, '/');
    *slash = '\0';
    return append_to("LD_LIBRARY_PATH", path) == CLI_OK ? append_to("LD_PRELOAD", slash + 1) : CLI_FAILED;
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

static int preload_adapter(const struct adapter *adapter)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    if (!find_prefix(prefix))
        return cli_fail("cannot find the adapters: /proc/self/exe: %s", strerror(errno));
    if (!find_adapter(prefix, adapter->name, path))
        return cli_fail("--%s needs libticktrail-%s.so, which is not under %s/lib.\n"
                        "A build leaves it out when its headers are missing: install %s, and build ticktrail again.",
                        adapter->name, adapter->name, prefix, adapter->package);
    return preload(path);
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

static int check_imports(const char *file, const char *libomp)
{
    char symbol[256];
    if (!binary_find_unmet_import(file, "libgomp", libomp, symbol, sizeof symbol))
        return CLI_OK;
    return cli_fail("cannot trace OpenMP in %s: it needs %s from libgomp, which %s lacks, and the two runtimes crash "
                    "when mixed.\nBuild it with clang -fopenmp, or trace its threads with --pthread.",
                    file, symbol, libomp);
}

/* libgomp has no tool interface, so libomp takes its place. A script may start such a program too. */
static int substitute_libomp(const char *program, char *const *libraries)
{
    const bool uses_libgomp = binary_library_named(libraries, "libgomp");
    if (!uses_libgomp && (binary_library_named(libraries, "libomp.") || binary_library_named(libraries, "libiomp")))
        return CLI_OK;
    char libomp[PATH_MAX];
    if (!find_libomp(libomp))
        return uses_libgomp ? cli_fail("cannot trace OpenMP in %s: it was built by gcc, so it has to run on libomp, "
                                       "which is not installed.\nInstall it with: sudo apt install libomp5",
                                       program)
                            : CLI_OK;
    if (uses_libgomp) {
        if (check_imports(program, libomp) != CLI_OK)
            return CLI_FAILED;
        for (char *const *library = libraries; *library; library++)
            if (check_imports(*library, libomp) != CLI_OK)
                return CLI_FAILED;
        message("%s was built for gcc's libgomp, which cannot be traced; running it on LLVM's libomp.", program);
    }
    return preload(libomp);
}

static int prepare_openmp(char *const *command)
{
    char program[PATH_MAX];
    if (!program_find(command, program))
        return CLI_OK;
    char **libraries = binary_libraries(program);
    const int status = substitute_libomp(program, libraries);
    binary_free_libraries(libraries);
    return status;
}

int adapt_prepare(unsigned adapters, char *const *command)
{
    for (size_t i = 0; i < sizeof known_adapters / sizeof *known_adapters; i++)
        if (adapters & known_adapters[i].flag && preload_adapter(&known_adapters[i]) != CLI_OK)
            return CLI_FAILED;
    return adapters & ADAPT_OPENMP ? prepare_openmp(command) : CLI_OK;
}
