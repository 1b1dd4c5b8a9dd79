/* What the JSON of several commands shares. A figure or a text that is not known is left out. */
#ifndef TT_CLI_OUTPUT_JSON_VALUES_H
#define TT_CLI_OUTPUT_JSON_VALUES_H

#include "analysis/model/model.h"

/* Exact, where cJSON would round. The second adds nothing for NOT_MEASURED. */
void json_add_value(cJSON *object, const char *key, uint64_t value);
void json_add_integer(cJSON *object, const char *key, uint64_t value);
void json_add_if(cJSON *object, const char *key, bool known, uint64_t value);
void json_add_ratio(cJSON *object, const char *key, double value);

/* Each accepts NULL. A place is a site with its label. */
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_site(cJSON *object, const site_t *site);
void json_add_place(cJSON *object, const site_t *site);

void json_add_texts(cJSON *object, const char *key, char *const *texts, size_t count);

/* Appends an object to an array. */
cJSON *json_add_item(cJSON *array);

/* Prints the object on standard output, and frees it. */
void json_print(cJSON *object);

#endif
