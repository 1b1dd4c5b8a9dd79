#include "analysis/read/row.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

decode_t cursor_fail(cursor_t *cursor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cursor->problem, sizeof cursor->problem, format, arguments);
    va_end(arguments);
    return DECODE_BAD;
}

field_t field_named(catalog_t *catalog, text_t heading)
{
    heading = text_trim(heading);
    for (field_t field = 0; field < TT_COLUMN_COUNT; field++)
        if (text_is_word(heading, tt_columns[field].heading))
            return field;
    if (text_is_word(heading, "run"))
        return FIELD_RUN;
    const int counter = catalog_counter(catalog, heading);
    return (field_t)(counter < 0 ? FIELD_IGNORED : FIELD_COUNTER + counter);
}

/* How pandas, R and databases write an empty cell. */
static bool means_absent(text_t text)
{
    static const char *const words[] = {"", "nan", "na", "<na>", "null", "none"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is_word(text, words[i]))
            return true;
    return false;
}

typedef enum { NUMBER_EXACT, NUMBER_ROUNDED, NUMBER_GROUPED, NUMBER_BAD } number_t;

/* As a double, 2^64 - 1 is printed as a little more than itself. */
enum { FLOAT_EXCESS = 1000 };

enum { LONGEST_TYPE = 64 };

static const char *add_digits(const char *at, const char *end, unsigned __int128 *digits)
{
    for (; at < end && isdigit((unsigned char)*at) && *digits >> 120 == 0; at++)
        *digits = *digits * 10 + (unsigned)(*at - '0');
    return at;
}

/* Takes 12, 12.0 and 1.2e1. In 1.2e3 the last digits are not there, and 12.000 may mean twelve thousand. */
static number_t parse_number(text_t text, uint64_t *value)
{
    const char *const end = text.start + text.length;
    unsigned __int128 digits = 0, exponent = 0;
    const char *at = add_digits(text.start, end, &digits);
    const ptrdiff_t whole = at - text.start;
    ptrdiff_t decimals = 0;
    if (at < end && *at == '.') {
        decimals = add_digits(at + 1, end, &digits) - (at + 1);
        at += 1 + decimals;
    }
    if (whole > 0 && whole <= 3 && ((decimals == 3 && (at == end || *at == '.')) || (at < end && *at == ',')))
        return NUMBER_GROUPED;
    if (end - at >= 2 && tolower((unsigned char)*at) == 'e' &&
        (isdigit((unsigned char)at[1]) || (at[1] == '+' && end - at > 2)))
        at = add_digits(at + 1 + (at[1] == '+'), end, &exponent);
    if (whole == 0 || at != end || exponent > 19)
        return NUMBER_BAD;
    ptrdiff_t shift = (ptrdiff_t)exponent - decimals;
    const bool lacks_digits = shift > 0, was_float = at != text.start + whole;
    for (; shift < 0 && digits % 10 == 0; shift++)
        digits /= 10;
    for (; shift > 0 && digits >> 65 == 0; shift--)
        digits *= 10;
    if (shift != 0 || digits > (unsigned __int128)UINT64_MAX + FLOAT_EXCESS)
        return NUMBER_BAD;
    *value = digits > UINT64_MAX ? UINT64_MAX : (uint64_t)digits;
    return lacks_digits || (was_float && *value >> 53) || digits > UINT64_MAX ? NUMBER_ROUNDED : NUMBER_EXACT;
}

static bool set_number(event_row_t *row, field_t field, text_t text, cursor_t *cursor)
{
    static const char *const causes[] = {
        [NUMBER_ROUNDED] = "which has lost its last digits. Save the column as whole numbers, without an exponent",
        [NUMBER_GROUPED] = "which has a thousands or decimal mark. Save the column as plain digits",
        [NUMBER_BAD] = "not a whole number from 0 to 2^64 - 1"};
    uint64_t value = 0;
    number_t result = parse_number(text, &value);
    if (result == NUMBER_BAD && means_absent(text))
        return true;
    /* jq and pandas do this to a user's large values, which no time depends on. */
    if (result == NUMBER_ROUNDED && field == TT_COLUMN_ARG && value >> 53) {
        catalog_note(cursor->catalog, "%s: `arg` values above 2^53 were rounded when the file was saved",
                     cursor->label);
        result = NUMBER_EXACT;
    }
    if (result == NUMBER_EXACT) {
        row_set_number(row, field, value);
        return true;
    }
    const char *const heading = field < FIELD_COUNTER
                                    ? tt_columns[field].heading
                                    : intern_text(&cursor->catalog->counters, field - FIELD_COUNTER + 1u);
    cursor_fail(cursor, "`%s` is %s, %s", heading, excerpt(text).text, causes[result]);
    return false;
}

/* As a later release would spell one, and not as a spreadsheet or pandas labels a row of totals. */
static bool may_be_type(text_t text)
{
    static const char *const totals[] = {"total",  "totals",  "subtotal", "grand_total", "sum",     "summary",
                                         "all",    "overall", "count",    "mean",        "average", "avg",
                                         "median", "min",     "max",      "std",         "type"};
    bool is_word = text.length <= LONGEST_TYPE && islower((unsigned char)text.start[0]);
    for (size_t at = 0; is_word && at < text.length; at++)
        is_word = islower((unsigned char)text.start[at]) || is_digit(text.start[at]) || text.start[at] == '_' ||
                  text.start[at] == '.';
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        is_word &= !text_is_word(text, totals[i]);
    return is_word;
}

static bool set_type(event_row_t *row, text_t text, cursor_t *cursor)
{
    char padded[8 * TYPE_WORDS] = "";
    memcpy(padded, text.start, text.length < sizeof padded ? text.length : sizeof padded);
    const uint32_t type =
        text.length <= sizeof padded ? catalog_type(cursor->catalog, (text_t){padded, text.length}) : 0;
    if (text.length == 0)
        return true;
    if (!type && !may_be_type(text)) {
        cursor_fail(cursor, "%s is not an event type", excerpt(text).text);
        return false;
    }
    row_set_number(row, TT_COLUMN_TYPE, type);
    row->unknown_type = text;
    return true;
}

bool row_set(event_row_t *row, field_t field, text_t text, cursor_t *cursor)
{
    if (field == TT_COLUMN_TYPE)
        return set_type(row, text_trim(text), cursor);
    if (field_is_number(field))
        return set_number(row, field, text_trim(text), cursor);
    if (field != FIELD_IGNORED)
        *row_text(row, field) = text;
    return true;
}
