/* The output's vocabulary: event types (listed in trace.h), detail levels and columns. */
#ifndef TT_SHM_SCHEMA_H
#define TT_SHM_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ticktrail/trace.h>

/* Of the files in a run's folder. */
#define TT_FORMAT_VERSION 1

#define TT_DEFAULT_OUT "ticktrail-out"

typedef enum { TT_FORMAT_CSV, TT_FORMAT_JSONL, TT_FORMAT_COUNT } tt_format_t;

/* Type numbers are below this. */
#define TT_TYPE_LIMIT 38

/* Each level records what the ones before it do. NONE is no level: it marks the types that a program cannot record. */
typedef enum { TT_DETAIL_OFF, TT_DETAIL_SPANS, TT_DETAIL_WORK, TT_DETAIL_FULL, TT_DETAIL_NONE } tt_detail_t;

/* The fixed columns, in order: X(constant, heading, SQL type). One UBIGINT column for each counter follows. */
#define TT_COLUMNS(X)                                                                                                  \
    X(TT_COLUMN_TYPE, "type", "VARCHAR")                                                                               \
    X(TT_COLUMN_CORE, "core", "INTEGER")                                                                               \
    X(TT_COLUMN_SEQ, "seq", "BIGINT")                                                                                  \
    X(TT_COLUMN_TS, "ts", "BIGINT")                                                                                    \
    X(TT_COLUMN_TID, "tid", "INTEGER")                                                                                 \
    X(TT_COLUMN_VP, "vp", "UBIGINT")                                                                                   \
    X(TT_COLUMN_UNIT, "unit", "UBIGINT")                                                                               \
    X(TT_COLUMN_NAME, "name", "VARCHAR")                                                                               \
    X(TT_COLUMN_SITE, "site", "VARCHAR")                                                                               \
    X(TT_COLUMN_ARG, "arg", "UBIGINT")

typedef enum {
#define TT_COLUMN_CONSTANT(constant, heading, sql) constant,
    TT_COLUMNS(TT_COLUMN_CONSTANT)
#undef TT_COLUMN_CONSTANT
        TT_COLUMN_COUNT
} tt_column_t;

typedef struct {
    const char *text;   /* NULL: no type has this number */
    tt_detail_t detail; /* the least that records it */
    bool has_arg;       /* otherwise an arg of 0 means none */
} tt_type_info_t;

typedef struct {
    const char *heading;
    const char *sql_type;
} tt_column_info_t;

extern const tt_type_info_t tt_types[TT_TYPE_LIMIT];
extern const tt_column_info_t tt_columns[TT_COLUMN_COUNT];
extern const char *const tt_detail_names[TT_DETAIL_NONE];

extern const char *const tt_format_names[TT_FORMAT_COUNT]; /* also the files' extensions */

/* "csv", "jsonl", both with a comma, or "none", as a mask of tt_format_t. */
bool tt_parse_formats(const char *text, uint32_t *formats);

/* 0 when no type is spelt that way. */
uint32_t tt_type_from_text(const char *text, size_t length);

#endif
