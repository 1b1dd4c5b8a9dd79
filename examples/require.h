/* Errors that an example cannot go on from. */
#ifndef TT_EXAMPLES_REQUIRE_H
#define TT_EXAMPLES_REQUIRE_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Exits with status 1 unless `error` is 0. */
static inline void require(int error, const char *what)
{
    if (!error)
        return;
    fprintf(stderr, "%s: cannot %s: %s\n", program_invocation_short_name, what, strerror(error));
    exit(1);
}

static inline void *allocate(size_t count, size_t size)
{
    void *const memory = calloc(count ? count : 1, size);
    require(memory ? 0 : ENOMEM, "allocate memory");
    return memory;
}

#endif
