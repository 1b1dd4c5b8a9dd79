/* The output's vocabulary: event types (listed in trace.h) and their traits, detail levels and columns. */
#ifndef TT_SHM_SCHEMA_H
#define TT_SHM_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ticktrail/trace.h>

/* Of the files in a run's folder. */
#define TT_FORMAT_VERSION 1

#define TT_DEFAULT_OUT "ticktrail-out"

typedef enum { TT_FORMAT_CSV, TT_FORMAT_JSONL, TT_FORMAT_PARQUET, TT_FORMAT_COUNT } tt_format_t;

/* The formats below this have lines. */
#define TT_TEXT_FORMATS TT_FORMAT_PARQUET

/* Type numbers are below this, so a set of types fits a word. No type has the number 0. */
#define TT_TYPE_LIMIT 64

typedef enum {
    TT_TRAIT_SEQ = 1 << 0,       /* its line has a `seq` */
    TT_TRAIT_RECORDED = 1 << 1,  /* it came through a ring, and counts as one event */
    TT_TRAIT_PROGRAM = 1 << 2,   /* tt_event() takes it */
    TT_TRAIT_SCHEDULER = 1 << 3, /* it tells what a scheduler did */
    TT_TRAIT_PHASE = 1 << 4,     /* it starts or ends a phase of its thread */
    TT_TRAIT_RESPONDER = 1 << 5, /* it is a step in the handling of a request */
    TT_TRAIT_USER = 1 << 6,      /* a span's edge, a mark or a gauge, which belongs to the current VP */
    TT_TRAIT_KERNEL = 1 << 7,    /* the kernel saw it */
    TT_TRAIT_RUN = 1 << 8,       /* it is about the run as a whole */
    TT_TRAIT_MESSAGE = 1 << 9,   /* its `vp` is a communicator */

    /* The traits of each family in trace.h's table. */
    TT_FAMILY_STALL = TT_TRAIT_SEQ | TT_TRAIT_RECORDED,
    TT_FAMILY_USER = TT_FAMILY_STALL | TT_TRAIT_PROGRAM | TT_TRAIT_USER,
    TT_FAMILY_MESSAGE = TT_FAMILY_STALL | TT_TRAIT_PROGRAM | TT_TRAIT_MESSAGE,
    TT_FAMILY_VP = TT_FAMILY_STALL | TT_TRAIT_PROGRAM | TT_TRAIT_SCHEDULER,
    TT_FAMILY_LOOP = TT_FAMILY_VP | TT_TRAIT_PHASE,
    TT_FAMILY_UNIT = TT_FAMILY_LOOP,
    TT_FAMILY_ASSIGNER = TT_FAMILY_LOOP,
    TT_FAMILY_RESPONDER = TT_FAMILY_LOOP | TT_TRAIT_RESPONDER,
    TT_FAMILY_KERNEL = TT_FAMILY_STALL | TT_TRAIT_KERNEL,
    TT_FAMILY_LOSS = TT_TRAIT_SEQ,
    TT_FAMILY_HOST = 0,
    TT_FAMILY_RUN = TT_TRAIT_RUN,
} tt_trait_t;

#define TT_TYPE_BIT(constant, number, text, family, detail, has_arg)                                                   \
    | (uint64_t)((TT_FAMILY_##family & trait) != 0) << (number)

/* The set of types that have a trait. It folds to a constant, so the hot paths can afford it. */
static inline __attribute__((always_inline)) uint64_t tt_types_with(tt_trait_t trait)
{
    return 0 TT_EVENT_TYPES_(TT_TYPE_BIT);
}

/* `type` is below TT_TYPE_LIMIT. */
static inline __attribute__((always_inline)) bool tt_type_is(uint32_t type, tt_trait_t trait)
{
    return tt_types_with(trait) >> type & 1;
}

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

/* The opening of a run's schema.sql, and all of it where the events are in Parquet alone. */
#define TT_SCHEMA_SQL_OPENING "-- Loads this run into the table `events`. In this folder: duckdb -init schema.sql\n"
extern const char tt_parquet_schema_sql[];

/* Their names with commas between, or "none", as a mask of tt_format_t. */
bool tt_parse_formats(const char *text, uint32_t *formats);

/* 0 when no type is spelt that way. */
uint32_t tt_type_from_text(const char *text, size_t length);

#endif
