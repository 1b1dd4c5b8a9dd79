/* The runs that an export was asked for, each once, known by their run.json alone. */
#ifndef TT_CLI_LAKE_SURVEY_H
#define TT_CLI_LAKE_SURVEY_H

#include "analysis/read/folder.h"
#include "base/intern.h"

typedef struct {
    char *folder;
    const char *place; /* in a lake */
    uint32_t job;      /* a number; 0 for none */
    bool is_kernel, has_ended;
    bool is_wanted; /* otherwise it only lies beside one that is */
} found_run_t;

/* Starts as zeros. */
typedef struct {
    VECTOR(found_run_t) runs; /* numbered as `places` are, from 1 */
    intern_t places, jobs;
    size_t failures; /* each has had a message */
} survey_t;

/* Each path is a run's folder, or a folder of runs. A named run brings its job's kernel events along. */
void survey_make(survey_t *survey, char *const *paths, size_t count);
void survey_free(survey_t *survey);

/* Appends the folders of the job's runs that have event files. False if any run of the job has yet to end. */
bool survey_list_job(const survey_t *survey, uint32_t job, paths_t *folders);

#endif
