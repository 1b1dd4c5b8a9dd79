/* The `job` of run.json, which ties a command's runs together. */
#ifndef TT_CLI_LAUNCH_IDENTITY_H
#define TT_CLI_LAUNCH_IDENTITY_H

#include "cli/launch/job.h"

/* A JSON object with a new id, to be freed. `repeat` counts from 1. */
char *identity_new(const job_plan_t *plan, uint32_t repeat);

#endif
