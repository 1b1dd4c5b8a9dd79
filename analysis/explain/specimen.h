/* What the explainer's files share. */
#ifndef TT_ANALYSIS_EXPLAIN_SPECIMEN_H
#define TT_ANALYSIS_EXPLAIN_SPECIMEN_H

#include "analysis/explain/explain.h"
#include "analysis/explain/history.h"

/* A span that has been taken apart, or will be once its steps have come. */
typedef struct {
    span_t span;
    uint32_t holders;
    span_parts_t inner, path;
    bool lacks_inner;
} specimen_t;

typedef struct {
    input_t *input;
    model_t *model;
    const history_t *history;
    const profile_t *profile;
    const uint64_t *mark_counts; /* by name, for each that a part can have */
} sources_of_rows_t;

/* rows.c; the normal specimen may be NULL */
void rows_make(explanation_t *explanation, const sources_of_rows_t *sources,
               const specimen_t *const specimens[SPECIMENS]);
void rows_free(span_row_t *row);

/* verdict.c */
void verdict_make(explanation_t *explanation, const model_totals_t *totals);

#endif
