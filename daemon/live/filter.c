#include "daemon/live/filter.h"

#include "base/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_IN_DOUBLE 9007199254740992.0

static bool add_pattern(void *target, const char *text)
{
    patterns_t *const patterns = target;
    patterns->pattern[patterns->count++] = text_printable(text, strlen(text));
    return true;
}

static bool add_range(void *target, const char *text)
{
    ranges_t *const ranges = target;
    const size_t at = ranges->count++;
    return tt_parse_range(text, &ranges->range[at].least, &ranges->range[at].most);
}

static bool add_type(void *target, const char *text)
{
    const uint32_t type = tt_type_from_text(text, strlen(text));
    *(uint64_t *)target |= UINT64_C(1) << type;
    return type != 0;
}

static bool add_value(const cJSON *value, bool (*add)(void *, const char *), void *target)
{
    if (cJSON_IsString(value))
        return add(target, value->valuestring);
    char text[32];
    snprintf(text, sizeof text, "%.17g", value->valuedouble);
    return cJSON_IsNumber(value) && value->valuedouble < EXACT_IN_DOUBLE && add(target, text);
}

static bool add_values(const cJSON *values, bool (*add)(void *, const char *), void *target)
{
    if (!cJSON_IsArray(values))
        return !values || add_value(values, add, target);
    bool good = cJSON_GetArraySize(values) <= FILTER_MOST_VALUES;
    for (const cJSON *value = values->child; good && value; value = value->next)
        good = add_value(value, add, target);
    return good;
}

const char *filter_parse(filter_t *filter, const cJSON *request)
{
    *filter = (filter_t){.wall = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(request, "wall")),
                         .run_lines = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(request, "run_lines"))};
    const struct {
        const char *key;
        bool (*add)(void *, const char *);
        void *target;
    } keys[] = {{"run", add_pattern, &filter->runs}, {"name", add_pattern, &filter->names},
                {"core", add_range, &filter->cores}, {"vp", add_range, &filter->vps},
                {"arg", add_range, &filter->args},   {"type", add_type, &filter->types}};
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++)
        if (!add_values(cJSON_GetObjectItemCaseSensitive(request, keys[i].key), keys[i].add, keys[i].target))
            return keys[i].key;
    filter->selects_events =
        filter->types || filter->names.count || filter->cores.count || filter->vps.count || filter->args.count;
    return NULL;
}

void filter_free(filter_t *filter)
{
    for (size_t i = 0; i < FILTER_MOST_VALUES; i++) {
        free(filter->runs.pattern[i]);
        free(filter->names.pattern[i]);
    }
}

bool patterns_match(const patterns_t *patterns, const char *text)
{
    for (size_t i = 0; text && i < patterns->count; i++) {
        const char *const pattern = patterns->pattern[i];
        const size_t length = strlen(pattern);
        if (length && pattern[length - 1] == '*' ? !strncmp(pattern, text, length - 1) : !strcmp(pattern, text))
            return true;
    }
    return patterns->count == 0;
}

static bool ranges_hold(const ranges_t *ranges, bool present, uint64_t value)
{
    for (size_t i = 0; present && i < ranges->count; i++)
        if (value >= ranges->range[i].least && value <= ranges->range[i].most)
            return true;
    return ranges->count == 0;
}

bool filter_passes(const filter_t *filter, const event_t *event)
{
    if (!filter->selects_events || (filter->run_lines && tt_type_is(event->type, TT_TRAIT_RUN)))
        return true;
    if (!ranges_hold(&filter->cores, event->core != EVENT_NO_CORE, event->core))
        return false;
    return event->type == TT_LOST ||
           ((!filter->types || filter->types >> event->type & 1) && ranges_hold(&filter->vps, event->vp, event->vp) &&
            ranges_hold(&filter->args, event_has_arg(event), event->arg) &&
            patterns_match(&filter->names, event->name ? event->name->plain : NULL));
}
