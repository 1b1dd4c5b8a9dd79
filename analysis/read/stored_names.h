/* The names of a run's addresses, kept in its folder, so that it reads the same elsewhere or after a rebuild. */
#ifndef TT_ANALYSIS_READ_STORED_NAMES_H
#define TT_ANALYSIS_READ_STORED_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Resolves every site of the runs in or below `folders`, and stores the results with each. False after a message. */
bool symbols_store(char *const *folders, size_t count);

#endif
