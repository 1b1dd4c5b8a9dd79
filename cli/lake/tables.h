/* The files of one run in a lake. Each function that returns bool gives a message before false. */
#ifndef TT_CLI_LAKE_TABLES_H
#define TT_CLI_LAKE_TABLES_H

#include "analysis/read/folder.h"
#include "analysis/read/input.h"
#include "cli/lake/draft.h"
#include "parquet/writer.h"

/* Writes them all. `job` has the folders of a kernel run's job, and is otherwise empty. */
bool tables_write(const draft_t *draft, char *folder, const paths_t *job);

/* The rest is for the tables' own files. */

/* For a list of X(NAME, "heading", TYPE). */
#define TABLE_COLUMN(name, heading, type) name,
#define TABLE_FIELD(name, heading, type) {heading, PARQUET_##type},

typedef struct {
    const draft_t *draft;
    const char *name;
    int fd;
    parquet_writer_t *writer;
} table_file_t;

bool table_create(table_file_t *table, const draft_t *draft, const char *name, const parquet_field_t *fields,
                  size_t count);
bool table_finish(table_file_t *table);

/* Null unless it is known, and fits. */
static inline void table_put_count(const table_file_t *table, size_t column, bool is_known, uint64_t count)
{
    if (is_known && count <= INT64_MAX)
        parquet_put_int(table->writer, column, (int64_t)count);
}

/* Null for "" too. */
static inline void table_put_text(const table_file_t *table, size_t column, const char *text)
{
    if (text && *text)
        parquet_put_text(table->writer, column, text);
}

/* Whether the input, read to its end, had all the events that its runs' run.json count. */
bool input_was_whole(const input_t *input);

/* What reading a run's events showed. */
typedef struct {
    uint64_t spans, unpaired_spans;
    bool has_events, has_units;
} contents_t;

/* In this and the next, a NULL input gives tables without rows. */
bool write_events_and_spans(const draft_t *draft, input_t *input, contents_t *contents);
bool write_functions(const draft_t *draft, input_t *input);

bool write_runs(const draft_t *draft, const cJSON *info, const contents_t *contents);

#endif
