#include "daemon/io/log.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

/* The variable alone may have come down from a desktop session. */
static bool stderr_is_journal(void)
{
    const char *const stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char identity[48];
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, identity) == 0;
}

static void log_line(int priority, const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    if (!(setlogmask(0) & LOG_MASK(priority)))
        return;
    if (!stderr_is_journal() || sd_journal_print(priority, "%s", text) < 0)
        fprintf(stderr, "ticktraild: %s\n", text);
}

#define LOG_ARGUMENTS(priority)                                                                                        \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    log_line(priority, format, arguments);                                                                             \
    va_end(arguments)

void log_note(const char *format, ...)
{
    LOG_ARGUMENTS(LOG_INFO);
}

void log_warning(const char *format, ...)
{
    LOG_ARGUMENTS(LOG_WARNING);
}

void log_fatal(const char *format, ...)
{
    LOG_ARGUMENTS(LOG_ERR);
    exit(1);
}
