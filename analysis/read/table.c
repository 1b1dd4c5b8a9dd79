#include "analysis/read/table.h"

#include "base/alloc.h"

#include <inttypes.h>

table_t *table_open(catalog_t *catalog, int fd, const char *label, size_t peers)
{
    table_t *const table = xcalloc(1, sizeof *table);
    bytes_open(&table->bytes, fd, peers);
    table->cursor = (cursor_t){catalog, xstrdup(label), table->bytes.at, table->bytes.end, .line = 1};
    return table;
}

void table_close(table_t *table)
{
    if (!table)
        return;
    bytes_close(&table->bytes);
    csv_free(&table->csv);
    columns_close(table->columns);
    json_free(&table->json);
    free((char *)table->cursor.label);
    free(table);
}

input_status_t table_fail(const table_t *table, uint64_t line)
{
    const cursor_t *const cursor = &table->cursor;
    if (line)
        catalog_fail(cursor->catalog, "%s, %s %" PRIu64 ": %s", cursor->label,
                     table->format == FORMAT_PARQUET ? "row" : "line", line, cursor->problem);
    else
        catalog_fail(cursor->catalog, "cannot read %s: %s", cursor->label, cursor->problem);
    return INPUT_ERROR;
}

bool table_has_other_fields(const table_t *table)
{
    bool has_others =
        table->columns && (size_t)__builtin_popcount(table->columns->fields) < table->columns->file.leaves.count;
    for (size_t i = 0; i < table->csv.fields.count; i++)
        has_others |= table->csv.fields.items[i] == FIELD_IGNORED;
    for (size_t i = 1; i < table->json.keys.count; i++)
        has_others |= table->json.keys.items[i].field == FIELD_IGNORED;
    return has_others;
}

uint64_t table_taken(const table_t *table)
{
    const columns_t *const columns = table->columns;
    if (!columns)
        return table->bytes.taken;
    return columns->next_group < columns->file.groups.count ? parquet_chunk(&columns->file, columns->group, 0)->offset
                                                            : columns->file.size;
}

static bool is_parquet(table_t *table)
{
    char magic[PARQUET_MAGIC_BYTES];
    return !table->bytes.stream && !table->bytes.taken &&
           bytes_read_at(&table->bytes, magic, sizeof magic, 0) == sizeof magic &&
           !memcmp(magic, PARQUET_MAGIC, sizeof magic);
}

static input_status_t next_of_columns(table_t *table, event_row_t *row)
{
    row->line = 0;
    const decode_t result = columns_decode(table->columns, &table->cursor, row);
    return result == DECODE_ROW ? INPUT_EVENT : result == DECODE_BAD ? table_fail(table, row->line) : INPUT_END;
}

static bool starts_with(const cursor_t *cursor, const char *magic)
{
    return strncmp(cursor->at, magic, strlen(magic)) == 0;
}

/* It starts with a name, and the zeros that pad that. */
static bool is_tar(const cursor_t *cursor)
{
    enum { MAGIC_AT = 257 };
    return cursor->end - cursor->at > MAGIC_AT && strnlen(cursor->at, MAGIC_AT) < MAGIC_AT &&
           strncmp(cursor->at + MAGIC_AT, "ustar", 5) == 0;
}

static decode_t choose_format(table_t *table)
{
    static const struct {
        const char *magic, *advice;
    } foreign[] = {
        {"\xff\xfe", "this is UTF-16. Save it as UTF-8, or pipe it through: iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "this is UTF-16. Save it as UTF-8, or pipe it through: iconv -f UTF-16 -t UTF-8"},
        {"\x1f\x8b", "this is packed with gzip. Pipe it through zcat, or use zstd"},
        {"\xfd\x37zXZ", "this is packed with xz. Pipe it through xzcat, or use zstd"},
        {"BZh", "this is packed with bzip2. Pipe it through bzcat, or use zstd"},
        {"\x04\x22\x4d\x18", "this is packed with lz4. Pipe it through lz4cat, or use zstd"},
        {"PERFILE2", "this is perf's own recording. Record with `ticktrail profile`"},
        {"\177ELF", "this is a program. Record it with `ticktrail profile` or `ticktrail run`"},
        {"PK\x03\x04", "this is a zip archive or a spreadsheet's own format. Unpack it, or save it as CSV"},
        {"PAR1", "this is Parquet, which cannot be read packed or from a pipe. Name the plain file"},
        {"PARE", "this is encrypted Parquet. Save it without encryption"},
    };
    cursor_t *const cursor = &table->cursor;
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (starts_with(cursor, foreign[i].magic))
            return cursor_fail(cursor, "%s", foreign[i].advice);
    if (is_tar(cursor))
        return cursor_fail(cursor, "this is a tar archive. Unpack it, and name the folder");
    if (starts_with(cursor, "\xef\xbb\xbf"))
        cursor->at += 3;
    const char *const first = cursor->at + strspn(cursor->at, " \t\r\n");
    if (first == cursor->end)
        return DECODE_PARTIAL;
    table->format = *first == '{' || *first == '[' ? FORMAT_JSON : FORMAT_CSV;
    return DECODE_SKIP;
}

static input_status_t finish(const table_t *table)
{
    const cursor_t *const cursor = &table->cursor;
    if (table->bytes.cut || text_trim((text_t){cursor->at, (size_t)(cursor->end - cursor->at)}).length)
        catalog_note(cursor->catalog,
                     "%s is cut short, or still being written, at line %" PRIu64 "; the lines before it were read",
                     cursor->label, cursor->line);
    return INPUT_END;
}

input_status_t table_next(table_t *table, event_row_t *row, int wait_ms)
{
    cursor_t *const cursor = &table->cursor;
    if (table->format == FORMAT_UNKNOWN && is_parquet(table)) {
        if (!(table->columns = columns_open(&table->bytes, cursor)))
            return table_fail(table, 0);
        table->format = FORMAT_PARQUET;
        const bool is_planned = table->choices && table->choices->count == table->columns->file.groups.count;
        table->columns->choices = is_planned ? table->choices->items : NULL;
    }
    if (table->format == FORMAT_PARQUET)
        return next_of_columns(table, row);
    row->name_memo = row->site_memo = NULL;
    for (;;) {
        const decode_t result = table->format == FORMAT_CSV    ? csv_decode(&table->csv, cursor, row)
                                : table->format == FORMAT_JSON ? json_decode(&table->json, cursor, row)
                                                               : choose_format(table);
        if (result == DECODE_ROW)
            return INPUT_EVENT;
        if (result == DECODE_BAD)
            return table_fail(table, cursor->line);
        if (result == DECODE_SKIP)
            continue;
        if (cursor->last)
            return finish(table);
        table->bytes.at = cursor->at;
        const bytes_status_t status = bytes_fill(&table->bytes, wait_ms);
        cursor->at = table->bytes.at;
        cursor->end = table->bytes.end;
        cursor->last = status == BYTES_END;
        if (status == BYTES_WAITING)
            return INPUT_IDLE;
        if (status == BYTES_FAILED) {
            cursor_fail(cursor, "cannot read on: %s", table->bytes.problem);
            return table_fail(table, cursor->line);
        }
    }
}
