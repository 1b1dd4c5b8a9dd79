#ifndef TT_ANALYSIS_SYMBOLS_DEMANGLE_H
#define TT_ANALYSIS_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Whether it is C++'s or Rust's. */
bool is_mangled(const char *symbol);

/* The qualified name without parameters, or the start of an enormous one, to be freed. NULL for any other symbol. */
char *demangle(const char *symbol);

#endif
