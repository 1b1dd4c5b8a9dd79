#include "cli/compress/rows.h"

#include "analysis/read/table.h"
#include "base/alloc.h"
#include "cli/compress/replace.h"
#include "parquet/writer.h"
#include "shm/loose_ends.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { ROWS_BETWEEN_LOOKS = 1 << 16 };

void copier_init(copier_t *copier, const cJSON *info)
{
    *copier = (copier_t){.catalog.quiet = true, .endings = ending_signals()};
    const cJSON *counter = NULL;
    cJSON_ArrayForEach(counter, cJSON_GetObjectItemCaseSensitive(info, "counters"))
    {
        catalog_add_counter(&copier->catalog, text_of(run_text(&(run_t){.info = counter}, "name", "counter")));
    }
    copier->counters = copier->catalog.counters.texts.count;
}

static __attribute__((format(printf, 2, 3))) input_status_t refuse(copier_t *copier, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(copier->problem, sizeof copier->problem, format, arguments);
    va_end(arguments);
    return INPUT_ERROR;
}

static table_t *open_table(copier_t *copier, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    table_t *const table = fd < 0 ? NULL : table_open(&copier->catalog, fd, path, 1);
    if (table && !table->bytes.stream)
        return table;
    refuse(copier, "%s: %s", path, table || errno == ELOOP ? "it is not a plain file" : strerror(errno));
    table_close(table);
    return NULL;
}

static input_status_t next_row(copier_t *copier, table_t *table, event_row_t *row)
{
    const input_status_t status = table_next(table, row, -1);
    const char *const path = table->cursor.label;
    if (status == INPUT_ERROR)
        return refuse(copier, "%s cannot be read", path);
    if (copier->catalog.notes.texts.count)
        return refuse(copier, "%s", intern_text(&copier->catalog.notes, 1));
    if (status == INPUT_END)
        return table_has_other_fields(table) ? refuse(copier, "%s has fields that are not ticktrail's", path) : status;
    if (row->run.length || row->has >> (FIELD_COUNTER + copier->counters))
        return refuse(copier, "%s has a `run` field, or a counter that run.json does not list", path);
    return row->line % ROWS_BETWEEN_LOOKS == 0 && is_interrupted(&copier->endings) ? refuse(copier, "interrupted")
                                                                                   : status;
}

static text_t type_of(const event_row_t *row)
{
    const uint64_t type = row->numbers[TT_COLUMN_TYPE];
    return !(row->has & 1u << TT_COLUMN_TYPE) ? text_of("") : type ? text_of(tt_types[type].text) : row->unknown_type;
}

static void put_text(parquet_writer_t *writer, tt_column_t column, text_t text)
{
    if (text.length)
        parquet_put_bytes(writer, column, text.start, text.length);
}

typedef struct {
    size_t rows;
    tt_loose_ends_t ends;
    char text[TT_MOST_LOOSE_ENDS * TT_LOOSE_END_BYTES];
} group_t;

static uint64_t number_in(const event_row_t *row, tt_column_t column)
{
    return row->has >> column & 1 ? row->numbers[column] : 0;
}

static void follow_row(group_t *group, const event_row_t *row)
{
    const uint32_t type = (uint32_t)number_in(row, TT_COLUMN_TYPE);
    if (TT_FAR_REACHING >> type & 1)
        tt_loose_ends_add(&group->ends, group->rows, type, (uint32_t)number_in(row, TT_COLUMN_TID),
                          number_in(row, TT_COLUMN_VP), number_in(row, TT_COLUMN_ARG));
    group->rows++;
}

static const char *end_group(void *context)
{
    group_t *const group = context;
    const char *const text = tt_loose_ends_print(&group->ends, group->text);
    group->rows = group->ends.count = 0;
    return text;
}

bool rows_copy(copier_t *copier, const char *path, int parquet_fd, int level)
{
    table_t *const table = open_table(copier, path);
    if (!table)
        return false;
    parquet_field_t fields[FIELD_RUN];
    const size_t count = catalog_fields(&copier->catalog, copier->counters, fields);
    parquet_writer_t *const writer = parquet_writer_new(parquet_fd, fields, count);
    parquet_set_level(writer, level);
    group_t group = {0};
    parquet_annotate_groups(writer, TT_LOOSE_ENDS_KEY, end_group, &group);
    input_status_t status = INPUT_EVENT;
    for (event_row_t row; !parquet_writer_error(writer) && (status = next_row(copier, table, &row)) == INPUT_EVENT;) {
        put_text(writer, TT_COLUMN_TYPE, type_of(&row));
        put_text(writer, TT_COLUMN_NAME, row.name);
        put_text(writer, TT_COLUMN_SITE, row.site);
        for (field_t field = TT_COLUMN_TYPE + 1; field < count; field++)
            if (row.has >> field & 1)
                parquet_put_uint(writer, field, row.numbers[field]);
        follow_row(&group, &row);
        parquet_end_row(writer);
    }
    const int error = parquet_writer_close(writer);
    table_close(table);
    return (error ? refuse(copier, "cannot write the copy of %s: %s", path, strerror(error)) : status) == INPUT_END;
}

static bool is_same_text(text_t a, text_t b)
{
    return a.length == b.length && (!a.length || !memcmp(a.start, b.start, a.length));
}

static bool is_same_row(const event_row_t *a, const event_row_t *b)
{
    bool is_same = a->has == b->has && is_same_text(a->name, b->name) && is_same_text(a->site, b->site);
    for (field_t field = 0; is_same && a->has >> field; field++)
        is_same = !(a->has >> field & 1) || a->numbers[field] == b->numbers[field];
    return is_same && (!(a->has & 1u << TT_COLUMN_TYPE) || a->numbers[TT_COLUMN_TYPE] ||
                       is_same_text(a->unknown_type, b->unknown_type));
}

bool rows_are_same(copier_t *copier, const char *path, const char *parquet_path)
{
    table_t *const table = open_table(copier, path), *const copy = table ? open_table(copier, parquet_path) : NULL;
    input_status_t status = copy ? INPUT_EVENT : INPUT_ERROR;
    for (uint64_t number = 1; status == INPUT_EVENT; number++) {
        event_row_t row, copied;
        status = next_row(copier, table, &row);
        const input_status_t other = status == INPUT_ERROR ? status : next_row(copier, copy, &copied);
        if (other == INPUT_ERROR)
            status = other;
        else if (status != other || (status == INPUT_EVENT && !is_same_row(&row, &copied)))
            status = refuse(copier, "%s differs from the Parquet at its event %" PRIu64, path, number);
    }
    table_close(table);
    table_close(copy);
    return status == INPUT_END;
}
