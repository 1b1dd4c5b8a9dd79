#ifndef TT_DAEMON_LOG_H
#define TT_DAEMON_LOG_H

/* One line on standard error, or in the journal where that leads there. They obey setlogmask(). */
void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void log_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
