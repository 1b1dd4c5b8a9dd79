/* The heat map: a fixed number of columns, which widen as time goes on. */
#ifndef TT_ANALYSIS_VARIANCE_HEAT_H
#define TT_ANALYSIS_VARIANCE_HEAT_H

#include "analysis/variance/slices.h"

typedef struct {
    uint64_t start_ns, column_ns;
    VECTOR(heat_row_t *) rows; /* by run, then core */
} heat_t;

heat_row_t *heat_add_row(heat_t *heat, const run_t *run, uint32_t core);
void heat_add(heat_t *heat, heat_row_t *row, const verdict_t *slice);
void heat_free(heat_t *heat);

#endif
