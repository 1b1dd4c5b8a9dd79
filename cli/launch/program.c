#include "cli/launch/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_among(const char *path, const char *const *names)
{
    const char *name = strrchr(path, '/') + 1;
    const size_t length = strcspn(name, "."); /* mpirun.openmpi */
    for (const char *const *at = names; *at; at++)
        if (strlen(*at) == length && strncmp(*at, name, length) == 0)
            return true;
    return false;
}

static bool is_mpi_launcher(const char *path)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "orterun", "prterun", "srun", NULL};
    return is_among(path, launchers);
}

static bool is_launcher(const char *path)
{
    static const char *const launchers[] = {"env",  "nice",   "nohup",   "time",   "timeout", "taskset",
                                            "chrt", "ionice", "numactl", "setsid", "stdbuf",  NULL};
    return is_among(path, launchers) || is_mpi_launcher(path);
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

__attribute__((nonnull)) static bool search_path(const char *word, char path[PATH_MAX])
{
    if (strchr(word, '/'))
        return snprintf(path, PATH_MAX, "%s", word) < PATH_MAX && is_executable(path);
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? folder : ".", word) < PATH_MAX &&
            is_executable(path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

static bool find(char *const *command, char path[PATH_MAX], char mpi_launcher[PATH_MAX])
{
    if (!command[0] || !search_path(command[0], path))
        return false;
    char next[PATH_MAX];
    for (char *const *word = command + 1; *word && is_launcher(path); word++) {
        if (is_mpi_launcher(path))
            memcpy(mpi_launcher, path, PATH_MAX);
        if (search_path(*word, next))
            memcpy(path, next, PATH_MAX);
    }
    return true;
}

bool program_find(char *const *command, char path[PATH_MAX])
{
    char mpi_launcher[PATH_MAX];
    return find(command, path, mpi_launcher);
}

bool program_find_mpi_launcher(char *const *command, char path[PATH_MAX])
{
    char program[PATH_MAX];
    *path = '\0';
    return find(command, program, path) && *path;
}
