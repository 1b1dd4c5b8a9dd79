/* Events in their own order, from one stream, one file, or the parts of one run. */
#ifndef TT_ANALYSIS_READ_SOURCE_H
#define TT_ANALYSIS_READ_SOURCE_H

#include "analysis/read/folder.h"
#include "analysis/read/runs.h"
#include "analysis/read/sites.h"
#include "analysis/read/table.h"

/* What sources write to. */
typedef struct {
    catalog_t catalog;
    runs_t runs;
    sites_t sites;
    size_t source_count;
    bool shuns_companions;
} job_t;

void job_free(job_t *job);

static inline void job_count_sample(job_t *job, const event_t *event)
{
    if (event->type == TT_SAMPLE && event->site) {
        job->sites.entries.items[event->site].samples++;
        job->sites.samples++;
    }
}

static inline uint32_t run_layout(job_t *job, run_ledger_t *ledger)
{
    return ledger->layout ? ledger->layout : (ledger->layout = modules_layout(&job->sites.modules, &ledger->run));
}

typedef struct {
    event_t event;
    bool has_event; /* not yet given out */
    char *path;     /* a run's folder, or what to call `fd` */
    int fd;         /* not yet opened as a table; or -1 */
    parts_t parts;  /* each number once */
    size_t next_part;
    VECTOR(row_choices_t) choices; /* by part, if it was skimmed */
    bool whole_folder;             /* so parts that are closed meanwhile count too */
    uint64_t size, taken;
    table_t *table;
    event_row_t row;
    bool row_waits;   /* it has been decoded, but not yet taken */
    bool start_waits; /* `row` is what follows `event`, a live `run_start` */

    run_ledger_t *run; /* of lines without a `run` field; may be NULL until there is one */
    intern_t run_names;
    VECTOR(run_ledger_t *) named_runs; /* by run_names */
} source_t;

/* Takes over `path`. */
source_t *source_new(char *path, int fd);
void source_free(source_t *source);
void source_forget_choices(source_t *source);

static inline uint64_t source_taken(const source_t *source)
{
    return source->taken + (source->table ? table_taken(source->table) : 0);
}

/* On INPUT_EVENT, fills source->event. */
input_status_t source_next(source_t *source, job_t *job, int wait_ms);

#endif
