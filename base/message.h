/* Messages on standard error, after the program's name. */
#ifndef TT_BASE_MESSAGE_H
#define TT_BASE_MESSAGE_H

#include <stdarg.h>

void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
void message_v(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

#endif
