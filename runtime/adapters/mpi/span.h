/* MPI calls as spans. Only a thread's outermost call is recorded. */
#ifndef TT_ADAPTERS_MPI_SPAN_H
#define TT_ADAPTERS_MPI_SPAN_H

#include "runtime/adapters/common/host.h"

#include <stdbool.h>
#include <ticktrail/trace.h>

struct function {
    const char *text;
    _Atomic tt_name_t name;
};

#pragma GCC visibility push(hidden)

extern PER_THREAD struct mpi_thread {
    bool is_inside;
    const void *fortran_site; /* where the program called the binding that is calling us */
} mpi_thread;

extern _Atomic bool span_recording;

void span_begin(struct function *function, const void *caller, uint64_t bytes);
void span_end(struct function *function, const void *caller, uint64_t bytes);

#pragma GCC visibility pop

static inline bool span_is_wanted(void)
{
    return !mpi_thread.is_inside && atomic_load_explicit(&span_recording, memory_order_relaxed);
}

static inline tt_name_t span_name(struct function *function)
{
    tt_name_t name = atomic_load_explicit(&function->name, memory_order_acquire);
    if (!name)
        atomic_store_explicit(&function->name, name = tt_name(function->text), memory_order_release);
    return name;
}

static inline const void *span_site(const void *caller)
{
    return mpi_thread.fortran_site ? mpi_thread.fortran_site : caller;
}

#endif
