/* The table `runs`: one row, most of it from run.json. */
#include "analysis/read/runs.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/lake/tables.h"

/* X(heading, path in run.json) */
#define COPIED_TEXTS(X)                                                                                                \
    X("name", "run")                                                                                                   \
    X("id", "id")                                                                                                      \
    X("hostname", "host")                                                                                              \
    X("program", "program")                                                                                            \
    X("job", "job.id")                                                                                                 \
    X("state", "state")                                                                                                \
    X("reason", "reason")                                                                                              \
    X("snapshot_of", "snapshot.of")                                                                                    \
    X("ticktrail", "ticktrail")

#define COPIED_COUNTS(X)                                                                                               \
    X("pid", "pid")                                                                                                    \
    X("uid", "uid")                                                                                                    \
    X("rank", "rank")                                                                                                  \
    X("wall_ns", "totals.wall_ns")                                                                                     \
    X("emitted", "totals.emitted")                                                                                     \
    X("written", "totals.written")                                                                                     \
    X("lost", "totals.lost")                                                                                           \
    X("lost_ring", "totals.lost_ring")                                                                                 \
    X("lost_disk", "totals.lost_disk")                                                                                 \
    X("lost_retention", "totals.lost_retention")                                                                       \
    X("snapshot_from_ns", "snapshot.from_ns")                                                                          \
    X("snapshot_to_ns", "snapshot.to_ns")                                                                              \
    X("snapshot_skipped", "snapshot.skipped")                                                                          \
    X("stall_ns", "totals.stall_ns")                                                                                   \
    X("page_faults", "totals.page_faults")                                                                             \
    X("collector_cpu_ns", "totals.collector_cpu_ns")

#define DERIVED_COLUMNS(X)                                                                                             \
    X(START, "start", TIMESTAMP)                                                                                       \
    X(START_NS, "start_unix_ns", INT64)                                                                                \
    X(BUILD, "build", STRING)                                                                                          \
    X(BUILD_ID, "build_id", STRING)                                                                                    \
    X(IS_KERNEL, "is_kernel", BOOLEAN)                                                                                 \
    X(IS_SNAPSHOT, "is_snapshot", BOOLEAN)                                                                             \
    X(HAS_EVENTS, "has_events", BOOLEAN)                                                                               \
    X(SPANS, "spans", INT64)                                                                                           \
    X(UNPAIRED, "unpaired_spans", INT64)                                                                               \
    X(UNTRACED, "untraced", INT64)                                                                                     \
    X(COMMAND, "command", STRING)                                                                                      \
    X(ANNOTATIONS, "annotations", STRING)                                                                              \
    X(TRIGGERS, "snapshot_triggers", STRING)

#define TEXT_FIELD(heading, path) {heading, PARQUET_STRING},
#define COUNT_FIELD(heading, path) {heading, PARQUET_INT64},
#define PATH_OF(heading, path) path,

static const parquet_field_t fields[] = {COPIED_TEXTS(TEXT_FIELD) COPIED_COUNTS(COUNT_FIELD)
                                             DERIVED_COLUMNS(TABLE_FIELD)};
static const char *const paths[] = {COPIED_TEXTS(PATH_OF) COPIED_COUNTS(PATH_OF)};

enum { LAST_COPIED = COUNT_OF(paths) - 1, DERIVED_COLUMNS(TABLE_COLUMN) };

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static void put_printable(const table_file_t *table, size_t column, const char *text)
{
    char *const printable = text_printable(text_of(text));
    table_put_text(table, column, printable);
    free(printable);
}

static void put_json(const table_file_t *table, size_t column, const cJSON *item)
{
    char *const text = item ? xchecked(cJSON_PrintUnformatted(item)) : NULL;
    put_printable(table, column, text ? text : "");
    free(text);
}

static void put_number(const table_file_t *table, size_t column, double number)
{
    if (number >= 0 && number < 0x1p63)
        table_put_count(table, column, true, (uint64_t)number);
}

/* A program lists itself first. The kernel's run lists the modules of a whole job, so it goes by the job's command. */
static const char *build_id_of(const cJSON *info)
{
    const char *const command = cJSON_GetStringValue(cJSON_GetArrayItem(member(member(info, "job"), "command"), 0));
    const cJSON *module;
    cJSON_ArrayForEach(module, member(info, "modules"))
    {
        const run_t entry = {.info = module};
        if (!info_is_kernel(info) || (command && strcmp(run_text(&entry, "name", ""), basename(command)) == 0))
            return run_text(&entry, "build_id", "");
    }
    return "";
}

static double count_untraced(const cJSON *info)
{
    double count = 0;
    const cJSON *cause;
    cJSON_ArrayForEach(cause, member(info, "untraced"))
    {
        count += run_number(&(run_t){.info = cause}, "count", 0);
    }
    return count;
}

static void put_derived(const table_file_t *table, const run_t *run, const contents_t *contents)
{
    uint64_t start_ns = 0;
    const bool has_start = tt_parse_count(run_text(run, "start.unix_ns", ""), &start_ns);
    table_put_count(table, START, has_start, start_ns / 1000);
    table_put_count(table, START_NS, has_start, start_ns);
    const char *const build = run_text(run, "annotations.build", ""), *const build_id = build_id_of(run->info);
    put_printable(table, BUILD, *build ? build : build_id);
    put_printable(table, BUILD_ID, build_id);
    const cJSON *const snapshot = snapshot_in(run->info);
    parquet_put_int(table->writer, IS_KERNEL, info_is_kernel(run->info));
    parquet_put_int(table->writer, IS_SNAPSHOT, snapshot != NULL);
    parquet_put_int(table->writer, HAS_EVENTS, contents->has_events);
    table_put_count(table, SPANS, contents->has_events, contents->spans);
    table_put_count(table, UNPAIRED, contents->has_events, contents->unpaired_spans);
    put_number(table, UNTRACED, count_untraced(run->info));
    put_json(table, COMMAND, member(run->info, "command"));
    put_json(table, ANNOTATIONS, member(run->info, "annotations"));
    put_json(table, TRIGGERS, member(snapshot, "triggers"));
}

bool write_runs(const draft_t *draft, const cJSON *info, const contents_t *contents)
{
    table_file_t table;
    if (!table_create(&table, draft, RUNS_FILE, fields, COUNT_OF(fields)))
        return false;
    const run_t run = {.info = info};
    put_derived(&table, &run, contents);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (fields[i].type == PARQUET_STRING)
            put_printable(&table, i, run_text(&run, paths[i], ""));
        else
            put_number(&table, i, run_number(&run, paths[i], -1));
    }
    parquet_end_row(table.writer);
    return table_finish(&table);
}
