/* Says, once all has been read, in what ways the input is not the whole of what happened. */
#ifndef TT_ANALYSIS_READ_REVIEW_H
#define TT_ANALYSIS_READ_REVIEW_H

#include "analysis/read/runs.h"

void review_runs(const runs_t *runs, catalog_t *catalog);

#endif
