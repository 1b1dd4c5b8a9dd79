#include "analysis/read/runs.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/parse.h"

static const cJSON *find(const run_t *run, const char *path)
{
    const cJSON *item = run->info;
    while (item && *path) {
        const size_t length = strcspn(path, ".");
        /* A key may have dots of its own, as annotations do. */
        const cJSON *const whole = cJSON_GetObjectItemCaseSensitive(item, path);
        if (whole)
            return whole;
        char *const key = xstrndup(path, length);
        item = cJSON_GetObjectItemCaseSensitive(item, key);
        free(key);
        path += length + (path[length] == '.');
    }
    return item;
}

const char *run_text(const run_t *run, const char *path, const char *otherwise)
{
    const char *const text = cJSON_GetStringValue(find(run, path));
    return text ? text : otherwise;
}

double run_number(const run_t *run, const char *path, double otherwise)
{
    const cJSON *const item = find(run, path);
    return item && cJSON_IsNumber(item) ? item->valuedouble : otherwise;
}

const char *run_job(const run_t *run)
{
    return run_text(run, "job.id", "");
}

run_state_t *runs_add(runs_t *runs, text_t name)
{
    run_state_t *const state = xcalloc(1, sizeof *state);
    state->run = (run_t){.index = (uint32_t)runs->all.count, .name = text_printable(name), .rank = -1};
    VECTOR_PUSH(&runs->all, state);
    return state;
}

void runs_free(runs_t *runs)
{
    for (size_t i = 0; i < runs->all.count; i++) {
        run_state_t *const state = runs->all.items[i];
        cJSON_Delete((cJSON *)state->run.info);
        free((char *)state->run.name);
        VECTOR_FREE(&state->next_seq);
        free(state);
    }
    VECTOR_FREE(&runs->all);
}

/* A run is placed once, so that its time never jumps. */
static void place(runs_t *runs, run_state_t *state)
{
    uint64_t start = 0;
    if (state->start_ns || state->run.events || !tt_parse_count(run_text(&state->run, "start.unix_ns", ""), &start) ||
        start == 0 || start >> 62)
        return;
    state->start_ns = (int64_t)start;
    if (!runs->origin_ns || (state->start_ns < runs->origin_ns && !runs->origin_is_fixed)) {
        runs->origin_ns = state->start_ns;
        for (size_t i = 0; i < runs->all.count; i++)
            if (runs->all.items[i]->start_ns)
                runs->all.items[i]->run.offset_ns = runs->all.items[i]->start_ns - runs->origin_ns;
    }
    state->run.offset_ns = state->start_ns - runs->origin_ns;
}

bool runs_describe(runs_t *runs, run_state_t *state, cJSON *info, catalog_t *catalog, const char *label)
{
    run_t *const run = &state->run;
    cJSON_Delete((cJSON *)run->info);
    run->info = info;
    const double version = run_number(run, "format_version", TT_FORMAT_VERSION);
    if (version > TT_FORMAT_VERSION) {
        catalog_fail(catalog,
                     "%s has format version %g, but ticktrail " TT_VERSION
                     " reads versions up to %d. Use a newer ticktrail",
                     label, version, TT_FORMAT_VERSION);
        return false;
    }
    const double rank = run_number(run, "rank", -1);
    run->rank = rank >= 0 && rank <= INT32_MAX ? (int32_t)rank : -1;
    run->is_kernel = find(run, "annotations.kernel") != NULL;
    place(runs, state);
    const cJSON *const counters = find(run, "counters");
    for (const cJSON *counter = counters ? counters->child : NULL; counter; counter = counter->next) {
        const char *const name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(counter, "name"));
        if (name)
            catalog_add_counter(catalog, text_of(name));
    }
    return true;
}

static void review(const run_state_t *state, catalog_t *catalog)
{
    const run_t *const run = &state->run;
    if (run->missing)
        catalog_note(catalog, "%s: `seq` skips %s events that no `lost` line accounts for, so the input was filtered",
                     run->name, format_count(run->missing).text);
    if (state->late > 16 && state->late > run->events / 10)
        catalog_note(
            catalog,
            "%s: %s events are out of time order, so figures that span cores may be wrong. Sort the lines by `ts`",
            run->name, format_count(state->late).text);
}

static void review_extent(const run_state_t *state, catalog_t *catalog)
{
    const run_t *const run = &state->run;
    if (state->skipped)
        catalog_note(catalog, "%s: the input starts %s events into the run", run->name,
                     format_count(state->skipped).text);
    if (run->ended)
        return;
    if (strcmp(run_text(run, "state", ""), "running") == 0)
        catalog_note(catalog, "%s is still running, or its collector was stopped: this is the run so far", run->name);
    else
        catalog_note(catalog, "%s: the input stops before the run's end, after %s events", run->name,
                     format_count(run->events).text);
}

void runs_review(const runs_t *runs, catalog_t *catalog)
{
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_state_t *const state = runs->all.items[i];
        review(state, catalog);
        if (!runs->live)
            review_extent(state, catalog);
        if (runs->all.count > 1 && !state->start_ns)
            catalog_note(catalog,
                         "%s: without run.json or `run_info` its start is unknown, so its times may not line up with "
                         "the other runs'",
                         state->run.name);
        if (state->start_ns &&
            strcmp(run_text(&state->run, "host", ""), run_text(&runs->all.items[0]->run, "host", "")) != 0)
            catalog_note(catalog,
                         "the runs are from several hosts, and line up only as well as those hosts' clocks did");
    }
}
