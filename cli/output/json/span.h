#ifndef TT_CLI_OUTPUT_JSON_SPAN_H
#define TT_CLI_OUTPUT_JSON_SPAN_H

#include "analysis/explain/explain.h"

/* Adds `span`. */
void json_add_explanation(cJSON *root, const explanation_t *explanation);

#endif
