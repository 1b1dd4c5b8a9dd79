#include "daemon/retention/recount.h"

#include "base/minmax.h"
#include "parquet/cursor.h"

/* Those that are not needed are read too, since damage in any makes the row group worthless. */
#define MOST_COLUMNS (TT_COLUMN_COUNT + TT_MAX_COUNTERS)

static uint32_t word_index(const char *text, size_t length, const char *const *words, uint32_t count,
                           uint32_t otherwise)
{
    for (uint32_t i = 0; i < count; i++)
        if (length == strlen(words[i]) && !memcmp(text, words[i], length))
            return i;
    return otherwise;
}

void recount_event(recount_t *count, uint32_t type, uint64_t ts, const char *name, size_t name_length, uint64_t arg)
{
    filed_t *const filed = &count->filed;
    count->last_ts = max_u64(ts, count->last_ts);
    filed->began |= type == TT_RUN_START;
    filed->written += tt_type_is(type, TT_TRAIT_RECORDED);
    if (type == TT_LOST)
        filed->lost[word_index(name, name_length, lost_place_names, LOST_READER, LOST_RING)] += arg;
    if (type == TT_RUN_END)
        filed->state = word_index(name, name_length, run_outcome_names, RUN_OUTCOMES, RUN_INCOMPLETE);
}

static bool has_our_columns(const parquet_file_t *file)
{
    bool is_ours = file->leaves.count >= TT_COLUMN_COUNT && file->leaves.count <= MOST_COLUMNS;
    for (size_t i = 0; is_ours && i < file->leaves.count; i++)
        is_ours = file->leaves.items[i].physical ==
                  parquet_physical(i < TT_COLUMN_COUNT ? parquet_type_of_sql(tt_columns[i].sql_type) : PARQUET_UINT64);
    return is_ours;
}

static bool recount_rows(recount_t *count, parquet_cursor_t *cursors, size_t columns, size_t rows)
{
    uint64_t values[MOST_COLUMNS][CURSOR_MOST_ROWS] = {0};
    uint8_t present[MOST_COLUMNS][CURSOR_MOST_ROWS] = {0};
    for (size_t i = 0; i < columns; i++)
        if (!parquet_cursor_fill(&cursors[i]) || cursors[i].rows_left < rows ||
            parquet_cursor_read(&cursors[i], rows, values[i], present[i]) < (i == TT_COLUMN_TYPE ? (ssize_t)rows : 0))
            return false;
    for (size_t row = 0; row < rows; row++) {
        parquet_text_t *const type = VECTOR_AT(&cursors[TT_COLUMN_TYPE].texts, values[TT_COLUMN_TYPE][row]);
        type->memo = type->memo ? type->memo : tt_type_from_text(type->start, type->length);
        const parquet_text_t name = present[TT_COLUMN_NAME][row]
                                        ? cursors[TT_COLUMN_NAME].texts.items[values[TT_COLUMN_NAME][row]]
                                        : (parquet_text_t){.start = ""};
        recount_event(count, type->memo, values[TT_COLUMN_TS][row], name.start, name.length,
                      values[TT_COLUMN_ARG][row]);
    }
    return true;
}

bool recount_group(recount_t *count, parquet_file_t *file, size_t group)
{
    uint64_t left = file->groups.items[group].rows;
    const size_t columns = file->leaves.count;
    if (!has_our_columns(file) || left > 2 * PARQUET_GROUP_ROWS)
        return false;
    parquet_cursor_t cursors[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < columns; i++)
        parquet_cursor_start(&cursors[i], file, group, i);
    while (left && recount_rows(count, cursors, columns, min_u64(left, CURSOR_MOST_ROWS)))
        left -= min_u64(left, CURSOR_MOST_ROWS);
    for (size_t i = 0; i < columns; i++)
        parquet_cursor_free(&cursors[i]);
    return left == 0;
}
