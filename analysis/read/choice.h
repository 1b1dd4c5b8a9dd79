/* Snapshots lack the time between them and may overlap, so no two are read as one job, nor one with whole runs. */
#ifndef TT_ANALYSIS_READ_CHOICE_H
#define TT_ANALYSIS_READ_CHOICE_H

#include "analysis/read/catalog.h"

typedef struct {
    const char *name;
    const cJSON *info; /* or NULL */
    bool is_left_out;
} offer_t;

/* Keeps the latest snapshot, or the whole runs if one of those started later, and notes what it leaves out. */
void choose_among_snapshots(offer_t *offers, size_t count, catalog_t *catalog);

#endif
