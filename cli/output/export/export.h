/* An export format. Each is given the raw events within the window and the model's units, spans and phases. */
#ifndef TT_CLI_OUTPUT_EXPORT_EXPORT_H
#define TT_CLI_OUTPUT_EXPORT_EXPORT_H

#include "analysis/model/model.h"

#include <stdio.h>

typedef enum { STACKS_AUTO, STACKS_UNITS, STACKS_SPANS } stacks_t;

typedef struct {
    input_t *input;
    FILE *out;
    stacks_t stacks;
} export_t;

/* Every function but `start` takes what `start` returned. Those in between may be NULL. */
typedef struct {
    const char *name;
    const char *stem, *extension; /* of its file in a folder: STEM.N.EXTENSION */
    void *(*start)(const export_t *export);
    void (*on_event)(void *state, const event_t *event);
    void (*on_unit)(void *state, const unit_t *unit);
    void (*on_span)(void *state, const span_t *span);
    void (*on_phase)(void *state, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site);
    void (*on_wake)(void *state, const unit_t *unit, const waker_t *waker);
    void (*finish)(void *state, bool complete); /* frees the state */
} format_t;

extern const format_t chrome_format, folded_format, vms_events_format, vms_records_format;

#endif
