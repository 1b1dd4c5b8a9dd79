/* A line on a terminal's standard error that says how far the reading has got. */
#ifndef TT_ANALYSIS_READ_PROGRESS_H
#define TT_ANALYSIS_READ_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct {
    uint64_t due_ms;
    bool shown;
} progress_t;

/* Draws a few times a second, and not at all for a short read. */
void progress_update(progress_t *progress, uint64_t events, uint64_t bytes, uint64_t total_bytes);
void progress_clear(progress_t *progress);

#endif
