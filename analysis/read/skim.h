/* Plans which rows of a Parquet run a window needs: all those of the row groups around it, and of the others the few
 * that survivors.h picks. A row group's dictionaries and loose ends mostly tell which; else a few columns are read. */
#ifndef TT_ANALYSIS_READ_SKIM_H
#define TT_ANALYSIS_READ_SKIM_H

#include "analysis/read/source.h"
#include "analysis/read/window.h"

/* Before its first event. It leaves a source to be read whole if in any doubt, and says nothing of faults in it. */
void skim_source(source_t *source, window_t window, bool whole_spans);

#endif
