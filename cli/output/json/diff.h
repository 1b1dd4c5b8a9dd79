/* A comparison as JSON. */
#ifndef TT_CLI_OUTPUT_JSON_DIFF_H
#define TT_CLI_OUTPUT_JSON_DIFF_H

#include "analysis/compare/compare.h"
#include "cli/output/json/values.h"

cJSON *comparison_json(const comparison_t *comparison);

#endif
