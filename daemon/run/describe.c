#include "daemon/run/describe.h"

#include "base/alloc.h"
#include "base/parse.h"
#include "daemon/encode/wall.h"
#include "daemon/run/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOCK_READS 200
#define SYSTEM_CALLS 20
#define CLOCK_TRIALS 5

void describe_count(cJSON *object, const char *key, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    cJSON_AddRawToObject(object, key, text);
}

char *describe_print(cJSON *document, bool for_people)
{
    char *const text = for_people ? cJSON_Print(document) : cJSON_PrintUnformatted(document);
    cJSON_Delete(document);
    return xchecked(text);
}

/* Takes `text`, which may be NULL. */
static void add_text(cJSON *object, const char *key, char *text)
{
    if (text)
        cJSON_AddStringToObject(object, key, text);
    free(text);
}

static void add_command(cJSON *document, const source_t *source)
{
    cJSON *const command = cJSON_AddArrayToObject(document, "command");
    size_t length = 0;
    char *const arguments = source_bytes(source, source->identity.command, TT_MAX_BLOB_LENGTH, &length);
    for (size_t at = 0; arguments && at < length; at += strlen(arguments + at) + 1) {
        char *const argument = text_printable(arguments + at, strlen(arguments + at));
        cJSON_AddItemToArray(command, cJSON_CreateString(argument));
        free(argument);
    }
    free(arguments);
}

static void add_origin(cJSON *document, const run_t *run)
{
    const tt_identity_t *const identity = &run->source.identity;
    char text[256] = "";
    cJSON_AddStringToObject(document, "program", run->program->plain);
    add_command(document, &run->source);
    describe_count(document, "pid", run->peer.pid > 0 ? (uint64_t)run->peer.pid : identity->pid);
    describe_count(document, "uid", run->peer.uid);
    origin_describe(&run->runs->origin, document, run->peer.pid, run->process_start);
    cJSON *const start = cJSON_AddObjectToObject(document, "start");
    wall_print(&(wall_t){0}, text, identity->start_unix_ns);
    cJSON_AddStringToObject(start, "utc", text);
    snprintf(text, sizeof text, "%" PRIu64, identity->start_unix_ns);
    cJSON_AddStringToObject(start, "unix_ns", text);
}

static void read_clock(tt_clock_t clock)
{
    __asm__ __volatile__("" : : "r"(tt_clock_read(clock)));
}

static void call_system(tt_clock_t unused)
{
    (void)unused;
    sigset_t signals;
    sigprocmask(SIG_BLOCK, NULL, &signals);
}

/* Measured once, into *fastest. */
static inline double cost_ns(uint64_t *fastest, void (*call)(tt_clock_t), tt_clock_t clock, uint64_t calls)
{
    for (int trial = *fastest ? CLOCK_TRIALS : 0; trial < CLOCK_TRIALS; trial++) {
        const uint64_t began = tt_host_ns();
        for (uint64_t i = 0; i < calls; i++)
            call(clock);
        const uint64_t took = tt_host_ns() - began;
        *fastest = !*fastest || took < *fastest ? took : *fastest;
    }
    const uint64_t tenths = *fastest * 10 / calls;
    return (double)tenths / 10;
}

cJSON *describe_formats(uint32_t mask)
{
    cJSON *const formats = cJSON_CreateArray();
    for (tt_format_t format = 0; format < TT_FORMAT_COUNT; format++)
        if (mask >> format & 1)
            cJSON_AddItemToArray(formats, cJSON_CreateString(tt_format_names[format]));
    return formats;
}

static void add_method(cJSON *document, const run_t *run)
{
    const tt_identity_t *const identity = &run->source.identity;
    cJSON *const clock = cJSON_AddObjectToObject(document, "clock");
    cJSON_AddStringToObject(clock, "source", tt_clock_names[identity->clock]);
    const tt_clock_t kind = (tt_clock_t)identity->clock;
    cJSON_AddNumberToObject(clock, "read_ns",
                            cost_ns(&run->runs->fastest_clock_ns[kind], read_clock, kind, CLOCK_READS));
    cJSON_AddNumberToObject(clock, "syscall_ns",
                            cost_ns(&run->runs->fastest_calls_ns, call_system, kind, SYSTEM_CALLS));
    if (identity->clock == TT_CLOCK_COUNTER && !tt_counter_is_trusted())
        cJSON_AddStringToObject(clock, "note",
                                "the kernel no longer trusts this clock, so cores may disagree on the time");
    cJSON *const rings = cJSON_AddObjectToObject(document, "rings");
    cJSON_AddStringToObject(rings, "method", identity->portable ? "portable" : "rseq");
    describe_count(rings, "count", identity->shape.ring_count);
    describe_count(rings, "bytes", identity->shape.ring_bytes);
    describe_count(rings, "record_bytes", identity->shape.record_bytes);
    cJSON_AddStringToObject(rings, "core_means", identity->portable ? "ring" : "cpu");
    describe_count(rings, "spare", identity->shape.ring_count - 1);
    cJSON_AddStringToObject(document, "detail", tt_detail_names[source_detail(&run->source)]);
    cJSON_AddStringToObject(document, "on_full", tt_on_full_names[identity->on_full]);
    cJSON_AddStringToObject(document, "sites", tt_grain_names[identity->grain]);
    cJSON_AddItemToObject(document, "formats", describe_formats(run->at->filed.formats));
}

static void add_counters(cJSON *document, const run_t *run)
{
    cJSON *const counters = cJSON_AddArrayToObject(document, "counters");
    cJSON *const missing = cJSON_AddArrayToObject(document, "counters_missing");
    for (uint32_t i = 0; i < TT_MAX_COUNTER_ENTRIES; i++) {
        const tt_counter_entry_t entry = run->source.header->counters[i];
        const bool is_column = i < run->columns.count;
        if (!is_column && (!entry.name || entry.method))
            continue;
        cJSON *const counter = cJSON_CreateObject();
        cJSON_AddItemToArray(is_column ? counters : missing, counter);
        if (is_column)
            cJSON_AddStringToObject(counter, "name", run->columns.name[i]);
        else
            add_text(counter, "name", source_text(&run->source, entry.name));
        add_text(counter, "method", source_text(&run->source, entry.method));
        add_text(counter, "note", source_text(&run->source, entry.note));
    }
}

static void add_modules(cJSON *document, source_t *source)
{
    source_read_modules(source);
    cJSON *const modules = cJSON_AddArrayToObject(document, "modules");
    for (const module_t *module = source->modules; module && module < source->modules + source->module_count;
         module++) {
        if (!module->name || module->is_repeat)
            continue;
        char base[24];
        snprintf(base, sizeof base, "0x%" PRIx64, module->base);
        cJSON *const entry = cJSON_CreateObject();
        cJSON_AddItemToArray(modules, entry);
        cJSON_AddStringToObject(entry, "name", module->name);
        cJSON_AddStringToObject(entry, "path", module->path);
        cJSON_AddStringToObject(entry, "base", base);
        if (*module->build_id)
            cJSON_AddStringToObject(entry, "build_id", module->build_id);
    }
}

static void add_annotations(cJSON *document, const source_t *source)
{
    cJSON *const annotations = cJSON_AddObjectToObject(document, "annotations");
    for (uint32_t i = 0; i < TT_MAX_ANNOTATIONS; i++) {
        const uint64_t entry = atomic_load(&source->header->annotations[i]);
        char *const key = source_text(source, (tt_name_t)(entry >> 32));
        if (key)
            add_text(annotations, key, source_text(source, (tt_name_t)entry));
        free(key);
    }
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(annotations, "rank"));
    uint64_t rank = 0;
    if (text && tt_parse_count(text, &rank))
        describe_count(document, "rank", rank);
}

cJSON *describe_totals(cJSON *document, const filed_t *filed, uint64_t wall_ns)
{
    cJSON *const totals = cJSON_AddObjectToObject(document, "totals");
    describe_count(totals, "emitted", filed->written + filed_lost(filed));
    describe_count(totals, "written", filed->written);
    describe_count(totals, "lost", filed_lost(filed));
    for (lost_place_t place = 0; place < LOST_READER; place++) {
        char key[32];
        snprintf(key, sizeof key, "lost_%s", lost_place_names[place]);
        describe_count(totals, key, filed->lost[place]);
    }
    describe_count(totals, "wall_ns", wall_ns);
    describe_count(totals, "bytes", filed->bytes);
    return totals;
}

void describe_unknown_rest(cJSON *totals, bool may_go_on)
{
    cJSON_DeleteItemFromObject(totals, "unknown");
    cJSON_AddTrueToObject(totals, "unknown");
    if (!may_go_on) {
        cJSON_DeleteItemFromObject(totals, "lost");
        cJSON_AddNullToObject(totals, "lost");
    }
}

static void add_outcome(cJSON *document, const run_t *run)
{
    /* The file must not say that the run has ended before its last line is written. */
    const bool has_ended = run->phase == PHASE_DONE;
    cJSON_AddStringToObject(document, "state", run_outcome_names[has_ended ? run->state : RUN_RUNNING]);
    if (has_ended && run->reason)
        cJSON_AddStringToObject(document, "reason", run->reason);
    if (has_ended && run->resumable)
        cJSON_AddTrueToObject(document, "resumable");
    filed_t filed = run->at->filed;
    for (lost_place_t place = 0; place < LOST_READER; place++)
        filed.lost[place] = run_lost(run, place);
    filed = parts_kept(filed, &run->sink.removed);
    cJSON *const totals =
        describe_totals(document, &filed, run->phase >= PHASE_CLOSING ? run->end_ts : run->at->last_ts);
    describe_count(totals, "stall_ns", atomic_load(&run->source.header->stall_ns));
    describe_count(totals, "page_faults", warm_missed_pages(&run->source, run->warmth));
    describe_count(totals, "collector_cpu_ns", run->cpu_ns);
    if (has_ended && run_has_unknown_rest(run))
        describe_unknown_rest(totals, run->resumable);
}

cJSON *describe_run(run_t *run)
{
    cJSON *const document = cJSON_CreateObject();
    describe_count(document, "format_version", TT_FORMAT_VERSION);
    cJSON_AddStringToObject(document, "ticktrail", TT_VERSION);
    cJSON_AddStringToObject(document, "run", run->at->name);
    cJSON_AddStringToObject(document, "id", run->id);
    add_origin(document, run);
    if (run->runs->job)
        cJSON_AddRawToObject(document, "job", run->runs->job);
    add_method(document, run);
    add_counters(document, run);
    add_modules(document, &run->source);
    add_annotations(document, &run->source);
    add_outcome(document, run);
    return document;
}

static void print_schema(FILE *out, uint32_t formats, const columns_t *columns)
{
    const bool csv = formats & 1u << TT_FORMAT_CSV;
    if (formats == 1u << TT_FORMAT_PARQUET) {
        fputs(tt_parquet_schema_sql, out);
        return;
    }
    fputs(TT_SCHEMA_SQL_OPENING "CREATE OR REPLACE TABLE events AS\n", out);
    fputs(csv ? "SELECT * REPLACE (regexp_replace(name, '^''', '') AS name, regexp_replace(site, '^''', '') AS site)\n"
                "FROM read_csv('events*.csv*', header = true, auto_detect = false, delim = ',', quote = '\"', "
                "escape = '\"', columns = {"
              : "SELECT * FROM read_json('events*.jsonl*', format = 'newline_delimited', columns = {",
          out);
    for (uint32_t i = 0; i < TT_COLUMN_COUNT + columns->count; i++)
        fprintf(out, "%s\n    '%s': '%s'", i ? "," : "",
                i < TT_COLUMN_COUNT ? tt_columns[i].heading : columns->name[i - TT_COLUMN_COUNT],
                i < TT_COLUMN_COUNT ? tt_columns[i].sql_type : "UBIGINT");
    fputs("\n});", out);
}

int describe_save(int folder, const cJSON *document, uint32_t formats, const columns_t *columns)
{
    char *text = xchecked(cJSON_Print(document));
    int error = folder_write(folder, "run.json", text);
    free(text);
    if (error || faccessat(folder, "schema.sql", F_OK, 0) == 0)
        return error;
    size_t length = 0;
    FILE *const out = open_memstream(&text, &length);
    if (!out)
        return errno;
    print_schema(out, formats, columns);
    error = fclose(out) == 0 ? folder_write(folder, "schema.sql", text) : errno;
    free(text);
    return error;
}

int describe_into(run_t *run, int folder)
{
    cJSON *const document = describe_run(run);
    const int error = describe_save(folder, document, run->at->filed.formats, &run->columns);
    cJSON_Delete(document);
    return error;
}
