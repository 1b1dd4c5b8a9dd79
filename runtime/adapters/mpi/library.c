#include "runtime/adapters/mpi/library.h"

#include "runtime/adapters/common/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <ticktrail/trace.h>

struct abi abi;
struct queries mpi;

static char version[LONGEST_VERSION];

/* The program may hold a copy of the object, and then that is the one in use. */
static handle_t find_object(const char *name, const void *caller)
{
    const void *object = dlsym(RTLD_DEFAULT, name);
    return (handle_t)(object ? object : host_look_up(name, NULL, caller));
}

static bool connect_open_mpi(const void *caller)
{
    abi = open_mpi_abi;
    abi.world = find_object("ompi_mpi_comm_world", caller);
    abi.self = find_object("ompi_mpi_comm_self", caller);
    abi.no_comm = find_object("ompi_mpi_comm_null", caller);
    abi.no_group = find_object("ompi_mpi_group_null", caller);
    abi.no_type = find_object("ompi_mpi_datatype_null", caller);
    abi.no_request = find_object("ompi_request_null", caller);
    abi.done_request = find_object("ompi_request_empty", caller);
    return abi.world;
}

/* Either library can also be built with MPI 5's standard interface, which is a third one. */
static bool has_standard_abi(const void *function)
{
    Dl_info module;
    return dladdr(function, &module) && strstr(module.dli_fname, "libmpi_abi");
}

static bool choose_abi(const void *caller)
{
    int (*const get_version)(char *, int *) = host_look_up("PMPI_Get_library_version", NULL, caller);
    int length;
    if (!get_version || has_standard_abi(get_version) || get_version(version, &length) != SUCCESS)
        return false;
    if (!strstr(version, "MPICH"))
        return connect_open_mpi(caller);
    abi = mpich_abi;
    return true;
}

bool library_connect(const void *caller)
{
    if (!choose_abi(caller)) {
        host_say("cannot trace MPI in %s: the adapter is for Open MPI and MPICH, and it uses another library",
                 program_invocation_short_name);
        return false;
    }
#define CONNECT(name, ...) mpi.name = host_require("PMPI_" #name, NULL, caller);
    QUERIES(CONNECT)
#undef CONNECT
    return true;
}

static void annotate_number(const char *key, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    tt_annotate(key, text);
}

void library_annotate(void)
{
    char release[32];
    int number;
    if (sscanf(version, "MPICH Version: %31s", release) == 1)
        snprintf(version, sizeof version, "MPICH %s", release);
    version[strcspn(version, ",\n")] = '\0';
    tt_annotate("adapter.mpi.messages", "1");
    tt_annotate("adapter.mpi", version);
    if (mpi.Comm_rank(abi.world, &number) == SUCCESS)
        annotate_number("rank", number);
    if (mpi.Comm_size(abi.world, &number) == SUCCESS)
        annotate_number("ranks", number);
}
