/* OpenMP's parallel regions and loops, merged by source line. */
#ifndef TT_ANALYSIS_SUMMARY_OPENMP_H
#define TT_ANALYSIS_SUMMARY_OPENMP_H

#include "analysis/model/openmp.h"

typedef struct summary summary_t;

typedef struct {
    const site_t *site, *region; /* one of those that it has run in */
    const schedule_t *schedule;
    uint64_t chunk;
    loop_sums_t sums;
    uint64_t gain_ns; /* from sharing its work evenly, in the process that would gain most */
} loop_row_t;

typedef struct {
    const site_t *site;
    region_sums_t sums;
    double parallel, load_balance, serialisation, transfer;
} region_row_t;

typedef struct {
    VECTOR(region_row_t) regions; /* longest first */
    VECTOR(loop_row_t) loops;     /* the greatest gain first */
} openmp_summary_t;

void summary_add_openmp(summary_t *summary);
void summary_note_libgomp(summary_t *summary);
void openmp_summary_free(openmp_summary_t *openmp);

/* "static", or "dynamic,4"; to be freed. */
char *loop_schedule(const loop_row_t *loop);

#endif
