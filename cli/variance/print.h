/* What `ticktrail variance` found, on standard output. */
#ifndef TT_CLI_VARIANCE_PRINT_H
#define TT_CLI_VARIANCE_PRINT_H

#include "cli/variance/variance.h"

void variance_print_text(input_t *input, const variance_result_t *result);
void variance_print_json(input_t *input, const variance_result_t *result);

/* One line each, as an incident begins or ends. */
void incident_print_text(input_t *input, const incident_t *incident, bool ended);
void incident_print_json(input_t *input, const incident_t *incident, bool ended);

#endif
