#include "cli/launch/mpi.h"

#include "base/alloc.h"
#include "cli/launch/binary.h"
#include "cli/launch/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *mpi_library_among(char *const *libraries)
{
    const char *const library = binary_library_named(libraries, "libmpi.");
    return library ? library : binary_library_named(libraries, "libmpich.");
}

/* A script, or a program that loads MPI later, will use the library that was installed with the launcher. */
static bool find_launchers_library(char *const *command, char library[PATH_MAX])
{
    static const char *const folders[] = {"lib", "lib64", ("lib/" TT_LIBRARY_TRIPLET)};
    static const struct {
        bool is_mpich;
        const char *file;
    } known[] = {{true, "libmpich.so.12"}, {true, "libmpi.so.12"}, {false, "libmpi.so.40"}};
    char launcher[PATH_MAX], folder[PATH_MAX];
    if (!program_find_mpi_launcher(command, launcher) || !realpath(launcher, folder))
        return false;
    char *const name = strrchr(folder, '/');
    const bool is_mpich = strstr(name, "hydra");
    *name = '\0';
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (size_t j = 0; known[i].is_mpich == is_mpich && j < COUNT_OF(folders); j++)
            if (snprintf(library, PATH_MAX, "%s/../%s/%s", folder, folders[j], known[i].file) < PATH_MAX &&
                access(library, R_OK) == 0)
                return true;
    return false;
}

static const char *adapter_for(const char *library)
{
    return !library || !binary_mentions(library, "PMPI_Isendrecv") ? "mpi"
           : binary_mentions(library, "PMPI_Send_c")               ? "mpi4c"
                                                                   : "mpi4";
}

const char *mpi_adapter_for(char *const *command, const user_t *user)
{
    char path[PATH_MAX];
    if (!program_find(command, path))
        return adapter_for(NULL);
    char **const libraries = binary_libraries(path, user);
    const char *const linked = mpi_library_among(libraries);
    const char *const adapter = adapter_for(linked ? linked : find_launchers_library(command, path) ? path : NULL);
    binary_free_libraries(libraries);
    return adapter;
}
