#include "cli/output/json/values.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>

void json_add_value(cJSON *object, const char *key, uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    xchecked(cJSON_AddRawToObject(object, key, digits));
}

void json_add_integer(cJSON *object, const char *key, uint64_t value)
{
    if (value != NOT_MEASURED)
        json_add_value(object, key, value);
}

cJSON *json_add_item(cJSON *array)
{
    cJSON *const item = xchecked(cJSON_CreateObject());
    cJSON_AddItemToArray(array, item);
    return item;
}

void json_print(cJSON *object)
{
    char *const text = xchecked(cJSON_Print(object));
    puts(text);
    free(text);
    cJSON_Delete(object);
}

void json_add_if(cJSON *object, const char *key, bool known, uint64_t value)
{
    json_add_integer(object, key, known ? value : NOT_MEASURED);
}

void json_add_text(cJSON *object, const char *key, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, key, text);
}

void json_add_ratio(cJSON *object, const char *key, double value)
{
    cJSON_AddNumberToObject(object, key, round(value * 1e4) / 1e4);
}

void json_add_site(cJSON *object, const site_t *site)
{
    if (!site)
        return;
    json_add_text(object, "function", site->function);
    json_add_text(object, "file", site->file);
    json_add_if(object, "line", site->line, site->line);
    json_add_text(object, "site", site->raw);
}

void json_add_place(cJSON *object, const site_t *site)
{
    json_add_text(object, "label", site ? site->label : NULL);
    json_add_site(object, site);
    json_add_text(object, "module", site ? site->module : NULL);
}

void json_add_texts(cJSON *object, const char *key, char *const *texts, size_t count)
{
    cJSON *const list = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(texts[i]));
}
