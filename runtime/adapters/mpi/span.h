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

/* A series of polls, which is one span. The program may compute between them, so the time inside is measured: that of
 * every poll at first, and then of a sample. */
struct series {
    uint64_t polls; /* 0: none is open */
    uint64_t next_timed;
    uint64_t first_ns, sampled_ns, samples;
    uint64_t started_ns;
    tt_name_t name;
    const void *site;
};

#pragma GCC visibility push(hidden)

extern PER_THREAD struct mpi_thread {
    bool is_inside;
    const void *fortran_site; /* where the program called the binding that is calling us */
    struct series series;
} mpi_thread;

extern _Atomic bool span_recording;

static inline bool span_is_wanted(void)
{
    return !mpi_thread.is_inside && atomic_load_explicit(&span_recording, memory_order_relaxed);
}

void span_start_recording(void);

void span_begin(struct function *function, const void *caller, uint64_t bytes);
void span_end(struct function *function, const void *caller, uint64_t bytes);

uint64_t poll_begin_timed(struct function *function, const void *caller);
void poll_add_time(uint64_t began_ns);
void poll_close_series(bool succeeded);

/* Returns what poll_returned() needs. Most polls cost a count and no more. */
static inline uint64_t poll_begin(struct function *function, const void *caller)
{
    mpi_thread.is_inside = true;
    return mpi_thread.series.polls++ == mpi_thread.series.next_timed ? poll_begin_timed(function, caller) : 0;
}

static inline void poll_returned(uint64_t began_ns)
{
    if (began_ns)
        poll_add_time(began_ns);
}

#pragma GCC visibility pop

#endif
