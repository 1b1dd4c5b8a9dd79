/* The status document in Prometheus's text format. */
#ifndef TT_CLI_CONTROL_PROMETHEUS_H
#define TT_CLI_CONTROL_PROMETHEUS_H

#include <cjson/cJSON.h>
#include <stdio.h>

/* `status` is NULL for a collector that does not answer. */
void prometheus_print(FILE *out, const cJSON *status);

#endif
