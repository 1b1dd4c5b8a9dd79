/* Numbers sites: equal texts have equal ids if they refer to the same builds. */
#ifndef TT_ANALYSIS_READ_SITES_H
#define TT_ANALYSIS_READ_SITES_H

#include "analysis/read/catalog.h"
#include "analysis/read/modules.h"

typedef struct {
    uint32_t text;
    uint32_t run, layout; /* of one run that has it */
    uint32_t builds;      /* the modules of its frames */
    uint64_t samples;     /* that were taken there */
} site_entry_t;

/* Most texts are only ever met in one layout, and need no more than this. */
typedef struct {
    uint32_t layout, id;
} first_use_t;

/* Starts as zeros. */
typedef struct {
    modules_t modules;
    intern_t texts, builds;
    VECTOR(first_use_t) first_uses; /* by text */
    map_t by_layout, by_builds;     /* (that, text) -> id, for the other uses */
    VECTOR(site_entry_t) entries;   /* by id */
    uint64_t samples;
} sites_t;

/* One of a site's frames, which `;` separates. */
typedef struct {
    text_t text;
    text_t module_name; /* empty unless it is MODULE+0xOFFSET */
    uint32_t module;    /* 0 if the run does not list it */
    uint64_t address;
    const char *next; /* or NULL */
} recorded_frame_t;

uint32_t sites_id(sites_t *sites, const run_t *run, uint32_t layout, text_t text);
recorded_frame_t sites_frame(const sites_t *sites, uint32_t layout, const char *text);
void sites_free(sites_t *sites);

#endif
