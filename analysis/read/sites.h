/* Numbers sites, and turns them into source lines on demand. */
#ifndef TT_ANALYSIS_READ_SITES_H
#define TT_ANALYSIS_READ_SITES_H

#include "analysis/read/catalog.h"
#include "analysis/read/input.h"
#include "analysis/symbols/binary.h"
#include "base/map.h"

typedef struct {
    const run_t *run; /* one that has the site, for its modules */
    uint32_t text;
    site_t *frames; /* NULL until resolved */
} site_entry_t;

/* Starts as zeros. */
typedef struct {
    intern_t texts;
    map_t ids;                    /* (run, text) -> uint32_t */
    intern_t identities;          /* a text with the builds that it refers to; gives the ids */
    VECTOR(site_entry_t) entries; /* by id */
    intern_t builds;
    VECTOR(binary_t *) binaries; /* by `builds` */
    intern_t strings;            /* what frames point to */
} sites_t;

uint32_t sites_id(sites_t *sites, const run_t *run, text_t text);
const site_t *sites_resolve(sites_t *sites, catalog_t *catalog, uint32_t id);
void sites_free(sites_t *sites);

#endif
