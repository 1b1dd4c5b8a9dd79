/* From a symbol to the name that people know. The results are to be freed. */
#ifndef TT_ANALYSIS_SYMBOLS_NAMES_H
#define TT_ANALYSIS_SYMBOLS_NAMES_H

/* No name is longer. */
enum { LONGEST_NAME = 100 };

/* Demangled, without parameters, version or a clone's suffix, and shortened. */
char *name_of_symbol(const char *symbol);

/* Leaves out nested arguments until the name fits, innermost first, and failing that its middle. */
char *name_shortened(const char *name);

#endif
