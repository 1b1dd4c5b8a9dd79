/* Puts the runs of an MPI job on several hosts on one clock, and says how well that went. */
#ifndef TT_ANALYSIS_READ_CLOCKS_H
#define TT_ANALYSIS_READ_CLOCKS_H

#include "analysis/read/plan.h"

/* Before any event is read. It reads nothing unless there are ranks on several hosts. False after a message. */
bool clocks_align(job_t *job, const sources_t *sources);

/* Once all has been read, since a stream's hosts are not known before. */
void clocks_review(const runs_t *runs, catalog_t *catalog);

#endif
