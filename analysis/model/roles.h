/* What the name of a request, a span or a mark means. Each source's interpreter knows its own. */
#ifndef TT_ANALYSIS_MODEL_ROLES_H
#define TT_ANALYSIS_MODEL_ROLES_H

#include <stdbool.h>

typedef enum {
    ROLE_UNREAD, /* only in a cache */
    ROLE_OTHER,
    ROLE_LOCK,
    ROLE_THREAD_EXIT,
    ROLE_PROCESS_EXIT,
    ROLE_STARTUP, /* a mark with the time before the first event */
    ROLE_MPI_CALL,
    ROLE_MPI_INIT,
    ROLE_MPI_FINALIZE,
    ROLE_MPI_POLLING, /* a gauge with the time that a series of polls spent in MPI */
} role_t;

role_t role_named(const char *name);

static inline bool role_is_mpi(role_t role)
{
    return role == ROLE_MPI_CALL || role == ROLE_MPI_INIT || role == ROLE_MPI_FINALIZE;
}

#endif
