/* ticktrail diff */
#include "base/alloc.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/json/report.h"

#include <math.h>
#include <string.h>

static const char help[] =
    "Usage: ticktrail diff [OPTION]... A B\n"
    "Says what changed from A to B, by site and span. Each is a run's folder, one of its event files,\n"
    "a folder of runs, or - for standard input.\n\n"
    "  --fail-over PERCENT  exit with 1 if the wall time, the work, a site's work or a span's time grew by more\n"
    "  --floor PERCENT      sites and spans below this share of their kind's time in B cannot fail (1)\n"
    "  --json               print every change as JSON\n" WINDOW_HELP;

enum { SHOWN_ROWS = 12 };

typedef struct {
    window_t window;
    double limit, floor; /* as shares; the limit is INFINITY unless given */
    bool json;
} request_t;

/* A side that lacks it has NOT_MEASURED. */
typedef struct {
    const char *label, *request;
    uint64_t ns[2], count[2], blocked_ns[2];
    bool over;
} delta_t;

typedef VECTOR(delta_t) changes_t;

static bool is_on_both(const delta_t *change)
{
    return change->ns[0] != NOT_MEASURED && change->ns[1] != NOT_MEASURED;
}

static double difference(const delta_t *change)
{
    return (change->ns[1] == NOT_MEASURED ? 0 : (double)change->ns[1]) -
           (change->ns[0] == NOT_MEASURED ? 0 : (double)change->ns[0]);
}

/* NAN unless it took time in A, and is in B. */
static double growth(const delta_t *change)
{
    return is_on_both(change) && change->ns[0] ? difference(change) / (double)change->ns[0] : NAN;
}

static delta_t change_of(const entry_t *a, const entry_t *b, const char *label)
{
    delta_t change = {.label = label, .request = b ? b->request : a ? a->request : ""};
    const entry_t *const sides[2] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        change.ns[i] = sides[i] ? sides[i]->sums.total_ns : NOT_MEASURED;
        change.count[i] = sides[i] ? sides[i]->sums.count : NOT_MEASURED;
        change.blocked_ns[i] = sides[i] && sides[i]->sums.knows_blocked ? sides[i]->sums.blocked_ns : NOT_MEASURED;
    }
    return change;
}

static const char *function_of(const entry_t *entry)
{
    return entry->site && entry->site->function ? entry->site->function : entry->label;
}

static int by_label(const entry_t *a, const entry_t *b)
{
    return strcmp(a->label, b->label);
}

static int by_function(const entry_t *a, const entry_t *b)
{
    const int order = strcmp(function_of(a), function_of(b));
    return order ? order : strcmp(a->request, b->request);
}

static int by_request(const entry_t *a, const entry_t *b)
{
    return strcmp(a->request, b->request);
}

typedef int order_t(const entry_t *a, const entry_t *b);
typedef VECTOR(const entry_t *) entry_list_t;

static int by_order_then_line(const void *left, const void *right, void *context)
{
    const entry_t *const a = *(const entry_t *const *)left, *const b = *(const entry_t *const *)right;
    const int order = (*(order_t **)context)(a, b);
    return order ? order : COMPARE(a->site ? a->site->line : 0, b->site ? b->site->line : 0);
}

/* How many from `at` on are equal to `entry`. */
static size_t count_equal(const entry_list_t *list, size_t at, const entry_t *entry, order_t *order)
{
    size_t count = 0;
    while (at + count < list->count && order(list->items[at + count], entry) == 0)
        count++;
    return count;
}

/* Where both sides have equally many entries that `order` cannot tell apart, pairs them by line; a request alone must
 * be unique. The rest stay. */
static void match(entry_list_t sides[2], order_t *order, changes_t *changes)
{
    for (size_t side = 0; side < 2; side++)
        if (sides[side].count)
            qsort_r(sides[side].items, sides[side].count, VECTOR_ITEM_SIZE(&sides[side]), by_order_then_line, &order);
    size_t at[2] = {0, 0}, kept[2] = {0, 0};
    while (at[0] < sides[0].count || at[1] < sides[1].count) {
        const size_t lead = at[0] == sides[0].count ||
                            (at[1] < sides[1].count && order(sides[1].items[at[1]], sides[0].items[at[0]]) < 0);
        const entry_t *const first = sides[lead].items[at[lead]];
        const size_t equal[2] = {count_equal(&sides[0], at[0], first, order),
                                 count_equal(&sides[1], at[1], first, order)};
        const bool pairs = equal[0] == equal[1] && (order != by_request || (equal[0] == 1 && *first->request));
        for (size_t i = 0; pairs && i < equal[0]; i++)
            VECTOR_PUSH(changes, change_of(sides[0].items[at[0] + i], sides[1].items[at[1] + i],
                                           sides[1].items[at[1] + i]->label));
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; !pairs && i < equal[side]; i++)
                sides[side].items[kept[side]++] = sides[side].items[at[side] + i];
            at[side] += equal[side];
        }
    }
    sides[0].count = kept[0];
    sides[1].count = kept[1];
}

static bool has_raw_site(const entry_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]->site && *list->items[i]->site->raw && !list->items[i]->site->function)
            return true;
    return false;
}

static int by_size(const void *left, const void *right)
{
    const delta_t *const a = left, *const b = right;
    const int order = COMPARE(fabs(difference(b)), fabs(difference(a)));
    return order ? order : strcmp(a->label, b->label);
}

static changes_t compare(const entries_t *a, const entries_t *b, bool are_sites, const request_t *request)
{
    entry_list_t sides[2] = {0};
    uint64_t total_ns = 0;
    for (size_t i = 0; i < a->count; i++)
        if (entry_has_figures(&a->items[i]))
            VECTOR_PUSH(&sides[0], &a->items[i]);
    for (size_t i = 0; i < b->count; i++) {
        if (entry_has_figures(&b->items[i]))
            VECTOR_PUSH(&sides[1], &b->items[i]);
        total_ns += are_sites ? b->items[i].sums.total_ns : b->items[i].sums.self_ns;
    }
    changes_t changes = {0};
    /* An edit moves lines, even onto each other's numbers, so a function's sites pair in their order if they can. */
    if (are_sites)
        match(sides, by_function, &changes);
    match(sides, by_label, &changes);
    /* A's program has usually been rebuilt since, which leaves its sites without function or line. */
    if (are_sites && (has_raw_site(&sides[0]) || has_raw_site(&sides[1])))
        match(sides, by_request, &changes);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            const entry_t *const entry = sides[side].items[i];
            VECTOR_PUSH(&changes, change_of(side ? NULL : entry, side ? entry : NULL, entry->label));
        }
        VECTOR_FREE(&sides[side]);
    }
    for (size_t i = 0; i < changes.count; i++) {
        delta_t *const change = &changes.items[i];
        change->over = growth(change) > request->limit && share_of(change->ns[1], total_ns) >= request->floor;
    }
    VECTOR_SORT(&changes, by_size);
    return changes;
}

static void add_total(changes_t *changes, const char *label, uint64_t a, uint64_t b, double limit)
{
    delta_t change = change_of(NULL, NULL, label);
    change.ns[0] = a;
    change.ns[1] = b;
    change.over = growth(&change) > limit;
    if (a != NOT_MEASURED || b != NOT_MEASURED)
        VECTOR_PUSH(changes, change);
}

static uint64_t phase_time(const summary_t *summary, size_t phase)
{
    return summary->measured[phase] && summary->measured[PHASE_WORK] ? summary->ns[phase] : NOT_MEASURED;
}

static changes_t compare_totals(const summary_t *a, const summary_t *b, double limit)
{
    changes_t changes = {0};
    add_total(&changes, "wall", a->wall_ns, b->wall_ns, limit);
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        add_total(&changes, phase_names[phase].key, phase_time(a, phase), phase_time(b, phase),
                  phase == PHASE_WORK ? limit : INFINITY);
    add_total(&changes, "longest_chain", a->path ? a->longest_ns : NOT_MEASURED, b->path ? b->longest_ns : NOT_MEASURED,
              INFINITY);
    return changes;
}

static figure_t figure_or_dash(figure_t (*format)(uint64_t), uint64_t value)
{
    return value == NOT_MEASURED ? (figure_t){"-"} : format(value);
}

static figure_t format_growth(const delta_t *change)
{
    figure_t figure = {"-"};
    if (!isnan(growth(change)))
        snprintf(figure.text, sizeof figure.text, "%+.1f%%", 100 * growth(change));
    else if (!is_on_both(change))
        return change->ns[0] == NOT_MEASURED ? (figure_t){"new"} : (figure_t){"gone"};
    return figure;
}

static void print_changes(const char *heading, const changes_t *changes, bool with_counts)
{
    if (!changes->count)
        return;
    printf("\n%-7s %4s %9s %9s", heading, "A", "B", "change");
    if (with_counts)
        printf(" %11s %11s %9s %9s", "count A", "count B", "blocked A", "blocked B");
    putchar('\n');
    size_t hidden = 0;
    for (size_t i = 0; i < changes->count; i++) {
        const delta_t *const change = &changes->items[i];
        if (i >= SHOWN_ROWS && !change->over) {
            hidden++;
            continue;
        }
        printf("%12s %9s %9s", figure_or_dash(format_duration, change->ns[0]).text,
               figure_or_dash(format_duration, change->ns[1]).text, format_growth(change).text);
        if (with_counts)
            printf(" %11s %11s %9s %9s", figure_or_dash(format_count, change->count[0]).text,
                   figure_or_dash(format_count, change->count[1]).text,
                   figure_or_dash(format_duration, change->blocked_ns[0]).text,
                   figure_or_dash(format_duration, change->blocked_ns[1]).text);
        printf("  %s%s%s%s\n", change->label, *change->request ? " " : "", change->request,
               change->over ? "  OVER THE LIMIT" : "");
    }
    if (hidden)
        printf("  and %zu smaller changes\n", hidden);
}

static void add_changes(cJSON *root, const char *key, const changes_t *changes)
{
    cJSON *const list = cJSON_AddArrayToObject(root, key);
    for (size_t i = 0; i < changes->count; i++) {
        const delta_t *const change = &changes->items[i];
        cJSON *const item = json_add_item(list);
        cJSON_AddStringToObject(item, "name", change->label);
        for (size_t side = 0; side < 2; side++) {
            if (change->ns[side] == NOT_MEASURED)
                continue;
            cJSON *const figures = cJSON_AddObjectToObject(item, side ? "b" : "a");
            json_add_integer(figures, "total_ns", change->ns[side]);
            json_add_integer(figures, "count", change->count[side]);
            json_add_integer(figures, "blocked_ns", change->blocked_ns[side]);
        }
        if (!isnan(growth(change)))
            cJSON_AddNumberToObject(item, "change_percent", round(growth(change) * 1e4) / 100);
        cJSON_AddBoolToObject(item, "over", change->over);
    }
}

static int judge(const changes_t *changes, const request_t *request)
{
    int status = CLI_OK;
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].over)
            status = cli_fail("%s grew by %.1f%%, which is over the limit of %g%%", changes->items[i].label,
                              100 * growth(&changes->items[i]), 100 * request->limit);
    return status;
}

static int diff(const summary_t *a, const summary_t *b, const request_t *request)
{
    changes_t tables[] = {compare_totals(a, b, request->limit), compare(&a->sites, &b->sites, true, request),
                          compare(&a->spans, &b->spans, false, request)};
    static const naming_t names[COUNT_OF(tables)] = {{"totals", "Totals"}, {"sites", "Sites"}, {"spans", "Spans"}};
    if (request->json) {
        cJSON *const root = xchecked(cJSON_CreateObject());
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            add_changes(root, names[i].key, &tables[i]);
        json_print(root);
    } else {
        printf("A: %s\nB: %s\n", a->title, b->title);
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            print_changes(names[i].title, &tables[i], i > 0);
    }
    fflush(stdout);
    int status = CLI_OK;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        status |= judge(&tables[i], request);
        VECTOR_FREE(&tables[i]);
    }
    return status;
}

static summary_t *summarise(tally_t *tally, const char *path)
{
    if (!tally_read(tally, NULL, NULL))
        return NULL;
    const model_totals_t *const totals = model_totals(tally->model);
    if (!totals->events) {
        cli_fail("%s has no events to compare", path);
        return NULL;
    }
    const uint64_t unpaired = totals->unpaired_units + totals->unpaired_spans + totals->broken_spans;
    if (totals->lost || unpaired)
        message("the totals of %s are too low: %s events were lost, and %s units or spans could not be paired", path,
                format_count(totals->lost).text, format_count(unpaired).text);
    return summary_new(tally);
}

static int diff_paths(char *const paths[2], const request_t *request)
{
    input_t *inputs[2] = {0};
    tally_t *tallies[2] = {0};
    summary_t *summaries[2] = {0};
    for (size_t i = 0; i < 2 && (i == 0 || summaries[0]) && (inputs[i] = input_open(&paths[i], 1)); i++) {
        tallies[i] = tally_new(inputs[i], &(tally_options_t){.model.window = request->window});
        summaries[i] = summarise(tallies[i], paths[i]);
    }
    const int status = summaries[0] && summaries[1] ? diff(summaries[0], summaries[1], request) : CLI_FAILED;
    for (size_t i = 0; i < 2; i++) {
        if (summaries[i])
            summary_free(summaries[i]);
        if (tallies[i])
            tally_free(tallies[i]);
        input_close(inputs[i]);
    }
    return status;
}

static bool parse_percent(const char *text, double *share)
{
    char *end;
    *share = strtod(text, &end) / 100;
    return end != text && (!*end || strcmp(end, "%") == 0) && isfinite(*share) && *share >= 0;
}

int cmd_diff(int argc, char **argv)
{
    static const struct option options[] = {{"fail-over", required_argument, NULL, 'o'},
                                            {"floor", required_argument, NULL, 'f'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    request_t request = {.window = WINDOW_ALL, .limit = INFINITY, .floor = 0.01};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_OK;
        } else if (option == 'j') {
            request.json = true;
        } else if (option == 'o' || option == 'f') {
            if (!parse_percent(optarg, option == 'o' ? &request.limit : &request.floor))
                return cli_wrong_call("diff", "--%s takes a percentage such as 10, not '%s'",
                                      option == 'o' ? "fail-over" : "floor", optarg);
        } else if (option != OPTION_FROM && option != OPTION_TO) {
            return cli_bad_option("diff", option, argv);
        } else if (window_option("diff", option, optarg, &request.window) != CLI_OK) {
            return CLI_WRONG_CALL;
        }
    }
    if (argc - optind != 2)
        return cli_wrong_call("diff", "name two runs to compare, the earlier first");
    if (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind + 1], "-") == 0)
        return cli_wrong_call("diff", "only one of the two can be standard input");
    return diff_paths(argv + optind, &request);
}
