#include "shm/schema.h"

#include "base/parse.h"

#include <string.h>

#define TYPE_ROW(constant, number, text, family, detail, has_arg) [constant] = {text, TT_DETAIL_##detail, has_arg},
const tt_type_info_t tt_types[TT_TYPE_LIMIT] = {TT_EVENT_TYPES_(TYPE_ROW)};

#define COLUMN_ROW(constant, heading, sql) [constant] = {heading, sql},
const tt_column_info_t tt_columns[TT_COLUMN_COUNT] = {TT_COLUMNS(COLUMN_ROW)};

const char *const tt_detail_names[TT_DETAIL_NONE] = {"off", "spans", "work", "full"};

const char *const tt_format_names[TT_FORMAT_COUNT] = {"csv", "jsonl"};

bool tt_parse_formats(const char *text, uint32_t *formats)
{
    static const char *const lists[] = {"none", "csv", "jsonl", "csv,jsonl", "jsonl,csv"};
    static const uint32_t masks[] = {0, 1, 2, 3, 3};
    const int choice = tt_parse_choice(text, lists, sizeof lists / sizeof lists[0]);
    if (choice >= 0)
        *formats = masks[choice];
    return choice >= 0;
}

uint32_t tt_type_from_text(const char *text, size_t length)
{
    for (uint32_t type = 0; type < TT_TYPE_LIMIT; type++) {
        const char *const known = tt_types[type].text;
        if (known && strlen(known) == length && memcmp(known, text, length) == 0)
            return type;
    }
    return 0;
}
