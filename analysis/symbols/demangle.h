#ifndef TT_ANALYSIS_SYMBOLS_DEMANGLE_H
#define TT_ANALYSIS_SYMBOLS_DEMANGLE_H

/* A C++ symbol as its qualified name, without parameters; any other as it is. To be freed. */
char *demangle(const char *symbol);

#endif
