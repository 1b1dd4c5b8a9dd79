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

/* A few times a second on a terminal, and not at all for a short read. */
bool progress_is_due(progress_t *progress);
void progress_update(progress_t *progress, const char *doing, uint64_t events, uint64_t bytes, uint64_t total_bytes);
void progress_clear(progress_t *progress);

#endif
