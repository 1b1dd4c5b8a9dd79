#include "cli/lake/tables.h"

#include "analysis/read/names_file.h"
#include "analysis/read/runs.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"

bool table_create(table_file_t *table, const draft_t *draft, const char *name, const parquet_field_t *fields,
                  size_t count)
{
    *table = (table_file_t){draft, name, .fd = draft_create(draft, name)};
    if (table->fd >= 0)
        table->writer = parquet_writer_new(table->fd, fields, count);
    return table->writer;
}

bool table_finish(table_file_t *table)
{
    return table->writer && draft_settle(table->draft, table->name, table->fd, parquet_writer_close(table->writer));
}

static uint64_t total_of(const run_t *run, const char *path)
{
    const double total = run_number(run, path, 0);
    return total > 0 && total < 0x1p63 ? (uint64_t)total : 0;
}

/* What is published is final, so a copy that is still arriving must not get in. */
static bool run_was_whole(const run_t *run)
{
    const uint64_t written = total_of(run, "totals.written");
    const bool is_incomplete = strcmp(run_text(run, "state", ""), "incomplete") == 0;
    const bool may_have_more = is_incomplete || !written || total_of(run, "totals.lost_retention");
    if (run->events < written || (run->events > written && !may_have_more))
        message("%s has %s events, but its run.json counts %s", run->name, format_count(run->events).text,
                format_count(written).text);
    else if (run->missing)
        message("%s lacks %s events that it does not count as lost", run->name, format_count(run->missing).text);
    else if (!run->ended && !is_incomplete)
        message("%s lacks its last line, `run_end`", run->name);
    else
        return true;
    return false;
}

bool input_was_whole(const input_t *input)
{
    for (size_t i = 0; i < input_run_count(input); i++)
        if (!run_was_whole(input_run(input, i)))
            return false;
    return true;
}

/* A collector that is killed early can leave a run.json alone. */
static bool has_or_needs_event_files(const char *folder, const cJSON *info)
{
    parts_t parts = folder_parts(folder);
    const bool has_parts = parts.count > 0;
    VECTOR_FREE(&parts);
    return has_parts || total_of(&(run_t){.info = info}, "totals.written");
}

static bool write_rows(const draft_t *draft, char *folder, const cJSON *info, const paths_t *job)
{
    contents_t contents = {.has_events = has_or_needs_event_files(folder, info)};
    input_t *input = contents.has_events ? input_open_alone(folder) : NULL;
    if (input && info_is_kernel(info)) /* one of the two passes gives the reader's notes */
        input_set_quiet(input);
    bool fine = (input || !contents.has_events) && write_events_and_spans(draft, input, &contents);
    input_close(input);
    const bool has_functions = fine && contents.has_events && (contents.has_units || info_is_kernel(info));
    input = !has_functions ? NULL : job->count ? input_open(job->items, job->count) : input_open_alone(folder);
    if (input && !info_is_kernel(info))
        input_set_quiet(input);
    fine = fine && (input || !has_functions) && write_functions(draft, input);
    input_close(input);
    return fine && write_runs(draft, info, &contents);
}

static bool write_file(const draft_t *draft, const char *name, const char *bytes, size_t size)
{
    const int fd = draft_create(draft, name);
    if (fd < 0)
        return false;
    parquet_bytes_t copy = {0};
    parquet_append(&copy, bytes, size);
    const int error = parquet_write_out(fd, &copy);
    VECTOR_FREE(&copy);
    return draft_settle(draft, name, fd, error);
}

/* To be freed. NULL if there is none, or after a message and with *fine false. */
static char *copy_file(const draft_t *draft, const char *folder, const char *name, bool *fine)
{
    char *const path = xprintf("%s/%s", folder, name);
    const char *problem;
    size_t size = 0;
    char *const bytes = read_whole_file(path, &size, &problem);
    if (problem)
        message("cannot read %s: %s", path, problem);
    *fine &= !problem && (!bytes || write_file(draft, name, bytes, size));
    free(path);
    return bytes;
}

/* With run.json and the stored names beside its events, a run's folder in the lake is one that every command reads. */
bool tables_write(const draft_t *draft, char *folder, const paths_t *job)
{
    bool fine = true;
    free(copy_file(draft, folder, NAMES_FILE, &fine));
    char *const text = copy_file(draft, folder, "run.json", &fine);
    cJSON *const info = text ? cJSON_Parse(text) : NULL;
    if (fine && !info)
        message("%s was removed or changed while it was exported", folder);
    fine = fine && info && write_rows(draft, folder, info, job);
    cJSON_Delete(info);
    free(text);
    return fine;
}
