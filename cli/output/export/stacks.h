/* Time by stack, for the formats that hold a profile: of samples, of the samples on the critical path, of units by
 * their sites, or of spans by their nesting. */
#ifndef TT_CLI_OUTPUT_EXPORT_STACKS_H
#define TT_CLI_OUTPUT_EXPORT_STACKS_H

#include "cli/output/export/export.h"

typedef struct {
    const char *name;
    const site_t *site; /* or NULL */
} stack_frame_t;

typedef struct {
    size_t first, end;   /* its frames, innermost first */
    const char *program; /* NULL unless it is a sample's */
    uint64_t ns;
    bool spins;
} timed_stack_t;

struct stack_list {
    stacks_t kind;
    const model_totals_t *totals;
    VECTOR(stack_frame_t) frames;
    VECTOR(timed_stack_t) stacks; /* equal ones are not summed */
};

/* A format's `start` and `finish`, which ends in its `write_stacks`. */
void *stacks_start(const export_t *export, model_options_t *options);
void stacks_finish(void *state, bool complete);

/* Instead of those, for STACKS_PATH: reads the whole input. False after a message. */
bool stacks_write_path(const export_t *export, window_t window);

#endif
