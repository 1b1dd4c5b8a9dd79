/* What an address stands for in the source. */
#ifndef TT_ANALYSIS_SYMBOLS_PLACE_H
#define TT_ANALYSIS_SYMBOLS_PLACE_H

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *function; /* NULL if it was stripped */
    const char *file;     /* NULL when unknown, as it is without a line */
    uint64_t start;       /* of a stripped function */
    uint32_t line;
    bool is_own;       /* the program's own code: see origin.h */
    bool is_wrapper;   /* inlined, and better shown where it is used, as a scope guard is */
    bool is_ambiguous; /* `function` names two */
    bool lacks_lines;  /* built without -g, unlike other code in its module */
} place_t;

/* The functions around an address, innermost first: those inlined, and last the one that holds them. */
typedef VECTOR(place_t) places_t;

/* No chain of places is longer. */
enum { DEEPEST_INLINING = 256 };

#endif
