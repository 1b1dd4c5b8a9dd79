/* What the name of a request, a span, a mark or a system call means. Each source's interpreter knows its own. */
#ifndef TT_ANALYSIS_MODEL_ROLES_H
#define TT_ANALYSIS_MODEL_ROLES_H

#include <stdbool.h>

typedef enum {
    ROLE_UNREAD, /* only in a cache */
    ROLE_OTHER,

    /* Waits. */
    ROLE_LOCK,
    ROLE_SPIN,
    ROLE_CONDITION,
    ROLE_BARRIER,
    ROLE_FUTEX, /* for another thread, in a way that is not known */
    ROLE_JOIN,
    ROLE_CHILD,
    ROLE_SLEEP,
    ROLE_POLL,   /* for a connection, a message or a signal */
    ROLE_STREAM, /* in a read or a write, of a pipe or a file */
    ROLE_DISK,
    ROLE_PREEMPTED,

    ROLE_FORK_TEAM,
    ROLE_TASK_END,
    ROLE_LOOP,         /* the span of a member's part in an OpenMP loop */
    ROLE_INLINED_LOOP, /* marks: the phase's other work is a static loop; it is not */
    ROLE_NO_LOOP,
    ROLE_PROCESS, /* what a fork makes */
    ROLE_THREAD_EXIT,
    ROLE_PROCESS_EXIT,
    ROLE_STARTUP, /* marks with the wall time and the CPU time before the first event */
    ROLE_STARTUP_CPU,
    ROLE_MPI_CALL,
    ROLE_MPI_POLL, /* a series of tests, with computing in between */
    ROLE_MPI_INIT,
    ROLE_MPI_FINALIZE,
    ROLE_MPI_POLLING, /* a gauge with the time that a series of polls spent in MPI */

    /* The names of messages and collectives. */
    ROLE_MPI_STARTS,
    ROLE_MPI_SENDS,
    ROLE_MPI_PROBES,
    ROLE_MPI_CANCELS,
    ROLE_MPI_NEIGHBOR,
    ROLE_MPI_ALL,
    ROLE_MPI_ROOT,
    ROLE_MPI_LEAF,
} role_t;

role_t role_named(const char *name);

static inline bool role_is_of_loop(role_t role)
{
    return role == ROLE_LOOP || role == ROLE_INLINED_LOOP || role == ROLE_NO_LOOP;
}

/* Of a mark or a value that reports leave out. */
static inline bool role_is_adapters_own(role_t role)
{
    return role_is_of_loop(role) || role == ROLE_STARTUP || role == ROLE_STARTUP_CPU || role == ROLE_MPI_POLLING;
}

static inline bool role_is_mpi_call(role_t role)
{
    return role == ROLE_MPI_CALL || role == ROLE_MPI_POLL;
}

static inline bool role_is_mpi(role_t role)
{
    return role_is_mpi_call(role) || role == ROLE_MPI_INIT || role == ROLE_MPI_FINALIZE;
}

#endif
