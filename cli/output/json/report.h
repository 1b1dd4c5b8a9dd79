/* A summary as JSON. */
#ifndef TT_CLI_OUTPUT_JSON_REPORT_H
#define TT_CLI_OUTPUT_JSON_REPORT_H

#include "analysis/summary/summary.h"

/* Each list is cut to its first `most` items. */
cJSON *summary_json(const summary_t *summary, size_t most);

/* Exact, where cJSON would round. Adds nothing for NOT_MEASURED. */
void json_add_integer(cJSON *object, const char *key, uint64_t value);

/* Appends an object to an array. */
cJSON *json_add_item(cJSON *array);

/* Prints the object on standard output, and frees it. */
void json_print(cJSON *object);

#endif
