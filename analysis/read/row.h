/* What the formats share: a line's fields, and how each is read from its text. */
#ifndef TT_ANALYSIS_READ_ROW_H
#define TT_ANALYSIS_READ_ROW_H

#include "analysis/read/catalog.h"

/* What a column or key holds: a tt_column_t, FIELD_COUNTER + the counter's index, or one of these. */
enum { FIELD_COUNTER = TT_COLUMN_COUNT, FIELD_RUN = FIELD_COUNTER + INPUT_MAX_COUNTERS, FIELD_IGNORED };
typedef uint32_t field_t;

/* The texts last until the next line is decoded. */
typedef struct {
    uint32_t has; /* bit N: numbers[N] is set; for TT_COLUMN_TYPE it is the type, or 0 */
    uint64_t numbers[FIELD_RUN];
    uint64_t line;
    text_t name, site, run;
    text_t unknown_type;             /* if the type is 0 */
    text_t object;                   /* in JSON, all of it */
    uint32_t *name_memo, *site_memo; /* where the format can keep that text's number for later rows, or NULL */
} event_row_t;

typedef enum {
    DECODE_ROW,
    DECODE_SKIP,    /* a heading or a blank line */
    DECODE_PARTIAL, /* the line's end is not in the window; nothing was consumed */
    DECODE_BAD,
} decode_t;

/* What a decoder works on. */
typedef struct {
    catalog_t *catalog;
    const char *label;
    const char *at, *end; /* followed by BYTES_PADDING zeros */
    bool last;            /* nothing more will come */
    uint64_t line;        /* of `at`, from 1 */
    char problem[512];
} cursor_t;

/* Says what is wrong with the line, and returns DECODE_BAD. */
decode_t cursor_fail(cursor_t *cursor, const char *format, ...) __attribute__((format(printf, 2, 3)));

field_t field_named(catalog_t *catalog, text_t heading);

static inline bool field_is_number(field_t field)
{
    return !(1u << field & (1u << TT_COLUMN_TYPE | 1u << TT_COLUMN_NAME | 1u << TT_COLUMN_SITE | 1u << FIELD_RUN |
                            1u << FIELD_IGNORED));
}

static inline void row_clear(event_row_t *row)
{
    row->has = 0;
    row->name.length = row->site.length = row->run.length = row->object.length = 0;
}

static inline text_t *row_text(event_row_t *row, field_t field)
{
    return field == TT_COLUMN_NAME ? &row->name : field == TT_COLUMN_SITE ? &row->site : &row->run;
}

static inline void row_set_number(event_row_t *row, field_t field, uint64_t value)
{
    row->numbers[field] = value;
    row->has |= 1u << field;
}

/* Takes a field in any spelling that leaves no doubt of its value. False after cursor_fail(). */
bool row_set(event_row_t *row, field_t field, text_t text, cursor_t *cursor);

#endif
