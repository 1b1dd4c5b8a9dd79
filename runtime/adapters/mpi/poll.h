/* A series of polls is one span. The program may compute between them, so the time inside is measured: that of every
 * poll at first, and then of a sample.
 *
 * A series can outlast the call that began it, but must end on the same thread and in the same VP. So it also ends
 * before the thread does, before the thread takes up another VP, and at MPI_Finalize on any thread.
 */
#ifndef TT_ADAPTERS_MPI_POLL_H
#define TT_ADAPTERS_MPI_POLL_H

#include "runtime/adapters/mpi/span.h"
#include "runtime/trace/adapter.h"

struct series {
    uint64_t polls; /* 0: none is open */
    uint64_t next_timed;
    uint64_t first_ns, sampled_ns, samples;
    uint64_t started_ns;
    tt_name_t name;
    const void *site;
    tt_whereabouts_t whereabouts;
};

#pragma GCC visibility push(hidden)

extern PER_THREAD struct series poll_series;

/* After MPI_Init. */
void poll_set_up(void);

uint64_t poll_begin_timed(struct function *function, const void *caller);
void poll_add_time(uint64_t began_ns);
void poll_close_series(bool succeeded);

/* Only while no other thread may call MPI. */
void poll_close_all_series(void);

#pragma GCC visibility pop

/* Returns what poll_returned() needs. Most polls cost a count and no more. */
static inline uint64_t poll_begin(struct function *function, const void *caller)
{
    mpi_thread.is_inside = true;
    return poll_series.polls++ == poll_series.next_timed ? poll_begin_timed(function, caller) : 0;
}

/* Never true outside a series, and so only while recording. */
static inline bool poll_needs_no_time(void)
{
    return poll_series.polls != poll_series.next_timed && !mpi_thread.is_inside;
}

static inline void poll_begin_untimed(void)
{
    mpi_thread.is_inside = true;
    poll_series.polls++;
}

static inline void poll_returned(uint64_t began_ns)
{
    if (began_ns)
        poll_add_time(began_ns);
}

#endif
