#include "base/alloc.h"

#include "base/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *xchecked(void *memory)
{
    if (memory)
        return memory;
    message("out of memory");
    exit(EXIT_FAILURE);
}

void *xcalloc(size_t count, size_t size)
{
    return xchecked(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return xchecked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return xchecked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return xchecked(strndup(text, length));
}

char *xprintf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return xchecked(length < 0 ? NULL : text);
}
