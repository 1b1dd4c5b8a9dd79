#include "analysis/read/folder.h"
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/lake/lake.h"
#include "cli/output/export/stacks.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail export --format FORMAT [OPTIONS] INPUT...\n"
    "Writes a run in another tool's format.\n\n" INPUT_HELP "\n"
    "  --format perfetto    a timeline for Perfetto, with thread states, samples and the critical path\n"
    "           chrome      the same as JSON, for Chrome's DevTools or speedscope\n"
    "           pprof       a profile for `go tool pprof`, in nanoseconds\n"
    "           csv         the events, as in events.csv\n"
    "           folded      stacks for a flame graph, in nanoseconds\n"
    "           parquet     tables for DuckDB or Spark: adds each ended run, once, to the folder that --out names\n"
    "           vms-events  VMS's event lines\n"
    "           vms-records VMS's unit records\n"
    "  -o, --out PATH       a file, or a folder to put a new file in; standard output by default\n"
    "  --stacks samples|path|units|spans\n"
    "                       what pprof and folded show: all samples, those on the critical path, units or "
    "spans\n" WINDOW_HELP;

enum { IDLE_MS = 1000 };

typedef struct {
    const format_t *format;
    bool is_lake;
    char *path;
    window_t window;
    export_t export;
} call_t;

static int choose_format(call_t *call, const char *name)
{
    static const format_t *const formats[] = {&chrome_format, &csv_format,        &folded_format,      &perfetto_format,
                                              &pprof_format,  &vms_events_format, &vms_records_format, NULL};
    for (size_t i = 0; formats[i]; i++) {
        if (tt_parse_choice(name, &formats[i]->name, 1) == 0) {
            call->format = formats[i];
            return CLI_OK;
        }
    }
    return cli_wrong_call(
        "export", "--format takes perfetto, chrome, pprof, folded, csv, parquet, vms-events or vms-records, not '%s'",
        name);
}

static int take_option(call_t *call, int option, char **argv)
{
    static const char *const stacks[] = {"units", "spans", "samples", "path"};
    switch (option) {
    case 'f':
        call->is_lake = tt_parse_choice(optarg, &(const char *){"parquet"}, 1) == 0;
        return call->is_lake ? CLI_OK : choose_format(call, optarg);
    case 'o':
        free(call->path);
        call->path = strcmp(optarg, "-") == 0 ? NULL : xstrdup(optarg);
        return CLI_OK;
    case 's':
        call->export.stacks = (stacks_t)(STACKS_UNITS + tt_parse_choice(optarg, stacks, COUNT_OF(stacks)));
        return call->export.stacks != STACKS_AUTO
                   ? CLI_OK
                   : cli_wrong_call("export", "--stacks takes samples, path, units or spans, not '%s'", optarg);
    case OPTION_FROM:
    case OPTION_TO:
        return window_option("export", option, optarg, &call->window);
    case 'h':
        fputs(help, stdout);
        return CLI_HELPED;
    default:
        return cli_bad_option("export", option, argv);
    }
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool holds_a_recording(const char *path, const struct stat *status, char *const *inputs)
{
    struct stat other;
    bool is_input = fstat(fileno(stdin), &other) == 0 && is_same_file(status, &other);
    for (; *inputs; inputs++)
        is_input |= stat(*inputs, &other) == 0 && is_same_file(status, &other);
    return S_ISREG(status->st_mode) && (is_input || name_marks_a_run(basename(path)));
}

static FILE *create_in_folder(call_t *call)
{
    char *const folder = call->path;
    FILE *out = NULL;
    call->path = NULL;
    unsigned number = 0;
    do {
        free(call->path);
        call->path = xprintf("%s/%s.%u.%s", folder, call->format->stem, number++, call->format->extension);
    } while (!(out = fopen(call->path, "wxe")) && errno == EEXIST);
    free(folder);
    if (out)
        message("writing %s", call->path);
    return out;
}

static int open_output(call_t *call, char *const *inputs)
{
    struct stat status;
    const bool exists = stat(call->path, &status) == 0;
    if (exists && holds_a_recording(call->path, &status, inputs))
        return cli_wrong_call("export", "--out would overwrite the recording %s", call->path);
    call->export.out = exists && S_ISDIR(status.st_mode) ? create_in_folder(call) : fopen(call->path, "we");
    return call->export.out ? CLI_OK : cli_fail("cannot create %s: %s", call->path, strerror(errno));
}

static int convert(call_t *call)
{
    const format_t *const format = call->export.format = call->format;
    input_t *const input = call->export.input;
    input_narrow(input, call->window, false);
    if (format->is_binary && isatty(fileno(call->export.out)))
        return cli_wrong_call("export", "--format %s is binary, so it needs --out or a redirection", format->name);
    if (format->write_stacks && call->export.stacks == STACKS_PATH)
        return stacks_write_path(&call->export, call->window) ? CLI_OK : CLI_FAILED;
    model_options_t options = {.window = input_window(input, call->window)};
    void *const state = options.context = format->start(&call->export, &options);
    model_t *const model = call->export.model = options.on_unit ? model_new(input, &options) : NULL;
    input_set_idle(input, IDLE_MS);
    const event_t *event;
    input_status_t status = INPUT_IDLE;
    while (status != INPUT_END && status != INPUT_ERROR && !ferror_unlocked(call->export.out)) {
        status = input_next(input, &event);
        if (status == INPUT_IDLE)
            fflush(call->export.out);
        if (status == INPUT_EVENT && model)
            model_feed(model, event);
        if (status == INPUT_EVENT && format->on_event && window_holds(options.window, event->ts))
            format->on_event(state, event);
    }
    if (status == INPUT_END) {
        if (model)
            model_finish(model);
        export_note_gaps(input, model);
    }
    format->finish(state, status == INPUT_END);
    if (model)
        model_free(model);
    return status == INPUT_END ? CLI_OK : CLI_FAILED;
}

static int convert_to_file(call_t *call, char *const *inputs)
{
    int status = open_output(call, inputs);
    if (status != CLI_OK)
        return status;
    status = convert(call);
    const bool failed = ferror(call->export.out);
    if (fclose(call->export.out) != 0 || failed)
        return cli_fail("cannot write %s: %s", call->path, strerror(errno));
    return status == CLI_OK ? CLI_OK : cli_fail("%s is incomplete", call->path);
}

static int add_to_lake(const call_t *call, char *const *inputs, size_t count)
{
    if (!call->path || !*call->path)
        return cli_wrong_call("export", "--format parquet needs --out, the folder that holds the tables");
    if (call->window.from || call->window.to != UINT64_MAX || call->export.stacks != STACKS_AUTO)
        return cli_wrong_call("export", "--format parquet adds whole runs, so it takes no --from, --to or --stacks");
    if (count == 0)
        return cli_wrong_call("export", "name the runs to add, or a folder of runs");
    return lake_add(call->path, inputs, count) ? CLI_OK : CLI_FAILED;
}

int cmd_export(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"out", required_argument, NULL, 'o'},
                                            {"stacks", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    call_t call = {.window = WINDOW_ALL, .export = {.out = stdout}};
    int status = CLI_OK;
    for (int option; status == CLI_OK && (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;)
        status = take_option(&call, option, argv);
    if (status == CLI_OK && call.is_lake) {
        status = add_to_lake(&call, argv + optind, (size_t)(argc - optind));
    } else if (status == CLI_OK && call.format) {
        status = input_open_arguments("export", argc, argv, &call.export.input);
        if (status == CLI_OK)
            status = call.path ? convert_to_file(&call, argv + optind) : convert(&call);
    } else if (status == CLI_OK) {
        status = cli_wrong_call(
            "export", "say which --format: perfetto, chrome, pprof, folded, csv, parquet, vms-events or vms-records");
    }
    input_close(call.export.input);
    free(call.path);
    return status == CLI_HELPED ? CLI_OK : status;
}
