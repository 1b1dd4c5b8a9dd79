/* Allocation that never returns NULL: out of memory, the program says so and exits with status 1. */
#ifndef TT_BASE_ALLOC_H
#define TT_BASE_ALLOC_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Passes on what a library allocated. */
void *xchecked(void *memory) __attribute__((returns_nonnull));

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull, malloc));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull, malloc));
char *xprintf(const char *format, ...) __attribute__((returns_nonnull, malloc, format(printf, 1, 2)));

#endif
