/* An export format. Each is given the raw events within the window, and what it asks of the model. */
#ifndef TT_CLI_OUTPUT_EXPORT_EXPORT_H
#define TT_CLI_OUTPUT_EXPORT_EXPORT_H

#include "analysis/model/model.h"

#include <stdio.h>

typedef enum { STACKS_AUTO, STACKS_UNITS, STACKS_SPANS, STACKS_SAMPLES, STACKS_PATH } stacks_t;

typedef struct format format_t;
typedef struct stack_list stack_list_t;

typedef struct {
    const format_t *format;
    input_t *input;
    FILE *out;
    stacks_t stacks;
    model_t *model; /* from the first event on, if the format asks for units */
} export_t;

struct format {
    const char *name;
    const char *stem, *extension; /* of its file in a folder: STEM.N.EXTENSION */

    /* Sets the callbacks that it needs. They and the functions below take what it returns. `export` outlasts that. */
    void *(*start)(const export_t *export, model_options_t *options);
    void (*on_event)(void *state, const event_t *event); /* may be NULL */
    void (*finish)(void *state, bool complete);          /* frees the state */

    void (*write_stacks)(const export_t *export, const stack_list_t *list); /* only of formats that take --stacks */
    bool is_binary;
};

extern const format_t chrome_format, csv_format, folded_format, perfetto_format, pprof_format, vms_events_format,
    vms_records_format;

/* Says what is missing from an export. `model` may be NULL. */
void export_note_gaps(const input_t *input, const model_t *model);

#endif
