/* The critical path and the longest chain of work, from the stream of steps, in memory that follows the live tasks. */
#ifndef TT_ANALYSIS_GRAPH_PATH_H
#define TT_ANALYSIS_GRAPH_PATH_H

#include "analysis/graph/chain.h"

typedef struct path path_t;

/* With `placed`, its links also say when and on which lane. */
path_t *path_new(bool placed);
/* A placed one whose times are never rounded, so that its memory follows the length of the live tasks' paths. */
path_t *path_new_exact(void);
void path_free(path_t *path);

void path_take(path_t *path, const step_t *step);

/* A hint that the task is about to be forgotten. */
void path_prefetch(const path_t *path, uint32_t task);

/* The chain of work and waits that ended the job; or NULL. */
const chain_t *path_chain(const path_t *path);

/* Its links, last first. */
void path_visit(const path_t *path, link_visitor_t *visit, void *context);

/* The most work along any chain of dependencies: the span, in the terms of work and span. */
uint64_t path_longest_work_ns(const path_t *path);

/* The work that was done while a lock was held for writing, which no number of cores could shorten either. */
uint64_t path_work_under(const path_t *path, uint32_t lock);

#endif
