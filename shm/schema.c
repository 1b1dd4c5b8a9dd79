#include "shm/schema.h"

#include "base/parse.h"

#include <string.h>

#define TYPE_ROW(constant, number, text, family, detail, has_arg) [constant] = {text, TT_DETAIL_##detail, has_arg},
const tt_type_info_t tt_types[TT_TYPE_LIMIT] = {TT_EVENT_TYPES_(TYPE_ROW)};

#define COLUMN_ROW(constant, heading, sql) [constant] = {heading, sql},
const tt_column_info_t tt_columns[TT_COLUMN_COUNT] = {TT_COLUMNS(COLUMN_ROW)};

const char *const tt_detail_names[TT_DETAIL_NONE] = {"off", "spans", "work", "full"};

const char *const tt_format_names[TT_FORMAT_COUNT] = {"csv", "jsonl", "parquet"};

const char tt_parquet_schema_sql[] = TT_SCHEMA_SQL_OPENING
    "-- While the run goes on, its last part has no footer, and is left out.\n"
    "SET VARIABLE parts = (\n"
    "    SELECT CASE WHEN count(*) = 0 THEN error('No part is closed yet. Try: ticktrail export --format csv .')\n"
    "                ELSE list(file ORDER BY try_cast(split_part(file, '.', -2) AS BIGINT) NULLS LAST) END\n"
    "    FROM glob('events*.parquet'), read_json('run.json', columns = {'state': 'VARCHAR'})\n"
    "    WHERE state != 'running' OR parse_filename(file) != 'events.parquet');\n"
    "CREATE OR REPLACE TABLE events AS SELECT * FROM read_parquet(getvariable('parts'));";

bool tt_parse_formats(const char *text, uint32_t *formats)
{
    char list[32];
    uint32_t mask = 0;
    if (!tt_parse_squeeze(text, list, sizeof list))
        return false;
    for (char *rest = strcmp(list, "none") ? list : NULL; rest;) {
        const int format = tt_parse_choice(strsep(&rest, ","), tt_format_names, TT_FORMAT_COUNT);
        if (format < 0 || mask >> format & 1)
            return false;
        mask |= 1u << format;
    }
    *formats = mask;
    return true;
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
