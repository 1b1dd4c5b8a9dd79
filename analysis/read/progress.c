#include "analysis/read/progress.h"

#include "base/clock.h"
#include "base/format.h"

#include <unistd.h>

enum { INTERVAL_MS = 200 };

bool progress_is_due(progress_t *progress)
{
    const uint64_t ms = monotonic_ns() / 1000000;
    if (ms < progress->due_ms)
        return false;
    const bool is_first = progress->due_ms == 0;
    progress->due_ms = ms + INTERVAL_MS;
    return !is_first && tcgetpgrp(STDERR_FILENO) == getpgrp(); /* a terminal, and not in its background */
}

void progress_update(progress_t *progress, const char *doing, uint64_t events, uint64_t bytes, uint64_t total_bytes)
{
    const unsigned percent = bytes < total_bytes ? (unsigned)(100.0 * (double)bytes / (double)total_bytes) : 100;
    fprintf(stderr, "%s: %u%%, %s events\033[K\r", doing, percent, format_count(events).text);
    progress->shown = true;
}

void progress_clear(progress_t *progress)
{
    if (progress->shown)
        fputs("\033[K", stderr);
    progress->shown = false;
}
