/* Numbers on an example's command line. */
#ifndef TT_EXAMPLES_ARGUMENTS_H
#define TT_EXAMPLES_ARGUMENTS_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Exits with status 2 unless `text` is a whole number in the range. */
static inline uint64_t number_argument(const char *what, const char *text, uint64_t least, uint64_t most)
{
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && !*end && !errno && value >= least && value <= most)
        return value;
    fprintf(stderr, "%s: %s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'\n", program_invocation_short_name,
            what, least, most, text);
    exit(2);
}

#endif
