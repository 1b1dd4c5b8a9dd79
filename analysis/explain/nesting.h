/* The latest spans and marks, each linked to those within it. */
#ifndef TT_ANALYSIS_EXPLAIN_NESTING_H
#define TT_ANALYSIS_EXPLAIN_NESTING_H

#include "analysis/explain/parts.h"
#include "analysis/model/model.h"

/* They are numbered from 1, and the older are overwritten. */
typedef struct {
    uint64_t previous, last_within;
    uint64_t start, end;
    uint32_t name, site;
    part_kind_t kind;
} nested_t;

/* All zeros is an empty one. */
typedef struct {
    VECTOR(nested_t) entries;
    uint64_t count;
    map_t open; /* by a span's address, which the model uses again */
} nesting_t;

/* Returns the span's number. */
uint64_t nesting_take_span(nesting_t *nesting, const span_t *span);
void nesting_take_mark(nesting_t *nesting, const span_t *span, const event_t *event);

/* Adds what lay within a span, with sites for labels. False if some of it has been overwritten. */
bool nesting_list(const nesting_t *nesting, uint64_t span, span_parts_t *parts);

void nesting_free(nesting_t *nesting);

#endif
