/* Events as the collector writes them to events.csv, from any format. Lines of several runs also have a `run`. */
#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"
#include "cli/output/export/export.h"

#include <stdlib.h>

typedef struct {
    export_t export;
    bool has_heading, names_runs;
    size_t counters;
} lines_t;

static void *start(const export_t *export, model_options_t *options)
{
    (void)options;
    lines_t *const lines = xcalloc(1, sizeof *lines);
    lines->export = *export;
    return lines;
}

static void put_heading(lines_t *lines)
{
    const input_t *const input = lines->export.input;
    FILE *const out = lines->export.out;
    size_t runs = 0;
    for (size_t i = 0; i < input_run_count(input); i++)
        runs += !input_run(input, i)->is_companion;
    lines->has_heading = true;
    lines->names_runs = runs > 1 || input_is_live(input);
    lines->counters = input_counter_count(input);
    for (size_t i = 0; i < TT_COLUMN_COUNT + lines->counters; i++) {
        fputs(i ? "," : "", out);
        print_csv_text(out,
                       i < TT_COLUMN_COUNT ? tt_columns[i].heading : input_counter_name(input, i - TT_COLUMN_COUNT));
    }
    fputs(lines->names_runs ? ",run\n" : "\n", out);
}

static void put_number(FILE *out, bool is_present, uint64_t value)
{
    char text[24], *const end = text + sizeof text, *at = end;
    for (; is_present && (value || at == end); value /= 10)
        *--at = (char)('0' + value % 10);
    *--at = ',';
    fwrite_unlocked(at, 1, (size_t)(end - at), out);
}

static void put_text(FILE *out, const char *text)
{
    putc_unlocked(',', out);
    print_csv_text(out, text);
}

static void put_line(void *state, const event_t *event)
{
    lines_t *const lines = state;
    FILE *const out = lines->export.out;
    if (event->run->is_companion)
        return;
    if (!lines->has_heading)
        put_heading(lines);
    fputs_unlocked(tt_types[event->type].text, out);
    put_number(out, event->has & HAS_CORE, event->core);
    put_number(out, event->has & HAS_SEQ, event->seq);
    put_number(out, true, lines->names_runs ? event->ts : elapsed((uint64_t)event->run->offset_ns, event->ts));
    put_number(out, event->has & HAS_TID, event->tid);
    put_number(out, event->has & HAS_VP, event->vp);
    put_number(out, event->has & HAS_UNIT, event->unit);
    put_text(out, input_name(lines->export.input, event->name));
    put_text(out, input_site_text(lines->export.input, event->site));
    put_number(out, event->has & HAS_ARG, event->arg);
    for (size_t i = 0; i < lines->counters; i++)
        put_number(out, event->has & HAS_COUNTER(i), event->has & HAS_COUNTER(i) ? event->counters[i] : 0);
    if (lines->names_runs)
        put_text(out, event->run->name);
    putc_unlocked('\n', out);
}

static void finish(void *state, bool complete)
{
    lines_t *const lines = state;
    if (complete && !lines->has_heading)
        put_heading(lines);
    if (complete && input_counter_count(lines->export.input) > lines->counters)
        message("some counters first came after the heading, and have no column");
    free(lines);
}

const format_t csv_format = {"csv", "export", "csv", start, .on_event = put_line, .finish = finish};
