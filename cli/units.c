/* ticktrail units */
#include "analysis/model/model.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"

#include <string.h>

static const char help[] =
    "Usage: ticktrail units [OPTION]... INPUT...\n"
    "Prints a row for each unit and each span, as it ends. Live: ticktrail tail | ticktrail units -\n" INPUT_HELP "\n"
    "  --format FORMAT      csv (the default), jsonl or text\n"
    "  --text               a labelled block for each, for people to read\n"
    "  --only KIND          units or spans\n"
    "  --slower-than TIME   only those that ran for longer, such as 50us\n" WINDOW_HELP;

typedef enum { FORMAT_CSV, FORMAT_JSONL, FORMAT_TEXT } format_t;
typedef enum { ONLY_UNITS, ONLY_SPANS, BOTH_KINDS } kinds_t;

/* X(constant, key, label in a block or NULL, whether it is a duration) */
#define FIELDS(X)                                                                                                      \
    X(KIND, "kind", NULL, false)                                                                                       \
    X(RUN, "run", "run", false)                                                                                        \
    X(VP, "vp", "VP", false)                                                                                           \
    X(UNIT, "unit", "unit", false)                                                                                     \
    X(TID, "tid", "thread", false)                                                                                     \
    X(NAME, "name", "name", false)                                                                                     \
    X(SITE, "site", NULL, false)                                                                                       \
    X(FUNCTION, "function", NULL, false)                                                                               \
    X(SOURCE, "file", NULL, false)                                                                                     \
    X(LINE, "line", NULL, false)                                                                                       \
    X(START, "start_ns", "start (ns)", false)                                                                          \
    X(END, "end_ns", "end (ns)", false)                                                                                \
    X(DURATION, "duration_ns", "duration", true)                                                                       \
    X(BLOCKED, "blocked_ns", "blocked", true)                                                                          \
    X(READY, "ready_ns", "ready but waiting", true)                                                                    \
    X(ASSIGNER, "assigner_ns", "assigner", true)                                                                       \
    X(WORK, "work_ns", "work", true)                                                                                   \
    X(OFF_CPU, "off_cpu_ns", "off CPU", true)                                                                          \
    X(GUARD, "guard_ns", "guard wait", true)                                                                           \
    X(HANDLER, "handler_ns", "handler", true)                                                                          \
    X(ASSIGNER_CORE, "assigner_core", "assigner's core", false)                                                        \
    X(CORE, "core", "core", false)                                                                                     \
    X(END_CORE, "end_core", "core at the end", false)                                                                  \
    X(HANDLER_CORE, "handler_core", "handler's core", false)                                                           \
    X(PREVIOUS_SITE, "previous_site", "previous site", false)                                                          \
    X(ARG, "arg", "arg", false)                                                                                        \
    X(END_ARG, "end_arg", "arg at the end", false)

#define FIELD_CONSTANT(constant, key, label, is_duration) FIELD_##constant,
typedef enum { FIELDS(FIELD_CONSTANT) FIELD_COUNT } field_t;

typedef struct {
    const char *key, *label;
    bool is_duration;
} field_info_t;

#define FIELD_ROW(constant, key, label, is_duration) {key, label, is_duration},
static const field_info_t fields[FIELD_COUNT] = {FIELDS(FIELD_ROW)};

typedef struct {
    bool present;
    const char *text; /* NULL for a number */
    uint64_t number;
} cell_t;

/* The counters follow the fields. */
typedef struct {
    cell_t cells[FIELD_COUNT + INPUT_MAX_COUNTERS];
    const site_t *site;
} record_t;

typedef struct {
    input_t *input;
    window_t window;
    format_t format;
    kinds_t kinds;
    bool filtered;
    uint64_t slower_than;
    size_t columns; /* fixed by the CSV heading; 0 before it */
} listing_t;

static void set_number(record_t *record, size_t field, bool present, uint64_t number)
{
    record->cells[field] = (cell_t){present, NULL, number};
}

static void set_time(record_t *record, field_t field, uint64_t ns)
{
    set_number(record, field, ns != NOT_MEASURED, ns);
}

static void set_text(record_t *record, field_t field, const char *text)
{
    record->cells[field] = (cell_t){text && *text, text, 0};
}

static void set_core(record_t *record, field_t field, const point_t *point)
{
    set_number(record, field, point->has & HAS_CORE, point->core);
}

static field_info_t info_of(const listing_t *listing, size_t field)
{
    if (field < FIELD_COUNT)
        return fields[field];
    const char *const name = input_counter_name(listing->input, field - FIELD_COUNT);
    return (field_info_t){name, name, false};
}

static void print_number(uint64_t number)
{
    char digits[20], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    fwrite_unlocked(at, 1, (size_t)(digits + sizeof digits - at), stdout);
}

static void print_heading(listing_t *listing)
{
    if (listing->format != FORMAT_CSV || listing->columns)
        return;
    listing->columns = FIELD_COUNT + input_counter_count(listing->input);
    for (size_t field = 0; field < listing->columns; field++) {
        print_csv_text(stdout, info_of(listing, field).key);
        putchar_unlocked(field + 1 < listing->columns ? ',' : '\n');
    }
}

static void print_csv(listing_t *listing, const record_t *record)
{
    print_heading(listing);
    for (size_t field = 0; field < listing->columns; field++) {
        const cell_t *const cell = &record->cells[field];
        if (cell->present && cell->text)
            print_csv_text(stdout, cell->text);
        else if (cell->present)
            print_number(cell->number);
        putchar_unlocked(field + 1 < listing->columns ? ',' : '\n');
    }
}

static void print_jsonl(const listing_t *listing, const record_t *record)
{
    for (size_t field = 0; field < COUNT_OF(record->cells); field++) {
        const cell_t *const cell = &record->cells[field];
        if (!cell->present)
            continue;
        putchar_unlocked(field ? ',' : '{');
        print_json_text(stdout, info_of(listing, field).key);
        putchar_unlocked(':');
        if (cell->text)
            print_json_text(stdout, cell->text);
        else
            print_number(cell->number);
    }
    fputs_unlocked("}\n", stdout);
}

static void print_block(const listing_t *listing, const record_t *record)
{
    printf("%s at %s\n", record->cells[FIELD_KIND].text, record->site->label);
    for (size_t field = 0; field < COUNT_OF(record->cells); field++) {
        const cell_t *const cell = &record->cells[field];
        if (!cell->present || !info_of(listing, field).label)
            continue;
        printf("  %-18s ", info_of(listing, field).label);
        if (cell->text)
            fputs(cell->text, stdout);
        else if (info_of(listing, field).is_duration)
            fputs(format_duration(cell->number).text, stdout);
        else
            print_number(cell->number);
        putchar('\n');
    }
    putchar('\n');
}

static void print_record(listing_t *listing, record_t *record, uint32_t site, const deltas_t *counters)
{
    record->site = input_site(listing->input, site);
    set_text(record, FIELD_SITE, record->site->raw);
    set_text(record, FIELD_FUNCTION, record->site->function);
    set_text(record, FIELD_SOURCE, record->site->file);
    set_number(record, FIELD_LINE, record->site->line, record->site->line);
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++)
        set_number(record, FIELD_COUNT + i, counters->measured >> i & 1, counters->value[i]);
    if (listing->format == FORMAT_CSV)
        print_csv(listing, record);
    else if (listing->format == FORMAT_JSONL)
        print_jsonl(listing, record);
    else
        print_block(listing, record);
}

static bool is_wanted(const listing_t *listing, uint64_t start, uint64_t end, uint64_t ran_ns)
{
    return end >= listing->window.from && start <= listing->window.to &&
           (!listing->filtered || ran_ns > listing->slower_than);
}

static void on_unit(void *context, const unit_t *unit)
{
    listing_t *const listing = context;
    const bool is_whole = !unit->clipped; /* or else a snapshot has only its start and its later part */
    const point_t *const start = &unit->points[POINT_WORK_START], *const end = &unit->points[POINT_WORK_END];
    if (!is_wanted(listing, start->ts, end->ts,
                   unit->work_ns + (unit->off_cpu_ns == NOT_MEASURED ? 0 : unit->off_cpu_ns)))
        return;
    record_t record = {0};
    set_text(&record, FIELD_KIND, unit->unfinished ? "unfinished" : "unit");
    set_text(&record, FIELD_RUN, unit->run->name);
    set_number(&record, FIELD_VP, unit->vp, unit->vp);
    set_number(&record, FIELD_UNIT, unit->number != TT_NO_UNIT, unit->number);
    set_number(&record, FIELD_TID, unit->tid, unit->tid);
    set_text(&record, FIELD_NAME, input_name(listing->input, unit->request));
    set_time(&record, FIELD_START, unit->began);
    set_number(&record, FIELD_END, !unit->unfinished, end->ts);
    set_number(&record, FIELD_DURATION, !unit->unfinished && end->ts >= unit->began, end->ts - unit->began);
    set_time(&record, FIELD_BLOCKED, is_whole ? unit->blocked_ns : NOT_MEASURED);
    set_time(&record, FIELD_READY, is_whole ? unit->ready_ns : NOT_MEASURED);
    set_time(&record, FIELD_ASSIGNER, unit->assigner_ns);
    set_time(&record, FIELD_WORK, is_whole ? unit->work_ns : NOT_MEASURED);
    set_time(&record, FIELD_OFF_CPU, is_whole ? unit->off_cpu_ns : NOT_MEASURED);
    set_time(&record, FIELD_GUARD, unit->guard_ns);
    set_time(&record, FIELD_HANDLER, unit->handler_ns);
    set_core(&record, FIELD_ASSIGNER_CORE, &unit->points[POINT_ASSIGNER_END]);
    set_core(&record, FIELD_CORE, start);
    set_core(&record, FIELD_END_CORE, end);
    set_core(&record, FIELD_HANDLER_CORE, &unit->points[POINT_HANDLER_END]);
    const site_t *const previous = input_site(listing->input, unit->previous_site);
    set_text(&record, FIELD_PREVIOUS_SITE,
             listing->format == FORMAT_TEXT && unit->previous_site ? previous->label : previous->raw);
    print_record(listing, &record, unit->site, &unit->counters);
}

static void on_span(void *context, const span_t *span)
{
    listing_t *const listing = context;
    if (!is_wanted(listing, span->began, span->end, elapsed(span->began, span->end)))
        return;
    record_t record = {0};
    set_text(&record, FIELD_KIND, "span");
    set_text(&record, FIELD_RUN, span->run->name);
    set_number(&record, FIELD_VP, span->vp, span->vp);
    set_number(&record, FIELD_TID, span->tid, span->tid);
    set_text(&record, FIELD_NAME, input_name(listing->input, span->name));
    set_time(&record, FIELD_START, span->began);
    set_number(&record, FIELD_END, !span->unfinished, span->end);
    set_number(&record, FIELD_DURATION, !span->unfinished, elapsed(span->began, span->end));
    set_time(&record, FIELD_BLOCKED, span->clipped ? NOT_MEASURED : span->blocked_ns);
    set_number(&record, FIELD_CORE, span->core != NO_CORE, span->core);
    set_number(&record, FIELD_END_CORE, span->end_core != NO_CORE, span->end_core);
    set_number(&record, FIELD_ARG, true, span->arg);
    set_number(&record, FIELD_END_ARG, !span->unfinished, span->end_arg);
    print_record(listing, &record, span->site, &span->counters);
}

static void note_omissions(const listing_t *listing, const model_totals_t *totals)
{
    const uint64_t unpaired = totals->unpaired_units + totals->unpaired_spans + totals->broken_spans;
    if (totals->lost || unpaired)
        message("rows are missing: %s events were lost, and %s units or spans could not be paired",
                format_count(totals->lost).text, format_count(unpaired).text);
    if (listing->columns && listing->columns < FIELD_COUNT + input_counter_count(listing->input))
        message("some counters first came after the heading and have no column; --format jsonl has them all");
}

static int list(listing_t *listing)
{
    input_narrow(listing->input, listing->window, listing->kinds != ONLY_UNITS);
    /* Rows that reach into the window are printed whole, so the model is not to cut them. */
    model_t *const model =
        model_new(listing->input, &(model_options_t){.window = WINDOW_ALL,
                                                     .context = listing,
                                                     .on_unit = listing->kinds == ONLY_SPANS ? NULL : on_unit,
                                                     .on_span = listing->kinds == ONLY_UNITS ? NULL : on_span});
    input_set_idle(listing->input, 1000);
    const event_t *event;
    input_status_t status;
    while ((status = input_next(listing->input, &event)) < INPUT_END && !ferror_unlocked(stdout)) {
        if (status == INPUT_EVENT)
            model_feed(model, event);
        else
            fflush(stdout);
    }
    if (status == INPUT_END) {
        model_finish(model);
        print_heading(listing);
        note_omissions(listing, model_totals(model));
    }
    model_free(model);
    return status == INPUT_ERROR ? CLI_FAILED : CLI_OK;
}

static int take_option(listing_t *listing, int option, char **argv)
{
    static const char *const formats[] = {"csv", "jsonl", "text"}, *const kinds[] = {"units", "spans"};
    if (option == 't') {
        listing->format = FORMAT_TEXT;
    } else if (option == 'f') {
        const int format = tt_parse_choice(optarg, formats, COUNT_OF(formats));
        if (format < 0)
            return cli_wrong_call("units", "--format takes csv, jsonl or text, not '%s'", optarg);
        listing->format = (format_t)format;
    } else if (option == 'o') {
        const int kind = tt_parse_choice(optarg, kinds, COUNT_OF(kinds));
        if (kind < 0)
            return cli_wrong_call("units", "--only takes units or spans, not '%s'", optarg);
        listing->kinds = (kinds_t)kind;
    } else if (option == 's') {
        listing->filtered = tt_parse_duration(optarg, &listing->slower_than);
        if (!listing->filtered)
            return cli_wrong_call("units", "--slower-than takes a time such as 50us or 2ms, not '%s'", optarg);
    } else if (option == OPTION_FROM || option == OPTION_TO) {
        return window_option("units", option, optarg, &listing->window);
    } else {
        return cli_bad_option("units", option, argv);
    }
    return CLI_OK;
}

int cmd_units(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"text", no_argument, NULL, 't'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"slower-than", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    listing_t listing = {.window = WINDOW_ALL, .kinds = BOTH_KINDS};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_OK;
        }
        if (take_option(&listing, option, argv) != CLI_OK)
            return CLI_WRONG_CALL;
    }
    int status = input_open_arguments("units", argc, argv, &listing.input);
    if (status != CLI_OK)
        return status;
    status = list(&listing);
    input_close(listing.input);
    return status;
}
