/* What changed from one side to the other, and which changes fail a gate. */
#ifndef TT_ANALYSIS_COMPARE_COMPARE_H
#define TT_ANALYSIS_COMPARE_COMPARE_H

#include "analysis/compare/side.h"

typedef struct {
    double limit, floor; /* as shares; the limit can be INFINITY */
    uint32_t gates;
} rules_t;

/* The last three have grown by more than the limit, but do not fail. */
typedef enum { VERDICT_FINE, VERDICT_OVER, VERDICT_NOISE, VERDICT_MOVED, VERDICT_CROWDED, VERDICT_COUNT } verdict_t;

/* Means over the repeats; NOT_MEASURED for a side that lacks one. */
typedef struct {
    const char *label, *request;
    const figures_t *figures[2];
    uint64_t ns[2], count[2], blocked_ns[2];
    double growth; /* NAN unless it took time in A, and is in B */
    bool has_interval;
    interval_t interval;
    verdict_t verdict;
} delta_t;

typedef VECTOR(delta_t) deltas_table_t;

typedef struct {
    const side_t *sides; /* A and B */
    rules_t rules;
    deltas_table_t tables[TABLE_COUNT]; /* the largest change first, except in the totals */
} comparison_t;

extern const naming_t table_names[TABLE_COUNT], verdict_names[VERDICT_COUNT];

/* Valid as long as the sides. */
comparison_t compare(const side_t sides[2], rules_t rules);
void comparison_free(comparison_t *comparison);

#endif
