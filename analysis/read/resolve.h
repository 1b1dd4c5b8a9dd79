/* Turns sites into the frames that people are shown. */
#ifndef TT_ANALYSIS_READ_RESOLVE_H
#define TT_ANALYSIS_READ_RESOLVE_H

#include "analysis/read/input.h"
#include "analysis/read/source.h"

typedef enum { VIEW_SITE, VIEW_INSTRUCTION, VIEW_RETURN, VIEW_COUNT } view_t;

/* Starts as zeros. */
typedef struct {
    size_t runs_loaded; /* their stored names */
    bool has_noted_system_module;
} resolver_t;

/* An array that `caller` links, to be freed. Its texts last as long as the job. */
site_t *resolve_site(resolver_t *resolver, job_t *job, uint32_t site, view_t view);

const char *resolve_variable(resolver_t *resolver, job_t *job, uint32_t site);

/* Reads the stored names of the runs that have not had that yet. */
void resolver_load(resolver_t *resolver, job_t *job);

#endif
