#include "analysis/read/csv.h"

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static text_t without_guard(text_t text)
{
    const bool guarded = text.length >= 2 && text.start[0] == '\'' && text.start[1] && strchr("=+-@'", text.start[1]);
    return guarded ? (text_t){text.start + 1, text.length - 1} : text;
}

/* Reads a cell of plain digits or unquoted text, and returns its end. */
static inline __attribute__((always_inline)) const char *plain_cell(const char *at, field_t field, char separator,
                                                                    cursor_t *cursor, event_row_t *row, uint32_t *has)
{
    if (*at == separator)
        return at;
    if (field_is_number(field)) {
        const char *const end = scan_digits(at, &row->numbers[field]);
        *has |= (uint32_t)(end != at) << field;
        return end;
    }
    const text_t text = {at, (size_t)(scan_plain_text(at, separator) - at)};
    if (field == TT_COLUMN_TYPE)
        *has |= (row->numbers[field] = catalog_type(cursor->catalog, text)) ? 1u << field : 0;
    else if (field != FIELD_IGNORED)
        *row_text(row, field) = without_guard(text);
    return at + text.length;
}

/* Nearly every line. False leaves it to decode_any(). */
static bool decode_plain(const csv_t *csv, cursor_t *cursor, event_row_t *row)
{
    const char *at = cursor->at;
    uint32_t has = 0;
    size_t column = 0;
    if (csv->is_ours) {
#pragma GCC unroll 16
        for (field_t field = 0; field < TT_COLUMN_COUNT; field++) {
            if (field > 0 && *at++ != ',')
                return false;
            at = plain_cell(at, field, ',', cursor, row, &has);
        }
        column = TT_COLUMN_COUNT;
    }
    for (; column < csv->fields.count; column++) {
        if (column > 0 && *at++ != csv->separator)
            return false;
        at = plain_cell(at, csv->fields.items[column], csv->separator, cursor, row, &has);
    }
    at += *at == '\r';
    if (*at != '\n' || !(has & 1u << TT_COLUMN_TYPE))
        return false;
    row->has = has;
    cursor->at = at + 1;
    cursor->line++;
    return true;
}

static const char *copy_quoted(csv_t *csv, const char *at, const char *end, uint64_t *lines)
{
    for (at++; at < end; at++) {
        if (*at == '"' && *++at != '"')
            return at;
        *lines += *at == '\n';
        VECTOR_PUSH(&csv->unquoted, *at);
    }
    return NULL;
}

/* Fills `unquoted` and `cell_ends`. Returns the line's end or the window's, or NULL if a quote is still open there. */
static const char *split(csv_t *csv, const char *at, const char *end, uint64_t *lines)
{
    csv->unquoted.count = csv->cell_ends.count = 0;
    VECTOR_RESERVE(&csv->unquoted, 1);
    for (;; at++) {
        at += csv->padded && *at == ' ' && csv->cell_ends.count > 0;
        if (*at == '"' && !(at = copy_quoted(csv, at, end, lines)))
            return NULL;
        for (; at < end && *at != csv->separator && !is_line_end(*at); at++)
            VECTOR_PUSH(&csv->unquoted, *at);
        VECTOR_PUSH(&csv->cell_ends, csv->unquoted.count);
        if (*at != csv->separator)
            return at;
    }
}

static text_t cell(const csv_t *csv, size_t index)
{
    const size_t start = index ? csv->cell_ends.items[index - 1] : 0;
    return (text_t){csv->unquoted.items + start, csv->cell_ends.items[index] - start};
}

static bool has_cell(const csv_t *csv, const char *word)
{
    for (size_t index = 0; index < csv->cell_ends.count; index++)
        if (text_is_word(text_trim(cell(csv, index)), word))
            return true;
    return false;
}

static bool is_heading(const csv_t *csv)
{
    return has_cell(csv, "type") && has_cell(csv, "ts");
}

static void guess_separator(csv_t *csv, const char *at)
{
    const char *const found = at + strcspn(at, ",;\t|\r\n");
    csv->separator = ',';
    if (*found && !is_line_end(*found))
        csv->separator = *found;
    csv->padded = *found == csv->separator && found[1] == ' ';
}

static decode_t take_heading(csv_t *csv, cursor_t *cursor)
{
    uint32_t seen = 0;
    csv->fields.count = 0;
    csv->is_ours = csv->separator == ',' && csv->cell_ends.count >= TT_COLUMN_COUNT;
    for (size_t index = 0; index < csv->cell_ends.count; index++) {
        const field_t field = field_named(cursor->catalog, cell(csv, index));
        if (field != FIELD_IGNORED && seen & 1u << field)
            return cursor_fail(cursor, "the heading has %s twice", excerpt(cell(csv, index)).text);
        seen |= 1u << field;
        csv->is_ours &= index >= TT_COLUMN_COUNT || field == index;
        VECTOR_PUSH(&csv->fields, field);
    }
    for (size_t column = 0; column < TT_COLUMN_COUNT; column++)
        if (!(seen & 1u << column))
            catalog_note(cursor->catalog, "%s has no `%s` column, so what depends on it is missing", cursor->label,
                         tt_columns[column].heading);
    return DECODE_SKIP;
}

static decode_t take_cells(const csv_t *csv, cursor_t *cursor, event_row_t *row)
{
    const size_t cells = csv->cell_ends.count, columns = csv->fields.count;
    if (cells < columns || csv->cell_ends.items[columns - 1] != csv->unquoted.count)
        return cursor_fail(cursor, "it has %zu cells, but the heading has %zu", cells, columns);
    for (size_t index = 0; index < columns; index++)
        if (!row_set(row, csv->fields.items[index], without_guard(cell(csv, index)), cursor))
            return DECODE_BAD;
    return DECODE_ROW;
}

static decode_t take_line(csv_t *csv, cursor_t *cursor, event_row_t *row, text_t line)
{
    if (text_trim((text_t){csv->unquoted.items, csv->unquoted.count}).length == 0)
        return DECODE_SKIP;
    if (is_heading(csv)) /* again, where parts were joined with cat */
        return take_heading(csv, cursor);
    if (csv->fields.count == 0)
        return cursor_fail(cursor, "expected JSON, or a CSV heading with `type` and `ts`, but found %s",
                           excerpt(line).text);
    return take_cells(csv, cursor, row);
}

/* Without its line end, a line's last number may have lost digits; but nothing is read from those of `run_end`. */
static bool is_whole_without_end(const csv_t *csv)
{
    return csv->fields.count == 0 || (csv->cell_ends.count >= csv->fields.count && has_cell(csv, "run_end"));
}

__attribute__((cold)) static decode_t decode_any(csv_t *csv, cursor_t *cursor, event_row_t *row)
{
    if (csv->fields.count == 0)
        guess_separator(csv, cursor->at);
    uint64_t lines = 0;
    const char *const stop = split(csv, cursor->at, cursor->end, &lines);
    if (!stop)
        return cursor->last && lines ? cursor_fail(cursor, "a quote opens here and is never closed") : DECODE_PARTIAL;
    if (stop == cursor->end ? !cursor->last || !is_whole_without_end(csv)
                            : *stop == '\r' && stop + 1 == cursor->end && !cursor->last)
        return DECODE_PARTIAL;
    const decode_t result = take_line(csv, cursor, row, (text_t){cursor->at, (size_t)(stop - cursor->at)});
    if (result != DECODE_BAD) {
        cursor->at = stop + (stop < cursor->end) + (stop[0] == '\r' && stop[1] == '\n');
        cursor->line += lines + 1;
    }
    return result;
}

decode_t csv_decode(csv_t *csv, cursor_t *cursor, event_row_t *row)
{
    row_clear(row);
    row->line = cursor->line;
    if (csv->fields.count && !csv->padded && decode_plain(csv, cursor, row))
        return DECODE_ROW;
    row_clear(row);
    return cursor->at == cursor->end ? DECODE_PARTIAL : decode_any(csv, cursor, row);
}

void csv_free(csv_t *csv)
{
    VECTOR_FREE(&csv->fields);
    VECTOR_FREE(&csv->unquoted);
    VECTOR_FREE(&csv->cell_ends);
}
