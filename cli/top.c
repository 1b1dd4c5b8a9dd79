/* ticktrail top */
#include "analysis/variance/variance.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/text/report.h"
#include "cli/output/text/screen.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail top [OPTION]... [INPUT]...\n"
    "Shows the report and the variance of running programs, redrawn as they run. Without INPUT it reads\n"
    "the collector's live stream. Keys: q quits, r starts the totals again.\n" INPUT_HELP "\n"
    "  --socket PATH        the collector's\n"
    "  --run RUN            only this run, such as server.0, or this program's\n"
    "  --interval TIME      between two screens (1s)\n"
    "  --count N            stop after so many screens\n" WINDOW_HELP;

enum { EVENTS_BETWEEN_LOOKS = 1024, IDLE_MS = 50, SHOWN_INCIDENTS = 3, CTRL_C = 3 };

typedef struct {
    char *socket, *run;
    uint64_t interval_ns, count;
    window_t window;

    input_t *input;
    tally_t *tally;
    variance_t *variance;
    VECTOR(thread_row_t) earlier; /* by lane, as of the last screen */
    bool on_screen;
} top_t;

static void start_totals(top_t *top)
{
    if (top->tally)
        tally_free(top->tally);
    top->tally = tally_new(top->input, &(tally_options_t){.model.window = top->window});
    top->earlier.count = 0;
}

static void print_recent_time(top_t *top, const page_t *page, const summary_t *summary)
{
    VECTOR(thread_row_t) recent = {0};
    for (size_t i = 0; i < summary->rows.count; i++) {
        thread_row_t row = summary->rows.items[i];
        thread_row_t *const earlier =
            VECTOR_AT(&top->earlier, row.lane.index < TALLY_MOST_THREADS ? row.lane.index : TALLY_MOST_THREADS - 1);
        for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
            row.ns[phase] -= earlier->ns[phase];
        row.total_ns -= earlier->total_ns;
        *earlier = summary->rows.items[i];
        if (row.total_ns)
            VECTOR_PUSH(&recent, row);
    }
    print_time_split(page, summary, "Time, just now", recent.items, recent.count);
    if (!recent.count && summary->units)
        fputs("\nNo work has started or ended since the last screen.\n", page->out);
    VECTOR_FREE(&recent);
}

static void print_variance(top_t *top, const page_t *page)
{
    const variance_result_t *const result = variance_result(top->variance);
    if (result->workload == WORKLOAD_NONE) {
        fputs("\nVariance: no repeated work of a known size.\n", page->out);
        return;
    }
    fprintf(page->out, "\nVariance (workload: %s, coverage %s, incidents: %zu)\n", workload_names[result->workload],
            format_share(result->coverage).text, result->incident_count);
    for (size_t i = 0, shown = 0; i < result->row_count; i++) {
        const heat_row_t *const row = result->rows[i];
        if (row->run->ended || row->recent <= 0 || (shown++ >= page->rows && !row->is_slow))
            continue;
        char *const label = place_label(top->input, row->run, "core", row->core);
        fprintf(page->out, "  %s runs at %s of its best%s\n", label, format_share(row->recent).text,
                row->is_slow ? ": SLOW" : "");
        free(label);
    }
    for (size_t i = result->incident_count > SHOWN_INCIDENTS ? result->incident_count - SHOWN_INCIDENTS : 0;
         i < result->incident_count; i++) {
        const incident_t *const incident = &result->incidents[i];
        char *const label = place_label(top->input, incident->run, "core", incident->core);
        fprintf(page->out, "  %s ran at %s for %s from %s on; cause: %s\n", label,
                format_share(incident->performance).text, format_duration(incident->end_ns - incident->start_ns).text,
                format_duration(incident->start_ns).text, cause_names[incident->cause]);
        free(label);
    }
}

/* What matters most comes first, since a small terminal cuts off the rest. */
static void print_view(top_t *top, FILE *out, bool is_last)
{
    model_catch_up(top->tally->model);
    summary_t *const summary = summary_new(top->tally);
    const page_t page = {out, 5, text_width(), false};
    if (!summary->totals->events && !is_last) {
        fputs("Waiting for events. Start a traced program, or press q.\n", out);
    } else {
        print_headline(&page, summary);
        if (is_last)
            print_time_split(&page, summary, "Time", summary->rows.items, summary->rows.count);
        else
            print_recent_time(top, &page, summary);
        print_scheduling(&page, summary);
        print_findings(&page, summary);
        print_locks(&page, summary);
        print_ranks(&page, summary);
        print_sites(&page, summary);
        print_spans(&page, summary);
        print_marks(&page, summary);
        print_variance(top, &page);
        print_path(&page, summary);
        print_histograms(&page, summary);
        print_caveats(&page, summary);
    }
    summary_free(summary);
}

static void draw(top_t *top)
{
    if (!top->on_screen) {
        print_view(top, stdout, false);
        puts("");
        fflush(stdout);
        return;
    }
    char *text = NULL;
    size_t size;
    FILE *const out = xchecked(open_memstream(&text, &size));
    print_view(top, out, false);
    fclose(out);
    screen_show(xchecked(text));
    free(text);
}

/* Reads the keys, and redraws if it is time. False once the user has seen enough. */
static bool attend(top_t *top, uint64_t *due)
{
    const char key = screen_key();
    if (key == 'r')
        start_totals(top);
    if (key == 'q' || key == CTRL_C || ferror(stdout))
        return false;
    if (monotonic_ns() < *due)
        return true;
    draw(top);
    *due = monotonic_ns() + top->interval_ns;
    return !top->count || --top->count;
}

static int watch(top_t *top)
{
    input_set_quiet(top->input);
    input_set_idle(top->input, IDLE_MS);
    variance_options_t options = VARIANCE_DEFAULTS;
    options.window = top->window;
    top->variance = variance_new(top->input, &options);
    start_totals(top);
    top->on_screen = screen_open();
    if (top->on_screen)
        draw(top);
    uint64_t due = monotonic_ns() + top->interval_ns;
    const event_t *event;
    input_status_t status;
    for (uint32_t events = 0; (status = input_next(top->input, &event)) < INPUT_END;) {
        if (status == INPUT_IDLE) {
            variance_idle(top->variance);
        } else {
            tally_feed(top->tally, event);
            variance_add(top->variance, event);
        }
        if ((status == INPUT_IDLE || ++events % EVENTS_BETWEEN_LOOKS == 0) && !attend(top, &due))
            break;
    }
    screen_close();
    if (status == INPUT_END) {
        model_finish(top->tally->model);
        variance_finish(top->variance);
    }
    if (status != INPUT_ERROR && (status == INPUT_END || top->on_screen) && input_run_count(top->input))
        print_view(top, stdout, true);
    tally_free(top->tally);
    variance_free(top->variance);
    VECTOR_FREE(&top->earlier);
    if (status != INPUT_ERROR)
        return CLI_OK;
    return top->on_screen && input_run_count(top->input)
               ? cli_fail("the input has an error; `ticktrail report` on it says which")
               : CLI_FAILED;
}

static int watch_and_close(top_t *top, input_t *input)
{
    top->input = input;
    const int status = input ? watch(top) : CLI_FAILED;
    input_close(input);
    return status;
}

static int run_tail(const top_t *top)
{
    char *words[6] = {"tail"};
    int count = 1;
    if (top->socket) {
        words[count++] = "--socket";
        words[count++] = top->socket;
    }
    if (top->run) {
        words[count++] = "--run";
        words[count++] = top->run;
    }
    optind = 0;
    return cmd_tail(count, words);
}

/* Reads from a `ticktrail tail` of its own, which knows how to wait for a collector and to outlast a restart. */
static int watch_live(top_t *top)
{
    int ends[2];
    /* Its messages would be lost with the screen, so they are held until that is gone. */
    const int messages = isatty(STDOUT_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        return cli_fail("cannot start a reader of the live stream: %s", strerror(errno));
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        if (messages >= 0)
            dup2(messages, STDERR_FILENO);
        close(ends[0]);
        _exit(run_tail(top));
    }
    close(ends[1]);
    const int status = watch_and_close(top, input_open_fd(ends[0], "the live stream"));
    int outcome = 0;
    kill(child, SIGTERM);
    if (waitpid(child, &outcome, 0) < 0 || !WIFEXITED(outcome) || WEXITSTATUS(outcome) == CLI_OK)
        return status;
    char text[4096];
    const ssize_t length = pread(messages, text, sizeof text, 0);
    fwrite(text, 1, length > 0 ? (size_t)length : 0, stderr);
    return CLI_FAILED;
}

static int take_option(top_t *top, int option, char **argv)
{
    if (option == 's') {
        top->socket = optarg;
    } else if (option == 'r') {
        top->run = optarg;
    } else if (option == 'i') {
        if (!tt_parse_duration(optarg, &top->interval_ns) || !top->interval_ns || top->interval_ns > INT64_MAX)
            return cli_wrong_call("top", "--interval takes a time such as 500ms, not '%s'", optarg);
    } else if (option == 'n') {
        if (!tt_parse_count(optarg, &top->count) || !top->count)
            return cli_wrong_call("top", "--count takes a number from 1 up, not '%s'", optarg);
    } else if (option == OPTION_FROM || option == OPTION_TO) {
        return window_option("top", option, optarg, &top->window);
    } else {
        return cli_bad_option("top", option, argv);
    }
    return CLI_OK;
}

int cmd_top(int argc, char **argv)
{
    static const struct option options[] = {{"socket", required_argument, NULL, 's'},
                                            {"run", required_argument, NULL, 'r'},
                                            {"interval", required_argument, NULL, 'i'},
                                            {"count", required_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    top_t top = {.interval_ns = 1000000000, .window = WINDOW_ALL};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_OK;
        }
        if (take_option(&top, option, argv) != CLI_OK)
            return CLI_WRONG_CALL;
    }
    if (optind < argc && (top.socket || top.run))
        return cli_wrong_call("top", "--socket and --run are for the live stream, so name no input with them");
    return optind < argc ? watch_and_close(&top, input_open(argv + optind, (size_t)(argc - optind))) : watch_live(&top);
}
