/* ticktrail report */
#include "cli/output/json/report.h"
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/html/page.h"
#include "cli/output/text/report.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail report [OPTION]... [INPUT]...\n"
    "Says why a program is not faster: the findings, what would help, the critical path, and where the time "
    "went.\n" INPUT_HELP "\n"
    "  --json               print every figure as JSON\n"
    "  --html FILE          also write one page with a timeline, a variance heat map and tables\n"
    "  --rows N             rows of each table in the text (5)\n" WINDOW_HELP;

/* With more, the replays would take longer than the rest of the report. */
enum { MOST_STEPS = 1 << 20, MOST_BYTES = 1 << 30 };

typedef struct {
    window_t window;
    bool json;
    const char *html;
    uint64_t rows;
} request_t;

/* So that `--html RUN/events.csv`, or a forgotten FILE before an input, destroys nothing. */
static bool would_overwrite_data(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    static const char *const endings[] = {".csv", ".jsonl", ".json", ".zst", ".sql"};
    const char *const ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static int write_page(html_t *html, const summary_t *summary, const char *path)
{
    if (strcmp(path, "-") == 0) {
        html_write(html, summary, stdout);
        return CLI_OK;
    }
    FILE *const out = fopen(path, "we");
    if (!out)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    html_write(html, summary, out);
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

static int report(input_t *input, const request_t *request)
{
    tally_options_t options = {{.window = request->window},
                               .places_path = request->html != NULL,
                               .keeps_graph = true,
                               .explores = true,
                               .most_steps = input_bytes(input) < MOST_BYTES ? MOST_STEPS : 1};
    html_t *const html = request->html ? html_new(input, &options.model) : NULL;
    tally_t *const tally = tally_new(input, &options);
    int status = tally_read(tally, html ? html_feed : NULL, html) ? CLI_OK : CLI_FAILED;
    if (status == CLI_OK) {
        summary_t *const summary = summary_new(tally);
        if (request->json)
            json_print(summary_json(summary, SIZE_MAX));
        else if (!html || strcmp(request->html, "-") != 0)
            print_summary(&(page_t){stdout, request->rows, text_width(), goes_to_standard_error()}, summary);
        if (html)
            status = write_page(html, summary, request->html);
        summary_free(summary);
    }
    tally_free(tally);
    if (html)
        html_free(html);
    return status;
}

int cmd_report(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"html", required_argument, NULL, 'H'},
                                            {"rows", required_argument, NULL, 'r'},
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
