#ifndef TT_DAEMON_LOG_H
#define TT_DAEMON_LOG_H

#include <stddef.h>

/* One line on standard error, or in the journal where that leads there. A private collector keeps its notes to itself.
 */
void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void log_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory. Without any the collector exits, and its successor resumes the runs. */
void *allocate(size_t bytes) __attribute__((malloc, returns_nonnull));

#endif
