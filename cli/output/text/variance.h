/* What `ticktrail variance` found, on standard output. */
#ifndef TT_CLI_OUTPUT_TEXT_VARIANCE_H
#define TT_CLI_OUTPUT_TEXT_VARIANCE_H

#include "analysis/variance/variance.h"

void variance_print_text(input_t *input, const variance_result_t *result);

/* One line, as an incident begins or ends. */
void incident_print_text(input_t *input, const incident_t *incident, bool ended);

#endif
