#include "analysis/read/runs.h"

#include "base/alloc.h"
#include "base/minmax.h"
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

bool info_is_kernel(const cJSON *info)
{
    return find(&(run_t){.info = info}, "annotations.kernel") != NULL;
}

run_ledger_t *runs_add(runs_t *runs, text_t name)
{
    run_ledger_t *const ledger = xcalloc(1, sizeof *ledger);
    ledger->run = (run_t){.index = (uint32_t)runs->all.count, .name = text_printable(name), .rank = -1};
    VECTOR_PUSH(&runs->all, ledger);
    return ledger;
}

void runs_free(runs_t *runs)
{
    for (size_t i = 0; i < runs->all.count; i++) {
        run_ledger_t *const ledger = runs->all.items[i];
        cJSON_Delete((cJSON *)ledger->run.info);
        free((char *)ledger->run.name);
        free((char *)ledger->folder);
        VECTOR_FREE(&ledger->next_seq);
        free(ledger);
    }
    VECTOR_FREE(&runs->all);
    free(runs->clocks);
}

/* A run is placed once, so that its time never jumps. */
static void place(runs_t *runs, run_ledger_t *ledger)
{
    uint64_t start = 0;
    if (ledger->start_ns || ledger->run.events ||
        !tt_parse_count(run_text(&ledger->run, "start.unix_ns", ""), &start) || start == 0 || start >> 62)
        return;
    ledger->start_ns = (int64_t)start;
    if (!runs->origin_ns || (ledger->start_ns < runs->origin_ns && !runs->origin_is_fixed))
        runs->origin_ns = ledger->start_ns;
    ledger->run.offset_ns = ledger->start_ns - runs->origin_ns;
}

void runs_align(runs_t *runs)
{
    for (size_t i = 0; runs->aligned_ns != runs->origin_ns && i < runs->all.count; i++)
        if (runs->all.items[i]->start_ns)
            runs->all.items[i]->run.offset_ns = runs->all.items[i]->start_ns - runs->origin_ns;
    runs->aligned_ns = runs->origin_ns;
}

bool runs_describe(runs_t *runs, run_ledger_t *ledger, cJSON *info, catalog_t *catalog, const char *label)
{
    run_t *const run = &ledger->run;
    cJSON_Delete((cJSON *)run->info);
    run->info = info;
    ledger->layout = 0;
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
    run->is_kernel = info_is_kernel(info);
    place(runs, ledger);
    const cJSON *const counters = find(run, "counters");
    for (const cJSON *counter = counters ? counters->child : NULL; counter; counter = counter->next) {
        const char *const name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(counter, "name"));
        if (name)
            catalog_add_counter(catalog, text_of(name));
    }
    return true;
}

char *run_identity(const cJSON *info)
{
    const run_t run = {.info = info};
    const char *const id = run_text(&run, "id", NULL);
    return id ? xprintf("%s %s %s", id, run_text(&run, "host", ""), run_text(&run, "start.unix_ns", "")) : NULL;
}

bool run_is_same(const cJSON *info, const cJSON *other)
{
    char *const a = run_identity(info), *const b = run_identity(other);
    const bool is_same = a && b && strcmp(a, b) == 0;
    free(a);
    free(b);
    return is_same;
}

void run_count_late(run_ledger_t *ledger)
{
    ledger->late++;
    ledger->late_in_a_row = ledger->late_behind == ledger->latest_ts ? ledger->late_in_a_row + 1 : 1;
    ledger->late_behind = ledger->latest_ts;
    ledger->most_late_in_a_row = max_u64(ledger->most_late_in_a_row, ledger->late_in_a_row);
}
