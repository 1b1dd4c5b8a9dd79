#include "base/message.h"

#include <errno.h>
#include <stdio.h>

void message_v(const char *format, va_list arguments)
{
    char text[8192];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    message_v(format, arguments);
    va_end(arguments);
}
