/* A summary as JSON. */
#ifndef TT_CLI_OUTPUT_JSON_REPORT_H
#define TT_CLI_OUTPUT_JSON_REPORT_H

#include "analysis/summary/summary.h"
#include "cli/output/json/values.h"

/* Each list is cut to its first `most` items. */
cJSON *summary_json(const summary_t *summary, size_t most);

/* profile.c */
void json_add_profile(cJSON *root, cJSON *path, const summary_t *summary, size_t most);
void json_add_locks(cJSON *root, const summary_t *summary, size_t most);

/* mpi.c */
void json_add_mpi(cJSON *root, const summary_t *summary, size_t most);

/* openmp.c */
void json_add_openmp(cJSON *root, const summary_t *summary, size_t most);

/* outlook.c: the replay, its doubts, the opportunities and the scaling curve. */
void json_add_outlook(cJSON *root, const summary_t *summary);

#endif
