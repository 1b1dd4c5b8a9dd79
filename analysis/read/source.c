#include "analysis/read/source.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

void job_free(job_t *job)
{
    sites_free(&job->sites);
    runs_free(&job->runs);
    catalog_free(&job->catalog);
}

source_t *source_new(char *path, int fd)
{
    source_t *const source = xcalloc(1, sizeof *source);
    source->path = path;
    source->fd = fd;
    return source;
}

void source_forget_choices(source_t *source)
{
    for (size_t part = 0; part < source->choices.count; part++) {
        row_choices_t *const choices = &source->choices.items[part];
        for (size_t i = 0; i < choices->count; i++)
            VECTOR_FREE(&choices->items[i].rows);
        VECTOR_FREE(choices);
    }
    VECTOR_FREE(&source->choices);
}

void source_free(source_t *source)
{
    if (source->fd >= 0)
        close(source->fd);
    table_close(source->table);
    free(source->path);
    source_forget_choices(source);
    VECTOR_FREE(&source->parts);
    intern_free(&source->run_names);
    VECTOR_FREE(&source->named_runs);
    free(source);
}

/* Queues the parts that were closed since the folder was listed, ahead of the current one. Returns whether any were. */
static bool catch_up(source_t *source)
{
    const part_t current = source->parts.items[source->next_part];
    uint64_t wanted = source->next_part ? source->parts.items[source->next_part - 1].number + 1 : 0;
    parts_t now = folder_parts(source->path);
    source->parts.count = source->next_part;
    for (size_t i = 0; i < now.count; i++) {
        const part_t part = now.items[i];
        if (part.format == current.format && part.number >= wanted && part.number != PART_CURRENT) {
            VECTOR_PUSH(&source->parts, part);
            wanted = part.number + 1;
        }
    }
    VECTOR_FREE(&now);
    VECTOR_PUSH(&source->parts, current);
    return source->parts.count > source->next_part + 1;
}

/* The part may have been packed since it was listed. */
static int open_part(const char *folder, part_t part, char **path)
{
    int fd = open(*path = part_path(folder, part), O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && !part.packed) {
        part.packed = true;
        char *const packed = part_path(folder, part);
        fd = open(packed, O_RDONLY | O_CLOEXEC);
        free(fd < 0 ? packed : *path);
        *path = fd < 0 ? *path : packed;
    }
    return fd;
}

static input_status_t open_next_table(source_t *source, job_t *job)
{
    catalog_t *const catalog = &job->catalog;
    if (source->fd >= 0) {
        source->table = table_open(catalog, source->fd, source->path, job->source_count);
        source->fd = -1;
    }
    while (!source->table && source->next_part < source->parts.count) {
        const part_t part = source->parts.items[source->next_part];
        char *path;
        const int fd = open_part(source->path, part, &path), error = errno;
        if (fd >= 0) {
            source->table = table_open(catalog, fd, path, job->source_count);
            bytes_spare_descriptor(&source->table->bytes, path);
            if (source->next_part < source->choices.count)
                source->table->choices = &source->choices.items[source->next_part];
        }
        /* Looking after the open, not before, leaves no moment in which a rotation is missed. */
        if (part.number == PART_CURRENT && source->whole_folder && catch_up(source)) {
            table_close(source->table);
            source->table = NULL;
        } else if (fd >= 0 || error == ENOENT) {
            source->next_part++;
            source->run->lacks_parts |= fd < 0;
            if (fd < 0)
                catalog_note(catalog, "%s was removed before it could be read, or is a broken link", path);
        } else {
            catalog_fail(catalog, "cannot open %s: %s", path, strerror(error));
            free(path);
            return INPUT_ERROR;
        }
        free(path);
    }
    return source->table ? INPUT_EVENT : INPUT_END;
}

static bool is_another_run(const run_ledger_t *ledger, const event_row_t *row, const cJSON *info)
{
    const char *const id = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(info, "id"));
    if (id)
        return strcmp(id, run_text(&ledger->run, "id", id)) != 0;
    return ledger->run.ended && row->numbers[TT_COLUMN_TYPE] == TT_RUN_START;
}

/* A name can come back, as when two recordings are joined with cat, so the latest run of that name is meant. */
static inline run_ledger_t *run_of(source_t *source, runs_t *runs, const event_row_t *row, const cJSON *info)
{
    if (source->parts.count || (!row->run.length && !info && source->run && !source->run->run.ended))
        return source->run;
    const uint32_t name = intern(&source->run_names, row->run.start, row->run.length);
    run_ledger_t **const known = name ? VECTOR_AT(&source->named_runs, name) : &source->run;
    if (!*known || ((info || (*known)->run.ended) && is_another_run(*known, row, info)))
        *known = runs_add(runs, name ? row->run : text_of(source->path));
    return *known;
}

static bool take_run_info(source_t *source, job_t *job, const event_row_t *row)
{
    cursor_t *const cursor = &source->table->cursor;
    if (row->object.length == 0) /* turned into CSV, where its facts did not fit */
        return true;
    cJSON *const info = cJSON_ParseWithLength(row->object.start, row->object.length);
    if (!info) {
        cursor_fail(cursor, "this `run_info` is not valid JSON");
        table_fail(source->table, row->line);
        return false;
    }
    job->runs.live = true;
    const bool is_usable =
        runs_describe(&job->runs, run_of(source, &job->runs, row, info), info, &job->catalog, cursor->label);
    runs_align(&job->runs);
    return is_usable;
}

static uint64_t number(const event_row_t *row, tt_column_t column)
{
    return row->has & 1u << column ? row->numbers[column] : 0;
}

static const char *flaw_of(const event_row_t *row)
{
    if (!(row->has & 1u << TT_COLUMN_TYPE))
        return "the event has no `type`";
    if (!(row->has & 1u << TT_COLUMN_TS))
        return "the event has no `ts`";
    if (row->numbers[TT_COLUMN_TS] >> 62)
        return "`ts` is too large to be nanoseconds since the run began";
    if (number(row, TT_COLUMN_CORE) >= INPUT_CORE_LIMIT)
        return "`core` is too large to be a CPU's number";
    return number(row, TT_COLUMN_TID) > UINT32_MAX ? "`tid` is too large to be a thread's id" : NULL;
}

static uint64_t on_axis(const run_t *run, uint64_t ts)
{
    const int64_t placed = (int64_t)ts + run->offset_ns;
    return placed > 0 ? (uint64_t)placed : 0;
}

static uint32_t name_of(const event_row_t *row, job_t *job)
{
    if (row->name_memo && *row->name_memo)
        return *row->name_memo;
    const uint32_t name = intern_printable(&job->catalog.names, row->name);
    return row->name_memo ? *row->name_memo = name : name;
}

static uint32_t site_of(const event_row_t *row, run_ledger_t *ledger, job_t *job)
{
    if (row->site_memo && *row->site_memo)
        return *row->site_memo;
    const uint32_t site = sites_id(&job->sites, &ledger->run, run_layout(job, ledger), row->site);
    return row->site_memo ? *row->site_memo = site : site;
}

static void fill_event(event_t *event, const event_row_t *row, run_ledger_t *ledger, job_t *job)
{
    const run_t *const run = &ledger->run;
    event->run = run;
    event->type = (tt_event_type_t)row->numbers[TT_COLUMN_TYPE];
    event->has = row->has;
    event->core = (uint32_t)number(row, TT_COLUMN_CORE);
    event->tid = (uint32_t)number(row, TT_COLUMN_TID);
    event->name = row->name.length ? name_of(row, job) : 0;
    event->site = row->site.length ? site_of(row, ledger, job) : 0;
    event->ts = ledger->clock
                    ? clock_correct(ledger->clock, row->numbers[TT_COLUMN_TS] + (uint64_t)ledger->wall_offset_ns)
                    : on_axis(run, row->numbers[TT_COLUMN_TS]);
    event->seq = number(row, TT_COLUMN_SEQ);
    event->vp = number(row, TT_COLUMN_VP);
    event->unit = number(row, TT_COLUMN_UNIT);
    event->arg = number(row, TT_COLUMN_ARG);
    if (row->has >> FIELD_COUNTER)
        memcpy(event->counters, &row->numbers[FIELD_COUNTER], sizeof event->counters);
}

/* In JSON, a line of an unknown type need not be an event, as `run_info` is not. In CSV, it is a title. */
__attribute__((cold)) static input_status_t take_flawed_row(source_t *source, job_t *job, const event_row_t *row,
                                                            const char *flaw)
{
    const bool is_unknown = row->has & 1u << TT_COLUMN_TYPE && !row->numbers[TT_COLUMN_TYPE];
    if (is_unknown && row->object.length) {
        catalog_skip_type(&job->catalog, row->unknown_type);
        return INPUT_IDLE;
    }
    if (is_unknown)
        cursor_fail(&source->table->cursor, "%s is not an event type", excerpt(row->unknown_type).text);
    else
        cursor_fail(&source->table->cursor, "%s", flaw);
    return table_fail(source->table, row->line);
}

/* INPUT_IDLE: there is no event to give out yet. */
static input_status_t take_row(source_t *source, job_t *job, const event_row_t *row)
{
    if (number(row, TT_COLUMN_TYPE) == TT_RUN_INFO)
        return take_run_info(source, job, row) ? INPUT_IDLE : INPUT_ERROR;
    cursor_t *const cursor = &source->table->cursor;
    const char *const flaw = flaw_of(row);
    if (flaw)
        return take_flawed_row(source, job, row, flaw);
    run_ledger_t *const ledger = run_of(source, &job->runs, row, NULL);
    event_t *const event = &source->event;
    fill_event(event, row, ledger, job);
    source->start_waits = event->type == TT_RUN_START && row->run.length && !ledger->run.info;
    if (source->start_waits)
        return INPUT_IDLE;
    job->runs.origin_is_fixed = true;
    if (event->has & HAS_SEQ && event->has & HAS_CORE && !run_account(ledger, event)) {
        if (job->runs.live) /* a restarted collector sends again what it had not yet written */
            return INPUT_IDLE;
        cursor_fail(cursor,
                    "core %" PRIu32 " goes back to `seq` %" PRIu64
                    ", so lines were repeated or reordered. Sort them by `ts`, then `seq`",
                    event->core, event->seq);
        return table_fail(source->table, row->line);
    }
    if (__builtin_expect(!event->type, 0)) {
        catalog_skip_type(&job->catalog, row->unknown_type);
        ledger->run.events += (event->has & HAS_SEQ) != 0;
        return INPUT_IDLE;
    }
    ledger->run.events += tt_type_is(event->type, TT_TRAIT_RECORDED);
    ledger->run.lost += event->type == TT_LOST ? event->arg : 0;
    ledger->run.ended |= event->type == TT_RUN_END;
    job_count_sample(job, event);
    return INPUT_EVENT;
}

/* A live run's `run_info`, which places it in time, comes just after its `run_start`. */
static input_status_t release_start(source_t *source, job_t *job, bool has_row)
{
    source->start_waits = false;
    source->row_waits = has_row && number(&source->row, TT_COLUMN_TYPE) != TT_RUN_INFO;
    if (has_row && !source->row_waits && !take_run_info(source, job, &source->row))
        return INPUT_ERROR;
    source->event.ts = on_axis(source->event.run, source->event.ts);
    job->runs.origin_is_fixed = true;
    return INPUT_EVENT;
}

input_status_t source_next(source_t *source, job_t *job, int wait_ms)
{
    for (;;) {
        input_status_t status = source->table ? INPUT_EVENT : open_next_table(source, job);
        if (status != INPUT_EVENT)
            return status;
        if (!source->row_waits)
            status = table_next(source->table, &source->row, wait_ms);
        source->row_waits = false;
        if (source->start_waits && (status == INPUT_EVENT || status == INPUT_END))
            return release_start(source, job, status == INPUT_EVENT);
        if (status == INPUT_END) {
            source->taken += table_taken(source->table);
            table_close(source->table);
            source->table = NULL;
        } else if (status != INPUT_EVENT || (status = take_row(source, job, &source->row)) != INPUT_IDLE) {
            return status;
        }
    }
}
