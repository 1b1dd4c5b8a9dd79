/* The `job` of run.json, which ties a command's runs together. */
#ifndef TT_CLI_LAUNCH_IDENTITY_H
#define TT_CLI_LAUNCH_IDENTITY_H

#include "cli/launch/job.h"

typedef struct {
    char id[17];
    char *json; /* to be freed */
} identity_t;

/* `repeat` counts from 1. */
identity_t identity_new(const job_plan_t *plan, uint32_t repeat);

#endif
