/* Turns the paths that a user named into sources. */
#ifndef TT_ANALYSIS_READ_PLAN_H
#define TT_ANALYSIS_READ_PLAN_H

#include "analysis/read/source.h"

typedef VECTOR(source_t *) sources_t;

/* False after a message. */
bool plan_sources(job_t *job, char *const *paths, size_t count, sources_t *sources);

#endif
