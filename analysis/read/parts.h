/* Which of a run's event files to read, and what to say of those that cannot be. */
#ifndef TT_ANALYSIS_READ_PARTS_H
#define TT_ANALYSIS_READ_PARTS_H

#include "analysis/read/source.h"

/* Leaves each part in the source once, in order. `info` is its run.json, or NULL. */
void choose_parts(source_t *source, const cJSON *info);

/* Returns whether any are missing between those. */
bool note_missing_parts(const source_t *source, catalog_t *catalog);

/* A sentence, to be freed, on the files that would be parts of the run but for a suffix such as .gz; or NULL. */
char *describe_foreign_parts(const char *folder, const parts_t *parts);

#endif
