/* Turns sites into the frames that people are shown. */
#ifndef TT_ANALYSIS_READ_RESOLVE_H
#define TT_ANALYSIS_READ_RESOLVE_H

#include "analysis/read/input.h"
#include "analysis/read/source.h"

typedef enum { VIEW_SITE, VIEW_INSTRUCTION, VIEW_RETURN, VIEW_COUNT } view_t;

/* A site that lacks its name or line, for a reason that deserves a note only if it is shown. */
typedef struct {
    uint32_t site, module, function;
} blemish_t;

/* Starts as zeros. */
typedef struct {
    size_t runs_loaded; /* their stored names */
    VECTOR(blemish_t) unweighed;
    map_t weights; /* (module, function) -> samples */
    map_t noted;   /* a module; 0 for the system's, which are all stripped, so that one stands for the rest */
} resolver_t;

/* An array that `caller` links, to be freed. Its texts last as long as the job. */
site_t *resolve_site(resolver_t *resolver, job_t *job, uint32_t site, view_t view);

const char *resolve_variable(resolver_t *resolver, job_t *job, uint32_t site);

/* Reads the stored names of the runs that have not had that yet. */
void resolver_load(resolver_t *resolver, job_t *job);

/* Once all has been read, notes the blemishes of functions that have many of the samples. */
void resolver_weigh(resolver_t *resolver, job_t *job);

void resolver_free(resolver_t *resolver);

#endif
