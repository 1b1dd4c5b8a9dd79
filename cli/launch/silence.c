#include "base/message.h"
#include "cli/launch/adapt.h"
#include "cli/launch/binary.h"
#include "cli/launch/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* What makes the loader ignore LD_PRELOAD for this file, or NULL. */
static const char *privilege_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is set-uid";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "is set-gid";
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

static bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual && strcasecmp(actual, value) == 0;
}

static bool has_openmp(char *const *libraries)
{
    return binary_library_named(libraries, "libgomp") || binary_has_libomp(libraries);
}

static void explain_without_adapters(const char *program, char *const *libraries)
{
    if (binary_has_ticktrail(program, libraries)) {
        message("nothing was recorded: %s has libticktrail, but reached no call that records, or ran without our "
                "TICKTRAIL_SOCKET.",
                program);
        return;
    }
    const char *flag = binary_library_named(libraries, "libmpi") ? "--mpi"
                       : has_openmp(libraries)                   ? "--openmp"
                                                                 : "--pthread, --openmp or --mpi";
    message("nothing was recorded: %s is not linked to libticktrail, and no adapter was asked for.\n"
            "To trace it as it is, add %s.",
            program, flag);
}

static bool script_mentions(const char *path, const char *word)
{
    char text[1 << 16];
    FILE *const script = binary_kind(path) == BINARY_NOT_ELF ? fopen(path, "re") : NULL;
    if (!script)
        return false;
    const size_t length = fread(text, 1, sizeof text, script);
    fclose(script);
    return memmem(text, length, word, strlen(word));
}

static bool command_mentions(char *const *command, const char *program, const char *word)
{
    for (; *command; command++)
        if (strstr(*command, word))
            return true;
    return script_mentions(program, word);
}

/* An adapter that has nothing to record is silent too, so we cannot tell which it was. */
static void explain_adapters(unsigned adapters, char *const *command, const char *program, char *const *libraries)
{
    message("nothing was recorded, for one of these reasons:");
    if (command_mentions(command, program, "LD_PRELOAD"))
        fputs("  - the command sets LD_PRELOAD. To keep the adapter, add to it: LD_PRELOAD=\"yours.so $LD_PRELOAD\"\n",
              stderr);
    if (adapters & ADAPT_PTHREAD)
        fprintf(stderr, "  - %s started no threads through pthread_create\n", program);
    if (adapters & ADAPT_OPENMP)
        fprintf(stderr, "  - %s %s\n", program,
                variable_is("OMP_TOOL", "disabled") ? "ran with OMP_TOOL=disabled"
                : has_openmp(libraries)             ? "entered no OpenMP parallel region"
                                        : "is not linked to an OpenMP runtime, and started nothing that used one");
    if (adapters & ADAPT_MPI)
        fprintf(stderr, "  - %s %s\n", program,
                binary_library_named(libraries, "libmpi")
                    ? "did not call Open MPI's or MPICH's MPI_Init on this machine"
                    : "is not linked to Open MPI or MPICH, and started no rank on this machine");
    fputs("  - the work was done by a program that no adapter reached: one that is static or set-uid, or that was\n"
          "    started with another LD_PRELOAD or TICKTRAIL_SOCKET, as by env -i, sudo, ssh or a container\n",
          stderr);
}

void adapt_explain_silence(unsigned adapters, char *const *command, const user_t *user, bool suggest_profile)
{
    char program[PATH_MAX];
    if (!program_find(command, program))
        return;
    const char *privilege = privilege_of(program);
    if (variable_is("TICKTRAIL_DETAIL", "off")) {
        message("nothing was recorded: TICKTRAIL_DETAIL is off.");
    } else if (privilege) {
        message("nothing was recorded: %s %s, so it ignores LD_PRELOAD and ticktrail's variables.\n"
                "Trace a plain copy of it.",
                program, privilege);
    } else if (adapters && binary_kind(program) == BINARY_STATIC) {
        message("nothing was recorded: %s is statically linked, so no adapter can be loaded into it.\n"
                "Link it dynamically, or record through <ticktrail/trace.h>.",
                program);
    } else if (adapters && !(adapters & ADAPT_MPI) && variable_is("TICKTRAIL_DETAIL", "spans")) {
        message("nothing was recorded: TICKTRAIL_DETAIL is spans, and threads and tasks need work or full.");
    } else {
        char **libraries = binary_libraries(program, user);
        if (adapters)
            explain_adapters(adapters, command, program, libraries);
        else
            explain_without_adapters(program, libraries);
        binary_free_libraries(libraries);
    }
    if (suggest_profile)
        message("`ticktrail profile` records any program, through the kernel.");
}
