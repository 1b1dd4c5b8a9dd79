/* An export format. Each is given the raw events within the window and the model's units, spans and phases. */
#ifndef TT_CLI_OUTPUT_EXPORT_EXPORT_H
#define TT_CLI_OUTPUT_EXPORT_EXPORT_H

#include "analysis/model/model.h"

#include <stdio.h>

typedef enum { STACKS_AUTO, STACKS_UNITS, STACKS_SPANS, STACKS_SAMPLES, STACKS_PATH } stacks_t;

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
    void (*on_sample)(void *state, const stack_sample_t *sample);
    void (*finish)(void *state, bool complete); /* frees the state */
} format_t;

extern const format_t chrome_format, folded_format, vms_events_format, vms_records_format;

/* Reads the whole input, and writes the samples on its critical path. False after a message. */
bool folded_write_path(const export_t *export, window_t window);

/* Says what is missing from an export. `model` may be NULL. */
void export_note_gaps(const input_t *input, const model_t *model);

#endif
