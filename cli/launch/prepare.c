#include "base/alloc.h"
#include "base/message.h"
#include "cli/launch/adapt.h"
#include "cli/launch/binary.h"
#include "cli/launch/mpi.h"
#include "cli/launch/program.h"
#include "shm/gcc_openmp.h"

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
    {ADAPT_MPI, "mpi", "libc6-dev"},
};

static bool fits_in_a_list(const char *path)
{
    return !strchr(path, ':') && !(strchr(path, ' ') && strchr(path, ';'));
}

/* At the end of the list, so that what the user preloads, such as a sanitizer's runtime, stays first. */
static bool preload(char *path, environment_t *environment)
{
    if (!fits_in_a_list(path)) {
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

static bool preload_adapter(const struct adapter *adapter, char *const *command, const user_t *user,
                            environment_t *environment)
{
    const char *const file = adapter->flag == ADAPT_MPI ? mpi_adapter_for(command, user) : adapter->name;
    char prefix[PATH_MAX], path[PATH_MAX];
    if (!find_prefix(prefix))
        message("cannot find the adapters: /proc/self/exe: %s", strerror(errno));
    else if (!find_adapter(prefix, file, path))
        message("--%s needs libticktrail-%s.so, which is not under %s/lib.\n"
                "A build leaves it out when its headers are missing: install %s, and build ticktrail again.",
                adapter->name, file, prefix, adapter->package);
    else if (!user_can_read(user, path))
        message("--%s needs %s, which user %u cannot read. Install ticktrail where they can.", adapter->name, path,
                user->uid);
    else
        return preload(path, environment);
    return false;
}

static bool preload_adapters(unsigned adapters, char *const *command, const user_t *user, environment_t *environment)
{
    for (size_t i = 0; i < COUNT_OF(known_adapters); i++)
        if (adapters & known_adapters[i].flag && !preload_adapter(&known_adapters[i], command, user, environment))
            return false;
    /* gcc's AddressSanitizer otherwise exits if it is not the first library. The adapters replace no allocator. */
    if (adapters)
        environment_append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static unsigned usable_among(unsigned adapters, const user_t *user)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    unsigned usable = 0;
    for (size_t i = 0; i < COUNT_OF(known_adapters); i++)
        if (adapters & known_adapters[i].flag && find_prefix(prefix) &&
            find_adapter(prefix, known_adapters[i].name, path) && fits_in_a_list(path) && user_can_read(user, path))
            usable |= known_adapters[i].flag;
    return usable;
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

#define ON_LIBGOMP ". Running it on libgomp, and tracing only its threads: a wait in OpenMP will look like work or I/O."

static bool file_needs_libgomp(const char *file, const char *libomp)
{
    char symbol[256];
    const bool needs = binary_needs_libgomp(file, libomp, symbol, sizeof symbol);
    if (needs)
        message("cannot trace OpenMP in %s: it needs %s as libgomp has it" ON_LIBGOMP, file, symbol);
    return needs;
}

static bool needs_libgomp(const char *program, char *const *libraries, const char *libomp)
{
    const char *const variable = tt_variable_for_libgomp();
    if (variable)
        message("cannot trace OpenMP in %s: %s is set" ON_LIBGOMP, program, variable);
    bool needs = variable || file_needs_libgomp(program, libomp);
    for (char *const *library = libraries; *library && !needs; library++)
        needs = file_needs_libgomp(*library, libomp);
    return needs;
}

typedef enum { OWN_RUNTIME, ON_LIBOMP, THREADS_ONLY, LIBOMP_IS_MISSING } openmp_way_t;

/* libgomp has no tool interface, so libomp takes its place. A script may start such a program too. */
static openmp_way_t way_for(const char *program, char *const *libraries, char libomp[PATH_MAX])
{
    if (binary_has_libomp(libraries))
        return OWN_RUNTIME;
    if (!binary_library_named(libraries, "libgomp"))
        return find_libomp(libomp) ? ON_LIBOMP : OWN_RUNTIME;
    if (!find_libomp(libomp)) {
        message("cannot trace OpenMP in %s: it was built by gcc, so it has to run on libomp, which is not installed.\n"
                "Install it with: sudo apt install libomp5",
                program);
        return LIBOMP_IS_MISSING;
    }
    if (needs_libgomp(program, libraries, libomp))
        return THREADS_ONLY;
    message("%s was built for gcc's libgomp, which cannot be traced; running it on LLVM's libomp.", program);
    return ON_LIBOMP;
}

bool adapt_prepare(char *const *command, const user_t *user, unsigned *adapters, environment_t *environment)
{
    char program[PATH_MAX], libomp[PATH_MAX];
    openmp_way_t way = OWN_RUNTIME;
    if (usable_among(*adapters & ADAPT_OPENMP, user) && program_find(command, program)) {
        char **const libraries = binary_libraries(program, user);
        way = way_for(program, libraries, libomp);
        binary_free_libraries(libraries);
    }
    const unsigned asked = *adapters;
    if (way == THREADS_ONLY) /* the OpenMP adapter then only notes in the run what is missing */
        *adapters = (asked & ~(unsigned)ADAPT_OPENMP) | ADAPT_PTHREAD;
    return way != LIBOMP_IS_MISSING && preload_adapters(asked | *adapters, command, user, environment) &&
           (way != ON_LIBOMP || preload(libomp, environment));
}

static bool is_set(const char *variable)
{
    const char *const value = getenv(variable);
    return value && *value;
}

static bool mentions_threads(const char *path)
{
    return binary_mentions(path, "pthread_create") || binary_mentions(path, "thrd_create");
}

static bool can_start_threads(const char *program, char *const *libraries)
{
    const char *const libc = binary_library_named(libraries, "libc.so");
    bool can = mentions_threads(program);
    for (char *const *library = libraries; library && *library && !can; library++)
        can = *library != libc && mentions_threads(*library);
    return can;
}

/* Beside the kernel's wakers it adds only the locks. That is not worth loading it into all that a shell or make may
 * start, of which we know nothing. */
static bool pthread_helps(bool kernel_has_wakers, const char *program, char *const *libraries)
{
    /* The first records by itself, and MemorySanitizer takes what other code has written for uninitialised. */
    if (binary_has_ticktrail(program, libraries) || binary_mentions(program, "__msan_init"))
        return false;
    return !kernel_has_wakers || (binary_kind(program) == BINARY_DYNAMIC && can_start_threads(program, libraries));
}

static unsigned helpful_adapters(bool kernel_has_wakers, char *const *command, const user_t *user, const char *program)
{
    if (binary_kind(program) == BINARY_DYNAMIC && !binary_has_our_loader(program))
        return 0;
    char **const libraries = binary_libraries(program, user);
    unsigned adapters = pthread_helps(kernel_has_wakers, program, libraries) ? ADAPT_PTHREAD : 0;
    /* Not in place of libgomp, nor of another tool: the runtime takes only one. */
    if (binary_has_libomp(libraries) && !binary_library_named(libraries, "libgomp") && !is_set("OMP_TOOL_LIBRARIES") &&
        !binary_mentions(program, "__tsan_init"))
        adapters |= ADAPT_OPENMP;
    char launcher[PATH_MAX];
    if (mpi_library_among(libraries) || program_find_mpi_launcher(command, launcher))
        adapters |= ADAPT_MPI;
    binary_free_libraries(libraries);
    return adapters;
}

/* A sanitized build's adapters would crash a program that was not built likewise. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MAY_CHOOSE false
#else
#define MAY_CHOOSE true
#endif

bool adapt_choose(bool kernel_has_wakers, char *const *command, const user_t *user, unsigned *adapters,
                  environment_t *environment)
{
    char program[PATH_MAX];
    const bool may_choose = MAY_CHOOSE && program_find(command, program);
    *adapters = may_choose ? usable_among(helpful_adapters(kernel_has_wakers, command, user, program), user) : 0;
    return preload_adapters(*adapters, command, user, environment);
}
