/* An MPI job's ranks, wait states, efficiencies and traffic. */
#ifndef TT_ANALYSIS_SUMMARY_MPI_H
#define TT_ANALYSIS_SUMMARY_MPI_H

#include "analysis/summary/tally.h"

typedef struct {
    const run_t *run;
    uint64_t mpi_ns, compute_ns, calls;
    uint64_t wait_ns; /* the part of mpi_ns that was for other ranks */
} rank_t;

/* What made a rank late: a function if there are samples, and otherwise what came before a call. */
typedef struct {
    const site_t *frame; /* or NULL */
    const char *call;    /* before which it was; "" for a function */
    const void *subject; /* as the opportunities know it */
    uint32_t rank;
} delay_t;

typedef struct {
    wait_kind_t kind;
    const site_t *frame; /* or NULL */
    const char *call;
    delay_t cause;
    uint64_t ns, count;
} mpi_wait_row_t;

typedef struct {
    uint32_t from, to;
    uint64_t bytes, messages;
} traffic_t;

typedef struct {
    VECTOR(mpi_wait_row_t) waits; /* longest first */
    uint64_t wait_ns[WAIT_KIND_COUNT], all_wait_ns, mpi_ns, compute_ns;
    VECTOR(traffic_t) traffic; /* most bytes first */
    bool is_matched;           /* so nearly wholly that the path and the efficiencies can rest on it */
    bool has_several_worlds, has_efficiency;
    double parallel, load_balance, serialisation, transfer; /* the last two only if `is_matched` */
} mpi_summary_t;

#endif
