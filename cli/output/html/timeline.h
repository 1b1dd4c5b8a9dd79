/* What each lane did when, in bounded space: every stretch while there are few, and shares of time bins after that. */
#ifndef TT_CLI_OUTPUT_HTML_TIMELINE_H
#define TT_CLI_OUTPUT_HTML_TIMELINE_H

#include "analysis/model/model.h"

/* Later lanes are left out. */
enum { TIMELINE_LANES = 128 };

typedef enum { TRACK_PHASES, TRACK_SPANS, TRACK_PATH, TRACK_KIND_COUNT } track_kind_t;

/* A stretch's category is a phase on TRACK_PHASES, and one of these on the others. */
enum { CATEGORY_SPAN = PHASE_COUNT, CATEGORY_MPI, CATEGORY_PATH, CATEGORY_COUNT };

typedef struct {
    uint64_t start, end;
    float density;  /* the share of that time that is its own */
    uint32_t label; /* a name on TRACK_SPANS, otherwise a site; or 0 */
    uint32_t category;
} stretch_t;

typedef struct timeline timeline_t;

timeline_t *timeline_new(uint64_t origin);
void timeline_free(timeline_t *timeline);

void timeline_add(timeline_t *timeline, uint32_t lane, track_kind_t kind, stretch_t stretch);

/* The width of a bin; 1 while every stretch is kept. */
uint64_t timeline_step(const timeline_t *timeline);

/* A track's stretches or bins, with times in steps from the origin. */
void timeline_visit(const timeline_t *timeline, uint32_t lane, track_kind_t kind,
                    void (*visit)(void *context, const stretch_t *stretch), void *context);

#endif
