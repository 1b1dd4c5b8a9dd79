/* One side of a comparison: the figures of a job's repeats, kept after their summaries have gone. */
#ifndef TT_ANALYSIS_COMPARE_SIDE_H
#define TT_ANALYSIS_COMPARE_SIDE_H

#include "analysis/compare/interval.h"
#include "analysis/summary/summary.h"
#include "base/intern.h"

typedef enum { TABLE_TOTALS, TABLE_FUNCTIONS, TABLE_SITES, TABLE_SPANS, TABLE_COUNT } table_t;

/* What a gate can be on, as bits. */
typedef enum {
    GATE_NONE = 0,
    GATE_WALL = 1 << 0,
    GATE_CPU = 1 << 1,
    GATE_CHAIN = 1 << 2,
    GATE_FUNCTIONS = 1 << 3,
    GATE_SITES = 1 << 4,
    GATE_SPANS = 1 << 5,
    GATE_ALL = (1 << 6) - 1
} gate_t;

/* Sums over the repeats. */
typedef struct {
    const char *label, *request; /* a function has its program for a request, if the job has several */
    const char *function;        /* or else the label */
    uint32_t line;
    gate_t gate;
    bool is_raw; /* an address that has no name */
    bool has_count, has_blocked;
    uint64_t count, blocked_ns;
    uint32_t calm_repeats;
    moments_t ns, calm_ns; /* the second leaves out waits for a core, in those repeats that can tell them */
} figures_t;

/* All zeros has no repeats. */
typedef struct {
    char *title;
    uint32_t repeats;
    uint64_t period_ns;
    bool has_kernel, has_scheduler;
    uint64_t wall_ns, crowded_ns; /* summed; the second is the critical path's waiting for a core */
    uint64_t table_ns[TABLE_COUNT];
    VECTOR(figures_t) tables[TABLE_COUNT];
    map_t positions; /* (label, request and table) -> index + 1 */
    intern_t texts;
} side_t;

void side_add(side_t *side, const summary_t *summary);
void side_free(side_t *side);

#endif
