/* Starting and ending MPI, and making communicators. */
#include "runtime/adapters/mpi/wrap.h"

static bool begin_init(struct function *function, const void *caller)
{
    static bool was_called;
    if (was_called)
        return false;
    was_called = true;
    if (!library_connect(caller))
        return false;
    span_begin(function, caller, 0);
    return true;
}

static void end_init(struct function *function, const void *caller, int result)
{
    if (result == MPI_SUCCESS) {
        library_annotate();
        span_start_recording();
    }
    span_end(function, caller, 0);
}

#define INIT(symbol, function, parameters, arguments)                                                                  \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __typeof__(&(symbol)) const next = NEXT(symbol);                                                               \
        const bool is_recorded = begin_init(function, CALLER);                                                         \
        const int result = next arguments;                                                                             \
        if (is_recorded)                                                                                               \
            end_init(function, CALLER, result);                                                                        \
        return result;                                                                                                 \
    }

// clang-format off
WRAP(INIT, Init, init, (int *argc, char ***argv), (argc, argv))
WRAP(INIT, Init_thread, init_thread, (int *argc, char ***argv, int required, int *provided),
     (argc, argv, required, provided))
WRAP(CALL, Finalize, finalize, (void), (), 0)

WRAP(CALL, Comm_dup, comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), 0)
WRAP(CALL, Comm_create, comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), (comm, group, made), 0)
WRAP(CALL, Comm_split, comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *made), (comm, color, key, made), 0)
WRAP(CALL, Comm_split_type, comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made),
     (comm, kind, key, info, made), 0)
WRAP(CALL, Cart_create, cart_create,
     (MPI_Comm comm, int rank, const int sizes[], const int periods[], int reorder, MPI_Comm *made),
     (comm, rank, sizes, periods, reorder, made), 0)
// clang-format on
