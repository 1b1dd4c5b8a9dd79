/* The jobs under a folder. A job is all the runs of one command; a run that names no job is one by itself. */
#ifndef TT_ANALYSIS_READ_JOBS_H
#define TT_ANALYSIS_READ_JOBS_H

#include "analysis/read/folder.h"

typedef struct {
    char *id;       /* NULL for a run by itself */
    cJSON *command; /* an array of texts */
    uint64_t start_unix_ns;
    uint64_t repeat, pid; /* 0 unless it was recorded with --repeat, or with --pid */
    paths_t runs;
    uint64_t first_ns, last_ns; /* what its runs cover, on the wall clock */
    uint64_t events, lost;
    uint64_t untraced; /* processes */
    cJSON *snapshot;   /* run.json's, if the job is one; then the times above are its window's */
    bool is_running, is_pinned;
    bool is_counted; /* otherwise `last_ns`, `events` and `lost` are only lower bounds */
} stored_job_t;

typedef VECTOR(stored_job_t) stored_jobs_t;

/* Oldest first. False, with errno, if the folder cannot be read. */
bool jobs_find(const char *folder, stored_jobs_t *jobs);
void jobs_free(stored_jobs_t *jobs);

/* The size of its runs' files. */
uint64_t stored_job_bytes(const stored_job_t *job);

/* Its command as a shell would take it, on one line. To be freed. */
char *stored_job_command(const stored_job_t *job);

typedef struct {
    char text[32];
} date_t;

/* When it started, in local time. */
date_t stored_job_date(const stored_job_t *job);

#endif
