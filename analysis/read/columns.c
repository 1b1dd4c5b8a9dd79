#include "analysis/read/columns.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/minmax.h"
#include "shm/loose_ends.h"

#include <inttypes.h>

#define TEXT_FIELDS (1u << TT_COLUMN_TYPE | 1u << TT_COLUMN_NAME | 1u << TT_COLUMN_SITE | 1u << FIELD_RUN)

#define EACH_FIELD(fields, field)                                                                                      \
    for (field_t left_ = (fields), (field); left_ && ((field) = (field_t)__builtin_ctz(left_), true);                  \
         left_ &= left_ - 1)

/* What a column holds if we cannot read it at all; or NULL. */
static const char *foreign_content(const parquet_leaf_t *leaf)
{
    if (leaf->is_nested)
        return "lists or structs";
    if (leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE)
        return "floating-point numbers";
    if (leaf->physical == PHYSICAL_BOOLEAN)
        return "booleans";
    const bool is_known =
        leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64 || leaf->physical == PHYSICAL_BYTES;
    return leaf->is_annotated || !is_known ? "decimals, times or some other type" : NULL;
}

static bool has_wrong_type(parquet_file_t *file, const parquet_leaf_t *leaf, field_t field, const char *content)
{
    return parquet_fail(file, "column %s holds %s. Save it as %s", excerpt(text_of(leaf->name)).text, content,
                        field_is_number(field) ? "integers that may be null" : "text");
}

static bool find_fields(columns_t *columns, const cursor_t *cursor)
{
    parquet_file_t *const file = &columns->file;
    for (size_t i = 0; i < file->leaves.count; i++) {
        const parquet_leaf_t *const leaf = &file->leaves.items[i];
        const field_t field = field_named(cursor->catalog, text_of(leaf->name));
        if (field == FIELD_IGNORED)
            continue;
        if (foreign_content(leaf))
            return has_wrong_type(file, leaf, field, foreign_content(leaf));
        if (columns->of[field])
            return parquet_fail(file, "it has the column %s twice", excerpt(text_of(leaf->name)).text);
        columns->of[field] = xcalloc(1, sizeof(field_column_t));
        columns->of[field]->leaf = i;
        columns->fields |= 1u << field;
    }
    if (!columns->of[TT_COLUMN_TYPE] || !columns->of[TT_COLUMN_TS])
        return parquet_fail(file, "it is no table of events, which has the columns `type` and `ts`");
    for (size_t column = 0; column < TT_COLUMN_COUNT; column++)
        if (!columns->of[column])
            catalog_note(cursor->catalog, "%s has no `%s` column, so what depends on it is missing", cursor->label,
                         tt_columns[column].heading);
    return true;
}

columns_t *columns_open(bytes_t *bytes, cursor_t *cursor)
{
    columns_t *const columns = xcalloc(1, sizeof *columns);
    parquet_file_t *const file = &columns->file;
    *file =
        (parquet_file_t){.read = bytes_read_at, .source = bytes, .size = bytes->limit, .chunk_key = TT_LOOSE_ENDS_KEY};
    if (!parquet_file_open(file) || (file->leaves.count && !find_fields(columns, cursor))) {
        cursor_fail(cursor, "%s", file->problem);
        columns_close(columns);
        return NULL;
    }
    if (!file->has_footer && file->framed_size < file->size)
        catalog_note(cursor->catalog,
                     "%s is cut short, or still being written, after %s row groups; the events in those were read",
                     cursor->label, format_count(file->groups.count).text);
    return columns;
}

void columns_close(columns_t *columns)
{
    if (!columns)
        return;
    EACH_FIELD(columns->fields, field)
    {
        parquet_cursor_free(&columns->of[field]->cursor);
        free(columns->of[field]);
    }
    parquet_file_free(&columns->file);
    free(columns);
}

void columns_start_group(columns_t *columns, size_t group)
{
    EACH_FIELD(columns->fields, field)
    {
        parquet_cursor_start(&columns->of[field]->cursor, &columns->file, group, columns->of[field]->leaf);
    }
    columns->group = group;
    columns->rows_read = columns->batch_rows = columns->next_row = columns->next_choice = 0;
}

/* A column of nothing but nulls may have any type. */
static bool check_values(columns_t *columns, field_t field, size_t rows)
{
    field_column_t *const column = columns->of[field];
    const parquet_leaf_t *const leaf = column->cursor.leaf;
    if ((leaf->physical == PHYSICAL_BYTES) == field_is_number(field))
        return has_wrong_type(&columns->file, leaf, field, field_is_number(field) ? "text" : "numbers");
    if (leaf->is_unsigned || leaf->physical == PHYSICAL_BYTES)
        return true;
    uint64_t signs = 0;
    for (size_t row = 0; row < rows; row++)
        signs |= column->values[row];
    if (!(signs >> 63))
        return true;
    if (field != TT_COLUMN_TID || leaf->physical != PHYSICAL_INT32)
        return parquet_fail(&columns->file, "column %s has a negative number", excerpt(text_of(leaf->name)).text);
    for (size_t row = 0; row < rows; row++) /* a program may give any 32 bits as its thread */
        column->values[row] &= UINT32_MAX;
    return true;
}

bool columns_read_batch(columns_t *columns, uint32_t fields)
{
    size_t rows = min_u64(columns->file.groups.items[columns->group].rows - columns->rows_read, CURSOR_MOST_ROWS);
    EACH_FIELD(fields &= columns->fields, field)
    {
        if (!parquet_cursor_fill(&columns->of[field]->cursor))
            return false;
        rows = min_u64(rows, columns->of[field]->cursor.rows_left);
    }
    uint32_t *const restrict has = memset(columns->has, 0, sizeof columns->has);
    EACH_FIELD(fields, field)
    {
        uint8_t present[CURSOR_MOST_ROWS];
        const ssize_t count =
            parquet_cursor_read(&columns->of[field]->cursor, rows, columns->of[field]->values, present);
        if (count < 0 || (count && !check_values(columns, field, rows)))
            return false;
        for (size_t row = 0; count && row < rows; row++)
            has[row] |= (uint32_t)present[row] << field;
    }
    columns->rows_read += columns->batch_rows = rows;
    columns->next_row = 0;
    return true;
}

/* The number in its group of the next row to give out, or UINT64_MAX. */
static uint64_t wanted_row(const columns_t *columns)
{
    if (!columns->next_group)
        return UINT64_MAX;
    const row_choice_t *const choice = columns->choices ? &columns->choices[columns->group] : NULL;
    if (choice && choice->is_sparse)
        return columns->next_choice < choice->rows.count ? choice->rows.items[columns->next_choice] : UINT64_MAX;
    const uint64_t next = columns->rows_read - columns->batch_rows + columns->next_row;
    return next < columns->file.groups.items[columns->group].rows ? next : UINT64_MAX;
}

/* Leaves `next_row` at the next row to give out. */
static decode_t move_on(columns_t *columns, cursor_t *cursor)
{
    uint64_t row;
    while ((row = wanted_row(columns)) == UINT64_MAX) {
        if (columns->next_group == columns->file.groups.count)
            return DECODE_PARTIAL;
        columns->rows_before += columns->next_group ? columns->file.groups.items[columns->group].rows : 0;
        columns_start_group(columns, columns->next_group++);
    }
    while (row >= columns->rows_read)
        if (!columns_read_batch(columns, columns->fields))
            return cursor_fail(cursor, "%s", columns->file.problem);
    columns->next_row = row - (columns->rows_read - columns->batch_rows);
    columns->next_choice++;
    return DECODE_ROW;
}

static inline parquet_text_t *text_at(const columns_t *columns, field_t field, size_t at)
{
    return &columns->of[field]->cursor.texts.items[columns->of[field]->values[at]];
}

static inline uint32_t *take_text(const columns_t *columns, field_t field, size_t at, event_row_t *row)
{
    if (!(columns->has[at] >> field & 1))
        return NULL;
    parquet_text_t *const text = text_at(columns, field, at);
    *row_text(row, field) = (text_t){text->start, text->length};
    return &text->memo;
}

decode_t columns_decode(columns_t *columns, cursor_t *cursor, event_row_t *row)
{
    if (__builtin_expect(columns->next_row == columns->batch_rows || columns->choices, 0)) {
        const decode_t result = move_on(columns, cursor);
        if (result != DECODE_ROW)
            return result;
    }
    const size_t at = columns->next_row++;
    row_clear(row);
    row->line = columns->rows_before + columns->rows_read - columns->batch_rows + at + 1;
    row->has = columns->has[at] & ~TEXT_FIELDS;
    EACH_FIELD(columns->fields & ~TEXT_FIELDS, field)
    {
        row->numbers[field] = columns->of[field]->values[at];
    }
    row->name_memo = take_text(columns, TT_COLUMN_NAME, at, row);
    row->site_memo = take_text(columns, TT_COLUMN_SITE, at, row);
    if (__builtin_expect(columns->fields >> FIELD_RUN & 1, 0)) {
        take_text(columns, FIELD_RUN, at, row);
        row->site_memo = NULL; /* a site's number depends on its run */
    }
    parquet_text_t *const type = columns->has[at] & 1u << TT_COLUMN_TYPE ? text_at(columns, TT_COLUMN_TYPE, at) : NULL;
    if (type && columns_type(type))
        row_set_number(row, TT_COLUMN_TYPE, type->memo);
    else if (type && !row_set(row, TT_COLUMN_TYPE, (text_t){type->start, type->length}, cursor))
        return DECODE_BAD;
    return DECODE_ROW;
}
