#include "daemon/log.h"

#include "daemon/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

static void log_line(int priority, const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    if (getenv("JOURNAL_STREAM") && getenv("NOTIFY_SOCKET"))
        fprintf(stderr, "<%d>%s\n", priority, text);
    else if (!options.is_private || priority < LOG_INFO)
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

void *allocate(size_t bytes)
{
    void *const memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        log_fatal("out of memory");
    return memory;
}
