/* ticktrail report */
#include "cli/output/json/report.h"
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/html/page.h"
#include "cli/output/json/span.h"
#include "cli/output/text/span.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail report [OPTION]... [INPUT]...\n"
    "Says why a program is not faster: the findings, what would help, the critical path, and where the time "
    "went.\n" INPUT_HELP "\n"
    "  --span NAME          explain the slowest span of that name, beside a normal one\n"
    "  --json               print every figure as JSON\n"
    "  --html FILE          also write one page with a timeline, a flame graph and tables\n"
    "  --rows N             rows of each table in the text (5)\n" WINDOW_HELP;

/* With more, the replays would take longer than the rest of the report. */
enum { MOST_STEPS = 1 << 20, MOST_BYTES = 1 << 30 };

typedef struct {
    window_t window;
    bool json;
    const char *html, *span;
    uint64_t rows;
} request_t;

/* So that `--html RUN/events.csv`, or a forgotten FILE before an input, destroys nothing. */
static bool would_overwrite_data(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    static const char *const endings[] = {".csv", ".jsonl", ".parquet", ".json", ".zst", ".sql"};
    const char *const ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static int write_page(html_t *html, const summary_t *summary, const explanation_t *explanation, const char *path)
{
    if (strcmp(path, "-") == 0) {
        html_write(html, summary, explanation, stdout);
        return CLI_OK;
    }
    FILE *const out = fopen(path, "we");
    if (!out)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    html_write(html, summary, explanation, out);
    const bool failed = ferror(out);
    return fclose(out) != 0 || failed ? cli_fail("cannot write %s: %s", path, strerror(errno)) : CLI_OK;
}

/* Then the reader's notes are there already. */
static bool goes_to_standard_error(void)
{
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 && out.st_dev == errors.st_dev &&
           out.st_ino == errors.st_ino;
}

/* Who else takes the events; each may be NULL. */
typedef struct {
    html_t *html;
    explainer_t *explainer;
} takers_t;

static void feed(void *context, const event_t *event)
{
    const takers_t *const takers = context;
    if (takers->html)
        html_feed(takers->html, event);
    if (takers->explainer)
        explainer_feed(takers->explainer, event);
}

static void print_text(const request_t *request, const summary_t *summary, const explanation_t *explanation,
                       const char *problem)
{
    const page_t page = {stdout, request->rows, text_width(), goes_to_standard_error()};
    print_headline(&page, summary);
    print_triggers(&page, summary);
    if (problem)
        print_wrapped(&page, "", xstrdup(problem));
    if (explanation)
        print_explanation(&page, explanation);
    (request->span ? print_caveats : print_sections)(&page, summary);
}

/* The explanation may be NULL, and `problem` may say why. */
static int present(const request_t *request, summary_t *summary, html_t *html, const explanation_t *explanation,
                   const char *problem)
{
    if (explanation)
        summary_retell_slow_span(summary, NULL);
    if (!request->json && (!request->html || strcmp(request->html, "-") != 0))
        print_text(request, summary, explanation, problem);
    if (explanation)
        summary_retell_slow_span(summary, xprintf("%s %s", explanation->opening, explanation->verdict));
    if (problem)
        VECTOR_PUSH(&summary->notes, xstrdup(problem));
    if (request->json) {
        cJSON *const root = summary_json(summary, SIZE_MAX);
        if (explanation)
            json_add_explanation(root, explanation);
        json_print(root);
    }
    return request->html ? write_page(html, summary, explanation, request->html) : CLI_OK;
}

static int conclude(const request_t *request, const tally_t *tally, const takers_t *takers)
{
    summary_t *const summary = summary_new(tally);
    char *problem = NULL;
    const explanation_t *const explanation =
        takers->explainer ? explainer_finish(takers->explainer, &summary->profile, &problem) : NULL;
    const int status = request->span && !explanation ? cli_fail("%s", problem)
                                                     : present(request, summary, takers->html, explanation, problem);
    free(problem);
    summary_free(summary);
    return status;
}

static int report(input_t *input, const request_t *request)
{
    tally_options_t options = {{.window = input_window(input, request->window)},
                               .places_path = request->html != NULL,
                               .keeps_graph = !request->span || request->json || request->html,
                               .explores = true,
                               .most_steps = input_bytes(input) < MOST_BYTES ? MOST_STEPS : 1};
    if (!request->html && !request->span) /* those learn what is usual from the whole run */
        input_narrow(input, request->window, false);
    takers_t takers = {request->html ? html_new(input, &options.model, request->span) : NULL,
                       explainer_new(input, request->span, request->window)};
    tally_t *const tally = tally_new(input, &options);
    const bool was_read = tally_read(tally, takers.html || takers.explainer ? feed : NULL, &takers);
    const int status = was_read ? conclude(request, tally, &takers) : CLI_FAILED;
    tally_free(tally);
    explainer_free(takers.explainer);
    if (takers.html)
        html_free(takers.html);
    return status;
}

int cmd_report(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"html", required_argument, NULL, 'H'},
                                            {"rows", required_argument, NULL, 'r'},
                                            {"span", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    request_t request = {.window = WINDOW_ALL, .rows = 5};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_OK;
        } else if (option == 'j') {
            request.json = true;
        } else if (option == 'H') {
            request.html = optarg;
        } else if (option == 's') {
            request.span = optarg;
        } else if (option == 'r') {
            if (!tt_parse_count(optarg, &request.rows) || !request.rows || request.rows > UINT32_MAX)
                return cli_wrong_call("report", "--rows takes a number from 1 up, not '%s'", optarg);
        } else if (option != OPTION_FROM && option != OPTION_TO) {
            return cli_bad_option("report", option, argv);
        } else if (window_option("report", option, optarg, &request.window) != CLI_OK) {
            return CLI_WRONG_CALL;
        }
    }
    if (request.html && would_overwrite_data(request.html))
        return cli_wrong_call("report", "--html would overwrite %s; name a page, such as report.html", request.html);
    if (request.html && request.json && strcmp(request.html, "-") == 0)
        return cli_wrong_call("report", "--json and --html - both want standard output");
    input_t *input;
    int status = input_open_arguments("report", argc, argv, &input);
    if (status != CLI_OK)
        return status;
    status = report(input, &request);
    input_close(input);
    return status;
}
