#include "cli/output/json/diff.h"

#include "base/alloc.h"

#include <math.h>

static void add_percent(cJSON *item, const char *key, double share)
{
    if (isfinite(share))
        cJSON_AddNumberToObject(item, key, round(share * 1e4) / 100);
}

static void add_delta(cJSON *item, const delta_t *delta, table_t table)
{
    cJSON_AddStringToObject(item, "name", delta->label);
    json_add_text(item, table == TABLE_FUNCTIONS ? "program" : "request", delta->request);
    for (size_t side = 0; side < 2; side++) {
        if (!delta->figures[side])
            continue;
        cJSON *const figures = cJSON_AddObjectToObject(item, side ? "b" : "a");
        json_add_integer(figures, "total_ns", delta->ns[side]);
        json_add_integer(figures, "count", delta->count[side]);
        json_add_integer(figures, "blocked_ns", delta->blocked_ns[side]);
    }
    add_percent(item, "change_percent", delta->growth);
    add_percent(item, "low_percent", delta->has_interval ? delta->interval.low : NAN);
    add_percent(item, "high_percent", delta->has_interval ? delta->interval.high : NAN);
    cJSON_AddBoolToObject(item, "over", delta->verdict == VERDICT_OVER);
    json_add_text(item, "verdict", verdict_names[delta->verdict].key);
}

cJSON *comparison_json(const comparison_t *comparison)
{
    cJSON *const root = xchecked(cJSON_CreateObject());
    cJSON *const repeats = cJSON_AddObjectToObject(root, "repeats");
    json_add_integer(repeats, "a", comparison->sides[0].repeats);
    json_add_integer(repeats, "b", comparison->sides[1].repeats);
    for (table_t table = 0; table < TABLE_COUNT; table++) {
        cJSON *const list = cJSON_AddArrayToObject(root, table_names[table].key);
        for (size_t i = 0; i < comparison->tables[table].count; i++)
            add_delta(json_add_item(list), &comparison->tables[table].items[i], table);
    }
    return root;
}
