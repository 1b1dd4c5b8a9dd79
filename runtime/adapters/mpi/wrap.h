/* Turns one line of a table into a call's three entry points.
 *
 * MPI_X is what C calls. Open MPI's Fortran bindings call PMPI_X, so that is wrapped too, and mpi_x_ only notes its
 * caller on the way. Each passes on to the next definition of its own name, so that another PMPI tool keeps working.
 */
#ifndef TT_ADAPTERS_MPI_WRAP_H
#define TT_ADAPTERS_MPI_WRAP_H

#include "runtime/adapters/mpi/library.h"
#include "runtime/adapters/mpi/span.h"

#define UNPACK(...) __VA_ARGS__

/* Fortran passes only pointers, and at most 13 to these calls. Passing on more than came is harmless. */
#define FORTRAN_ENTRY(symbol)                                                                                          \
    EXPORT void symbol(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j,       \
                       void *k, void *l, void *m)                                                                      \
    {                                                                                                                  \
        const void *outer = mpi_thread.fortran_site;                                                                   \
        if (!mpi_thread.is_inside)                                                                                     \
            mpi_thread.fortran_site = CALLER;                                                                          \
        NEXT(symbol)(a, b, c, d, e, f, g, h, i, j, k, l, m);                                                           \
        mpi_thread.fortran_site = outer;                                                                               \
    }

/* `ENTRY` is a macro such as those below, which defines one symbol; `...` are its last arguments. */
#define WRAP(ENTRY, Name, name, ...)                                                                                   \
    static struct function function_##name = {.text = "MPI_" #Name};                                                   \
    ENTRY(MPI_##Name, &function_##name, __VA_ARGS__)                                                                   \
    ENTRY(PMPI_##Name, &function_##name, __VA_ARGS__)                                                                  \
    FORTRAN_ENTRY(mpi_##name##_)

/* A span whose size is known beforehand. */
#define CALL(symbol, function, parameters, arguments, size)                                                            \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __typeof__(&(symbol)) const next = NEXT(symbol);                                                               \
        if (!span_is_wanted())                                                                                         \
            return next arguments;                                                                                     \
        const uint64_t bytes = (size);                                                                                 \
        span_begin(function, CALLER, bytes);                                                                           \
        const int result = next arguments;                                                                             \
        span_end(function, CALLER, bytes);                                                                             \
        return result;                                                                                                 \
    }

/* A span that ends with the size of the message in `status`, added to `sent`. */
#define RECEIVE(symbol, function, parameters, arguments, sent, room)                                                   \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __typeof__(&(symbol)) const next = NEXT(symbol);                                                               \
        if (!span_is_wanted())                                                                                         \
            return next arguments;                                                                                     \
        MPI_Status own_status;                                                                                         \
        if (status == MPI_STATUS_IGNORE)                                                                               \
            status = &own_status;                                                                                      \
        const uint64_t bytes = (sent);                                                                                 \
        span_begin(function, CALLER, bytes + (room));                                                                  \
        const int result = next arguments;                                                                             \
        span_end(function, CALLER, result == MPI_SUCCESS ? bytes + bytes_received(status) : 0);                        \
        return result;                                                                                                 \
    }

/* `can_succeed` is asked before the call, and `succeeded` after. */
#define POLL(symbol, function, parameters, arguments, can_succeed, succeeded)                                          \
    EXPORT int symbol parameters                                                                                       \
    {                                                                                                                  \
        __typeof__(&(symbol)) const next = NEXT(symbol);                                                               \
        if (!span_is_wanted())                                                                                         \
            return next arguments;                                                                                     \
        const bool could_succeed = (can_succeed);                                                                      \
        const uint64_t began_ns = poll_begin(function, CALLER);                                                        \
        const int result = next arguments;                                                                             \
        poll_end(began_ns, result != MPI_SUCCESS || (could_succeed && (succeeded)));                                   \
        return result;                                                                                                 \
    }

#endif
