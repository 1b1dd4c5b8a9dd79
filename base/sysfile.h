#ifndef TT_BASE_SYSFILE_H
#define TT_BASE_SYSFILE_H

#include <stddef.h>

/* Reads the start of a file in /proc or /sys and ends it with NUL. Returns the length, 0 on any failure.
 * Signal-safe, and no cancellation point. */
size_t tt_read_sysfile(const char *path, char *text, size_t size);

#endif
