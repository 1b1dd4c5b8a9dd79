/* A graph kept whole, for a second pass. A large one moves to a temporary file. All zeros is an empty store. */
#ifndef TT_ANALYSIS_GRAPH_STORE_H
#define TT_ANALYSIS_GRAPH_STORE_H

#include "analysis/graph/step.h"
#include "base/vector.h"

#include <stdio.h>

#define STORE_MEMORY_BYTES ((size_t)256 << 20)

typedef struct {
    uint32_t first, last; /* its steps */
    uint32_t pending;     /* the first that waits for its label; or 0 */
    bool is_bystander, uses_workers;
} stored_task_t;

typedef struct {
    uint32_t most_steps; /* past this it gives up; 0 for as many as can be numbered */
    const char *problem; /* why it has given up, and is empty; or NULL */

    step_t *steps; /* from 1. Here no task's number is used twice, and an edge's `cause` is a step */
    uint32_t count, segments;
    bool has_samples;
    uint64_t scheduler_ns;       /* in its segments */
    VECTOR(stored_task_t) tasks; /* from 1 */

    size_t bytes;
    FILE *file;
    VECTOR(uint32_t) numbers; /* ours, by the stream's */
} store_t;

void store_take(store_t *store, const step_t *step);
void store_free(store_t *store);

#endif
