/* ticktrail diff */
#include "cli/output/json/diff.h"
#include "analysis/read/jobs.h"
#include "base/alloc.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/text/diff.h"

#include <math.h>
#include <string.h>

static const char help[] =
    "Usage: ticktrail diff [OPTION]... A B\n"
    "Says what changed from A to B, in all and by function, site and span. Each is a run's folder, one of its event\n"
    "files, a folder of runs, or - for standard input. A folder of repeats gives each change an interval.\n\n"
    "  --fail-over PERCENT  exit with 1 if something grew by more; with repeats, if its whole interval did\n"
    "  --on LIST            what can fail: some of wall,cpu,chain,functions,sites,spans (all)\n"
    "  --floor PERCENT      rows below this share of their table's time in B cannot fail (1)\n"
    "  --json               print every change as JSON\n"
    "  --markdown           print a table for a pull request\n" WINDOW_HELP;

static const struct {
    const char *name;
    gate_t gate;
} gate_names[] = {{"wall", GATE_WALL},   {"cpu", GATE_CPU},     {"chain", GATE_CHAIN}, {"functions", GATE_FUNCTIONS},
                  {"sites", GATE_SITES}, {"spans", GATE_SPANS}, {"work", GATE_CPU},    {"longest_chain", GATE_CHAIN}};

typedef struct {
    window_t window;
    rules_t rules;
    bool json, markdown;
} request_t;

static bool add_job(side_t *side, char *const *paths, size_t count, const request_t *request)
{
    input_t *const input = input_open(paths, count);
    if (!input)
        return false;
    input_narrow(input, request->window, false);
    tally_t *const tally = tally_new(input, &(tally_options_t){.model.window = request->window});
    const bool was_read = tally_read(tally, NULL, NULL);
    const model_totals_t *const totals = model_totals(tally->model);
    const bool has_events = was_read && totals->events;
    const uint64_t unpaired = totals->unpaired_units + totals->unpaired_spans + totals->broken_spans;
    if (was_read && !has_events)
        message("%s has no events to compare", paths[0]);
    if (has_events && (totals->lost || unpaired))
        message("the totals of %s are too low: %s events were lost, and %s units or spans could not be paired",
                paths[0], format_count(totals->lost).text, format_count(unpaired).text);
    if (has_events && totals->is_snapshot)
        message("%s is a snapshot: its totals are those of a window of %s, and not of a whole run", paths[0],
                format_duration(totals->end - totals->start).text);
    if (has_events) {
        summary_t *const summary = summary_new(tally);
        side_add(side, summary);
        summary_free(summary);
    }
    tally_free(tally);
    input_close(input);
    return has_events;
}

/* One command, run again and again: with --repeat, or in a loop. Ranks are no repeats, since they overlap in time. */
static bool jobs_are_repeats(const stored_jobs_t *jobs)
{
    for (size_t i = 1; i < jobs->count; i++) {
        const stored_job_t *const job = &jobs->items[i], *const last = job - 1;
        if (!job->id || !last->id || job->snapshot || last->snapshot ||
            !cJSON_Compare(job->command, last->command, true) || (!job->repeat && job->first_ns < last->last_ns))
            return false;
    }
    return jobs->count > 1;
}

static bool add_side(side_t *side, char *path, const request_t *request)
{
    stored_jobs_t jobs = {0};
    const bool has_jobs = strcmp(path, "-") != 0 && jobs_find(path, &jobs);
    bool is_whole = true;
    if (has_jobs && jobs_are_repeats(&jobs)) {
        for (size_t i = 0; i < jobs.count && is_whole; i++)
            is_whole = add_job(side, jobs.items[i].runs.items, jobs.items[i].runs.count, request);
        free(side->title);
        side->title = stored_job_command(&jobs.items[0]);
    } else {
        for (size_t i = 0; jobs.count > 1 && i < jobs.count; i++)
            is_whole &= !jobs.items[i].repeat;
        if (!is_whole)
            message("%s holds repeats among other jobs; `ticktrail ls` lists them. Give each command its own --out",
                    path);
        is_whole = is_whole && add_job(side, &path, 1, request);
    }
    jobs_free(&jobs);
    return is_whole;
}

static int announce_failures(const comparison_t *comparison)
{
    int status = CLI_OK;
    uint32_t compared = 0;
    for (table_t table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < comparison->tables[table].count; i++) {
            const delta_t *const delta = &comparison->tables[table].items[i];
            compared |= delta->figures[0] && delta->figures[1] ? delta->figures[1]->gate : 0;
            if (delta->verdict == VERDICT_OVER)
                status = cli_fail("%s grew by %.1f%%%s%s%s, which is over the limit of %g%%", delta->label,
                                  100 * delta->growth, delta->has_interval ? " (" : "",
                                  delta->has_interval ? format_interval(delta).text : "",
                                  delta->has_interval ? ")" : "", 100 * comparison->rules.limit);
        }
    }
    if (isfinite(comparison->rules.limit) && !(compared & comparison->rules.gates))
        return cli_fail("the two sides have none of what --on names in common, so the gate could never fail");
    return status;
}

static int diff(char *const paths[2], const request_t *request)
{
    side_t sides[2] = {0};
    int status = CLI_FAILED;
    if (add_side(&sides[0], paths[0], request) && add_side(&sides[1], paths[1], request)) {
        comparison_t comparison = compare(sides, request->rules);
        if (request->json)
            json_print(comparison_json(&comparison));
        else
            (request->markdown ? print_comparison_as_markdown : print_comparison)(&comparison);
        fflush(stdout);
        status = announce_failures(&comparison);
        comparison_free(&comparison);
    }
    side_free(&sides[0]);
    side_free(&sides[1]);
    return status;
}

static int take_percent(const char *flag, double *share)
{
    char *end;
    *share = strtod(optarg, &end) / 100;
    return end != optarg && (!*end || strcmp(end, "%") == 0) && isfinite(*share) && *share >= 0
               ? CLI_OK
               : cli_wrong_call("diff", "%s takes a percentage such as 10, not '%s'", flag, optarg);
}

static int take_gates(uint32_t *gates)
{
    char *rest = optarg;
    for (const char *name; (name = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < COUNT_OF(gate_names) && strcmp(gate_names[i].name, name) != 0)
            i++;
        if (i == COUNT_OF(gate_names))
            return cli_wrong_call("diff", "--on takes some of wall, cpu, chain, functions, sites and spans, not '%s'",
                                  name);
        *gates |= gate_names[i].gate;
    }
    return CLI_OK;
}

static int take_option(request_t *request, int option, char **argv)
{
    switch (option) {
    case 'o':
        return take_percent("--fail-over", &request->rules.limit);
    case 'f':
        return take_percent("--floor", &request->rules.floor);
    case 'n':
        return take_gates(&request->rules.gates);
    case 'j':
    case 'm':
        *(option == 'j' ? &request->json : &request->markdown) = true;
        return CLI_OK;
    case OPTION_FROM:
    case OPTION_TO:
        return window_option("diff", option, optarg, &request->window);
    case 'h':
        fputs(help, stdout);
        return CLI_HELPED;
    default:
        return cli_bad_option("diff", option, argv);
    }
}

int cmd_diff(int argc, char **argv)
{
    static const struct option options[] = {{"fail-over", required_argument, NULL, 'o'},
                                            {"floor", required_argument, NULL, 'f'},
                                            {"on", required_argument, NULL, 'n'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"markdown", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    request_t request = {.window = WINDOW_ALL, .rules = {.limit = INFINITY, .floor = 0.01}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        const int status = take_option(&request, option, argv);
        if (status != CLI_OK)
            return status == CLI_HELPED ? CLI_OK : status;
    }
    request.rules.gates = request.rules.gates ? request.rules.gates : GATE_ALL;
    if (request.json && request.markdown)
        return cli_wrong_call("diff", "--json and --markdown both want standard output");
    if (argc - optind != 2)
        return cli_wrong_call("diff", "name two runs to compare, the earlier first");
    if (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind + 1], "-") == 0)
        return cli_wrong_call("diff", "only one of the two can be standard input");
    return diff(argv + optind, &request);
}
