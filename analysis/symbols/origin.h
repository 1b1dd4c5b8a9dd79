/* Tells the program's own code from that of the system, of a language, of a dependency and of ticktrail. */
#ifndef TT_ANALYSIS_SYMBOLS_ORIGIN_H
#define TT_ANALYSIS_SYMBOLS_ORIGIN_H

#include <stdbool.h>

/* Whether a module comes with the distribution, be it a program or a library. */
bool is_system_path(const char *path);

/* Whether none of a module is the program's own. */
bool is_library_module(const char *path);

/* For a function with debug information. `function` may be NULL. */
bool is_library_source(const char *file, const char *function);

/* For a function without, by its demangled name. */
bool is_library_name(const char *function);

bool is_go_library(const char *function, const char *file);
bool is_jit_library(const char *function);

#endif
