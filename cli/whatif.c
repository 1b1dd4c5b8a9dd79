/* ticktrail whatif */
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/json/report.h"
#include "cli/output/text/report.h"
#include "shm/clock.h"

#include <string.h>

static const char help[] =
    "Usage: ticktrail whatif [OPTION]... [INPUT]...\n"
    "Predicts the wall time after a change, by replaying the run's dependency graph. Changes combine; with none,\n"
    "it ranks those that it can find. NAME is a function with its callees, a span, FILE:LINE or a program, after\n"
    "function:, span: or program: if it could be several.\n" INPUT_HELP "\n"
    "  --faster NAME=TIMES  that work runs so many times as fast\n"
    "  --parallel NAME      that work is spread over the idle cores\n"
    "  --without-lock LOCK  nobody waits for it: its variable, or a FILE:LINE or function that takes it\n"
    "  --cores N            the same threads and tasks have so many cores\n"
    "  --json               print the figures as JSON\n" WINDOW_HELP;

enum { MOST_CORES = 1 << 16 };

typedef struct {
    window_t window;
    bool json;
    uint64_t cores;
    size_t count;
    change_t changes[MOST_CHANGES];
    const char *names[MOST_CHANGES];
} request_t;

typedef struct {
    uint64_t wall_ns; /* or NOT_MEASURED */
    char *limit;
    const char *limit_kind;
    uint64_t replay_ns; /* how long it took us */
} prediction_t;

static void print_json(const summary_t *summary, const prediction_t *prediction)
{
    cJSON *const root = xchecked(cJSON_CreateObject());
    json_add_integer(root, "measured_wall_ns", summary->wall_ns);
    json_add_outlook(root, summary);
    json_add_integer(root, "predicted_wall_ns", prediction->wall_ns);
    cJSON_AddBoolToObject(root, "trusted", !summary->outlook.doubts.count);
    if (prediction->limit) {
        cJSON *const limit = cJSON_AddObjectToObject(root, "limit");
        json_add_text(limit, "kind", prediction->limit_kind);
        json_add_text(limit, "text", prediction->limit);
    }
    json_add_integer(root, "segments", summary->tally->store.segments);
    json_add_if(root, "replay_ns", prediction->limit, prediction->replay_ns);
    char *const blind_spots = outlook_blind_spots(summary);
    json_add_text(root, "blind_spots", blind_spots);
    free(blind_spots);
    json_print(root);
}

static void print_text(const summary_t *summary, const prediction_t *prediction, bool has_changes)
{
    const page_t page = {stdout, 10, text_width(), false};
    const outlook_t *const outlook = &summary->outlook;
    printf("%s\n%12s  measured\n", summary->title, TIME(summary->wall_ns));
    if (outlook->has_replay)
        printf("%12s  replayed with no change\n", TIME(outlook->replayed_ns));
    if (has_changes && prediction->limit)
        printf("%12s  predicted: %+.1f%%, %.2f times as fast\n", TIME(prediction->wall_ns),
               100 * share_of(prediction->wall_ns, outlook->replayed_ns) - 100,
               share_of(outlook->replayed_ns, prediction->wall_ns));
    if (prediction->limit)
        print_wrapped(&page, "  ", xprintf("The limit is %s%s.", has_changes ? "then " : "", prediction->limit));
    if (!has_changes)
        print_outlook(&page, summary);
    else if (outlook->doubts.count)
        print_doubts(&page, summary,
                     !prediction->limit         ? "No prediction"
                     : outlook->was_crowded_out ? "This is for cores of its own"
                                                : "Do not rely on this");
    putchar('\n');
    print_wrapped(&page, "", outlook_blind_spots(summary));
}

static int predict(const summary_t *summary, request_t *request)
{
    const outlook_t *const outlook = &summary->outlook;
    if (!outlook->has_replay && !outlook->doubts.count)
        return cli_fail("there is no work to replay in %s; `ticktrail profile` records any program's", summary->title);
    for (size_t i = 0; i < request->count; i++) {
        char *const problem = change_aim(summary, &request->changes[i], request->names[i]);
        if (problem) {
            message("%s", problem);
            free(problem);
            return CLI_FAILED;
        }
    }
    prediction_t prediction = {.wall_ns = NOT_MEASURED};
    if (outlook->can_predict) {
        const uint32_t cores = request->cores ? (uint32_t)request->cores : summary->cores;
        const uint64_t started_ns = tt_posix_ns(CLOCK_MONOTONIC);
        outcome_t outcome = replay(&outlook->script, &(scenario_t){cores, request->changes, request->count, true});
        prediction.replay_ns = tt_posix_ns(CLOCK_MONOTONIC) - started_ns;
        prediction.wall_ns = outcome.wall_ns;
        prediction.limit = outlook_limit(summary, &outcome, cores, &prediction.limit_kind);
        outcome_free(&outcome);
    }
    if (request->json)
        print_json(summary, &prediction);
    else
        print_text(summary, &prediction, request->count || request->cores);
    free(prediction.limit);
    return CLI_OK;
}

static int whatif(input_t *input, request_t *request)
{
    input_narrow(input, request->window, false);
    tally_t *const tally =
        tally_new(input, &(tally_options_t){{.window = request->window, .keeps_spans = request->count > 0},
                                            .keeps_graph = true,
                                            .explores = !request->count && !request->cores});
    int status = CLI_FAILED;
    if (tally_read(tally, NULL, NULL)) {
        summary_t *const summary = summary_new(tally);
        status = predict(summary, request);
        summary_free(summary);
    }
    tally_free(tally);
    for (size_t i = 0; i < request->count; i++)
        VECTOR_FREE(&request->changes[i].targets);
    return status;
}

static int add_change(request_t *request, change_kind_t kind, char *value)
{
    if (request->count == MOST_CHANGES)
        return cli_wrong_call("whatif", "it takes at most %d changes at once", MOST_CHANGES);
    change_t change = {kind, .factor = 1};
    if (kind == CHANGE_FASTER) {
        char *const equals = strrchr(value, '='), *end = NULL;
        change.factor = equals ? strtod(equals + 1, &end) : 0;
        if (!end || (*end && strcmp(end, "x") != 0) || !(change.factor >= 0.001))
            return cli_wrong_call("whatif",
                                  "--faster takes a name and how many times as fast, such as parse=2, not '%s'", value);
        *equals = '\0';
    }
    if (!*value)
        return cli_wrong_call("whatif", "a change needs the name of what it changes");
    request->names[request->count] = value;
    request->changes[request->count++] = change;
    return CLI_OK;
}

static int take_option(request_t *request, int option, char **argv)
{
    switch (option) {
    case 'f':
    case 'p':
    case 'l':
        return add_change(request,
                          option == 'f'   ? CHANGE_FASTER
                          : option == 'p' ? CHANGE_PARALLEL
                                          : CHANGE_WITHOUT_LOCK,
                          optarg);
    case 'c':
        return tt_parse_count(optarg, &request->cores) && request->cores && request->cores <= MOST_CORES
                   ? CLI_OK
                   : cli_wrong_call("whatif", "--cores takes a number from 1 to %d, not '%s'", MOST_CORES, optarg);
    case 'j':
        request->json = true;
        return CLI_OK;
    case OPTION_FROM:
    case OPTION_TO:
        return window_option("whatif", option, optarg, &request->window);
    case 'h':
        fputs(help, stdout);
        return CLI_HELPED;
    default:
        return cli_bad_option("whatif", option, argv);
    }
}

int cmd_whatif(int argc, char **argv)
{
    static const struct option options[] = {{"faster", required_argument, NULL, 'f'},
                                            {"parallel", required_argument, NULL, 'p'},
                                            {"without-lock", required_argument, NULL, 'l'},
                                            {"cores", required_argument, NULL, 'c'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    request_t request = {.window = WINDOW_ALL};
    int status = CLI_OK;
    for (int option; status == CLI_OK && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        status = take_option(&request, option, argv);
    input_t *input = NULL;
    if (status == CLI_OK && (status = input_open_arguments("whatif", argc, argv, &input)) == CLI_OK)
        status = whatif(input, &request);
    input_close(input);
    return status == CLI_HELPED ? CLI_OK : status;
}
