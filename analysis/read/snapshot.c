#include "analysis/read/snapshot.h"

#include "analysis/read/event.h"
#include "analysis/read/text.h"
#include "base/alloc.h"

#include <stdlib.h>

static const char *text_in(const cJSON *object, const char *path)
{
    return run_text(&(run_t){.info = object}, path, "");
}

const cJSON *snapshot_in(const cJSON *info)
{
    const cJSON *const item = cJSON_GetObjectItemCaseSensitive(info, "snapshot");
    return cJSON_IsObject(item) ? item : NULL;
}

uint64_t snapshot_number(const cJSON *object, const char *key)
{
    const double number = run_number(&(run_t){.info = object}, key, 0);
    return number > 0 && number < 0x1p62 ? (uint64_t)number : 0;
}

window_t snapshot_window(const cJSON *snapshot)
{
    const uint64_t from = snapshot_number(snapshot, "from_ns");
    return (window_t){from, max_u64(from, snapshot_number(snapshot, "to_ns"))};
}

const cJSON *snapshot_triggers(const cJSON *snapshot)
{
    const cJSON *const list = cJSON_GetObjectItemCaseSensitive(snapshot, "triggers");
    return list && cJSON_IsArray(list) ? list->child : NULL;
}

uint64_t snapshot_trigger_count(const cJSON *snapshot)
{
    uint64_t listed = 0;
    for (const cJSON *trigger = snapshot_triggers(snapshot); trigger; trigger = trigger->next)
        listed++;
    return max_u64(listed, snapshot_number(snapshot, "merged"));
}

char *trigger_words(const cJSON *trigger)
{
    static const struct {
        const char *kind, *words, *key;
    } kinds[] = {{"span", "", "rule"},
                 {"gauge", "gauge", "rule"},
                 {"mark", "mark", "name"},
                 {"died", "the program died", NULL},
                 {"command", "ticktrail snapshot", NULL},
                 {"program", "tt_snapshot:", "name"}};
    const char *words = text_in(trigger, "kind"), *detail = text_in(trigger, "rule");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(text_in(trigger, "kind"), kinds[i].kind) == 0) {
            words = kinds[i].words;
            detail = kinds[i].key ? text_in(trigger, kinds[i].key) : "";
        }
    }
    char *const raw =
        xprintf("%s%s%s", *words || *detail ? words : "no reason given", *words && *detail ? " " : "", detail);
    char *const shown = text_printable(text_of(raw));
    free(raw);
    return shown;
}
