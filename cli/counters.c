/* `ticktrail counters`: tries each counter by each method, just as a traced program would. */
#include "base/alloc.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "runtime/counters/plan.h"

#include <cJSON.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COST_SLICES 32
#define LINE_WIDTH 100

static const char usage[] =
    "Usage: ticktrail counters [--json] [NAME]...\n"
    "Shows which counters work here for this user, what a read costs by each method, and what would enable the rest.\n"
    "\n"
    "  NAME    try only these, spelt as in TICKTRAIL_COUNTERS: cycles, cycles:k, r01c2, PAPI_TOT_INS.\n"
    "          The exit status is then 1 unless each works by some method\n"
    "  --json  print one JSON object\n";

typedef struct {
    tt_trouble_t trouble;
    uint64_t cost_ns; /* 0 if the method does not give this counter */
    const char *caveat;
} attempt_t;

typedef struct {
    tt_counter_t counter;
    attempt_t by[TT_METHOD_COUNT];
} row_t;

typedef struct {
    row_t *rows;
    size_t count;
    tt_plan_t automatic;
    tt_trouble_t automatic_trouble;
} survey_t;

static attempt_t attempt(const tt_counter_t *counter, tt_method_t method)
{
    attempt_t result = {0};
    tt_plan_t plan = {0};
    if (counter->kind == TT_KIND_PRESET ? method != TT_METHOD_PAPI
                                        : !tt_counter_is_hardware(counter) && method != TT_METHOD_READ)
        return result;
    result.trouble = tt_plan_add(&plan, counter, method, &result.caveat);
    if (!result.trouble) {
        const tt_trial_t trial = tt_plan_try(&plan, COST_SLICES);
        result.trouble = trial.trouble;
        if (!trial.trouble)
            result.cost_ns = trial.cost_ns ? trial.cost_ns : 1;
    }
    return result;
}

static void add_row(survey_t *survey, const tt_counter_t *counter)
{
    survey->rows = xrealloc(survey->rows, survey->count + 1, sizeof *survey->rows);
    row_t *const row = &survey->rows[survey->count++];
    row->counter = *counter;
    for (tt_method_t method = 0; method < TT_METHOD_COUNT; method++)
        row->by[method] = attempt(counter, method);
}

static void try_defaults(survey_t *survey)
{
    for (size_t i = 0; i < TT_DEFAULT_COUNTERS; i++) {
        tt_counter_t counter;
        const char *caveat;
        tt_counter_parse(tt_default_counters[i], &counter);
        const tt_trouble_t trouble = tt_plan_add_default(&survey->automatic, &counter, TT_METHOD_AUTO, &caveat);
        if (trouble)
            survey->automatic_trouble = trouble;
    }
}

static bool works(const row_t *row)
{
    return row->by[TT_METHOD_USER].cost_ns || row->by[TT_METHOD_READ].cost_ns || row->by[TT_METHOD_PAPI].cost_ns;
}

/* Why no method gives the counter. */
static tt_trouble_t trouble_of(const row_t *row)
{
    if (works(row))
        return TT_NO_TROUBLE;
    return row->by[row->counter.kind == TT_KIND_PRESET ? TT_METHOD_PAPI : TT_METHOD_READ].trouble;
}

static void print_working(const row_t *row)
{
    printf("%-28s", row->counter.name);
    for (tt_method_t method = 0; method < TT_METHOD_COUNT; method++) {
        if (row->by[method].cost_ns)
            printf(" %7" PRIu64 " ns", row->by[method].cost_ns);
        else
            printf(" %10s", "-");
    }
    for (tt_method_t method = 0; method < TT_METHOD_COUNT; method++)
        if (row->by[method].cost_ns && row->by[method].caveat)
            printf("   %s: %s", tt_method_names[method], row->by[method].caveat);
    putchar('\n');
}

/* What keeps a working counter from `method`; for TT_METHOD_AUTO, what keeps a counter from working at all. */
static tt_trouble_t obstacle(const row_t *row, tt_method_t method)
{
    if (method == TT_METHOD_AUTO)
        return trouble_of(row);
    return works(row) ? row->by[method].trouble : TT_NO_TROUBLE;
}

static void print_names(const survey_t *survey, tt_method_t method, tt_trouble_t trouble)
{
    size_t used = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const char *const name = survey->rows[i].counter.name;
        if (obstacle(&survey->rows[i], method) != trouble)
            continue;
        if (used == 0 || used + strlen(name) >= LINE_WIDTH)
            used = (size_t)printf("\n ");
        used += (size_t)printf(" %s", name);
    }
    putchar('\n');
}

static void print_obstacles(const survey_t *survey, tt_method_t method)
{
    uint64_t told = UINT64_C(1) << TT_NO_TROUBLE;
    for (size_t i = 0; i < survey->count; i++) {
        const tt_trouble_t trouble = obstacle(&survey->rows[i], method);
        if (told >> trouble & 1)
            continue;
        told |= UINT64_C(1) << trouble;
        if (method == TT_METHOD_AUTO)
            printf("\nMissing: %s", tt_trouble_text(trouble));
        else
            printf("\nNot by `%s`: %s", tt_method_names[method], tt_trouble_text(trouble));
        print_names(survey, method, trouble);
    }
}

static void print_text(const survey_t *survey)
{
    printf("%-28s", "Cost of a read, by method");
    for (tt_method_t method = 0; method < TT_METHOD_COUNT; method++)
        printf(" %10s", tt_method_names[method]);
    putchar('\n');
    for (size_t i = 0; i < survey->count; i++)
        if (works(&survey->rows[i]))
            print_working(&survey->rows[i]);
    for (tt_method_t method = 0; method <= TT_METHOD_AUTO; method++)
        print_obstacles(survey, method);

    printf("\nTICKTRAIL_COUNTERS=auto records times%s", survey->automatic.count ? "" : " only");
    for (uint32_t i = 0; i < survey->automatic.count; i++)
        printf(", %s", survey->automatic.counters[i].name);
    if (survey->automatic_trouble)
        printf(": %s", tt_trouble_text(survey->automatic_trouble));
    putchar('\n');
}

static cJSON *row_as_json(const row_t *row)
{
    cJSON *const object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", row->counter.name);
    cJSON_AddBoolToObject(object, "works", works(row));
    cJSON *const methods = cJSON_AddObjectToObject(object, "methods");
    for (tt_method_t method = 0; method < TT_METHOD_COUNT; method++) {
        const attempt_t *const tried = &row->by[method];
        if (!tried->cost_ns && !tried->trouble)
            continue;
        cJSON *const entry = cJSON_AddObjectToObject(methods, tt_method_names[method]);
        if (tried->cost_ns)
            cJSON_AddNumberToObject(entry, "read_ns", (double)tried->cost_ns);
        if (tried->trouble || tried->caveat)
            cJSON_AddStringToObject(entry, "note", tried->trouble ? tt_trouble_text(tried->trouble) : tried->caveat);
    }
    return object;
}

static void print_json(const survey_t *survey)
{
    cJSON *const root = cJSON_CreateObject();
    cJSON *const automatic = cJSON_AddArrayToObject(root, "auto");
    for (uint32_t i = 0; i < survey->automatic.count; i++)
        cJSON_AddItemToArray(automatic, cJSON_CreateString(survey->automatic.counters[i].name));
    if (survey->automatic_trouble)
        cJSON_AddStringToObject(root, "auto_note", tt_trouble_text(survey->automatic_trouble));
    cJSON *const counters = cJSON_AddArrayToObject(root, "counters");
    for (size_t i = 0; i < survey->count; i++)
        cJSON_AddItemToArray(counters, row_as_json(&survey->rows[i]));
    char *const text = xchecked(cJSON_Print(root));
    cJSON_Delete(root);
    puts(text);
    free(text);
}

/* Each argument may be a list, as in the variable. */
static int add_named_rows(survey_t *survey, char *list)
{
    for (const char *name; (name = strsep(&list, ","));) {
        char squeezed[64];
        tt_counter_t counter;
        if (!tt_parse_squeeze(name, squeezed, sizeof squeezed) || !tt_counter_parse(squeezed, &counter))
            return cli_wrong_call("counters", "no counter is named '%s'; `ticktrail counters` lists them", name);
        add_row(survey, &counter);
    }
    return CLI_OK;
}

static int report(survey_t *survey, char **names, bool json)
{
    tt_counter_t counter;
    int status = CLI_OK;
    for (size_t i = 0; !names[0] && tt_counter_at(i, &counter); i++)
        add_row(survey, &counter);
    for (size_t i = 0; names[i]; i++)
        if (add_named_rows(survey, names[i]) != CLI_OK)
            return CLI_WRONG_CALL;
    try_defaults(survey);
    if (json)
        print_json(survey);
    else
        print_text(survey);
    for (size_t i = 0; names[0] && i < survey->count; i++)
        if (!works(&survey->rows[i]))
            status = CLI_FAILED;
    return status;
}

int cmd_counters(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return CLI_OK;
        }
        if (option != 'j')
            return cli_bad_option("counters", option, argv);
        json = true;
    }
    survey_t survey = {0};
    const int status = report(&survey, argv + optind, json);
    free(survey.rows);
    return status;
}
