#include "analysis/read/review.h"

#include "analysis/read/clocks.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/map.h"
#include "base/minmax.h"

#include <inttypes.h>

#define COUNT(number) format_count(number).text

/* A stalled core makes a single event late, and seldom. */
enum { FEW_LATE = 16, FEW_LATE_IN_A_ROW = 8 };

static uint64_t whole_number(double number)
{
    return number > 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static void review_order(const run_ledger_t *ledger, catalog_t *catalog)
{
    const run_t *const run = &ledger->run;
    if (run->missing)
        catalog_note(catalog, "%s: `seq` skips %s events that no `lost` line accounts for, %s", run->name,
                     COUNT(run->missing),
                     ledger->lacks_parts ? "since parts were not read"
                     : ledger->has_parts ? "so the last closed part is missing, or the input was filtered"
                                         : "so the input was filtered");
    if ((ledger->late > FEW_LATE && ledger->late > run->events / 10) ||
        (ledger->most_late_in_a_row > FEW_LATE_IN_A_ROW && !run->is_kernel))
        catalog_note(catalog,
                     "%s: %s events are out of time order, so figures that span cores may be wrong. Sort the lines by "
                     "`ts`",
                     run->name, COUNT(ledger->late));
}

/* A filter can take out a whole core, or the last events of each, and leave no gap. */
static void review_totals(const run_ledger_t *ledger, catalog_t *catalog)
{
    const run_t *const run = &ledger->run;
    const uint64_t written = whole_number(run_number(run, "totals.written", 0));
    if (written > run->events + run->missing + ledger->skipped)
        catalog_note(catalog, "%s: the input has %s of the %s events that run.json counts, %s", run->name,
                     COUNT(run->events), COUNT(written),
                     ledger->lacks_parts ? "since parts were not read"
                     : run->ended        ? "so it was filtered"
                                         : "so it was filtered or cut");
    else if (written && run->events > written && run_number(run, "totals.lost_retention", 0) == 0)
        catalog_note(catalog,
                     "%s: the input has %s events, but run.json counts %s: lines were repeated, or that file is "
                     "another run's",
                     run->name, COUNT(run->events), COUNT(written));
}

static void review_extent(const run_ledger_t *ledger, catalog_t *catalog)
{
    const run_t *const run = &ledger->run;
    const bool is_running = strcmp(run_text(run, "state", ""), "running") == 0;
    if (ledger->skipped)
        catalog_note(catalog, "%s: the input starts %s events into the run", run->name, COUNT(ledger->skipped));
    if (!run->ended && is_running)
        catalog_note(catalog, "%s is still running, or its collector was stopped: this is the run so far", run->name);
    else if (!run->ended)
        catalog_note(catalog, "%s: the input stops before the run's end, after %s events", run->name,
                     COUNT(run->events));
    if (!is_running)
        review_totals(ledger, catalog);
}

static void review_facts(const runs_t *runs, const run_ledger_t *ledger, catalog_t *catalog)
{
    const run_t *const run = &ledger->run;
    if (!run->info)
        catalog_note(
            catalog,
            "%s was read without the run's run.json, so its sites stay raw, and it is not known whether all its "
            "events are there, or which adapter and detail recorded them. Name that file after the input",
            run->name);
    if (runs->all.count > 1 && !ledger->start_ns)
        catalog_note(catalog,
                     "%s: without run.json or `run_info` its start is unknown, so its times may not line up with the "
                     "other runs'",
                     run->name);
    if (cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(snapshot_in(run->info), "forgot_state")))
        catalog_note(catalog,
                     "%s: more was open at the snapshot's start than the collector could remember, so some spans, "
                     "waits and locks lack their beginnings",
                     run->name);
    const char *const stopped = run_text(run, "annotations.adapter.stopped", NULL);
    if (stopped)
        catalog_note(catalog, "%s: its adapter stopped recording, so what came after is missing: %s", run->name,
                     stopped);
}

/* Each run of a job may have the list, as it stood when the run ended. */
static void review_untraced(const runs_t *runs, catalog_t *catalog)
{
    intern_t jobs = {0}, causes = {0};
    map_t most = MAP_OF(uint64_t); /* (job, cause) -> count */
    VECTOR(uint64_t) sums = {0};   /* by cause */
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_t *const run = &runs->all.items[i]->run;
        const cJSON *const list = cJSON_GetObjectItemCaseSensitive(run->info, "untraced");
        for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
            const run_t entry = {.info = item};
            const uint32_t cause = intern_printable(&causes, text_of(run_text(&entry, "cause", "")));
            uint64_t *const known = map_get(&most, intern_printable(&jobs, text_of(run_job(run))), cause);
            const uint64_t more = elapsed(*known, whole_number(run_number(&entry, "count", 0)));
            *known += more;
            *VECTOR_AT(&sums, cause) += more;
        }
    }
    for (uint32_t cause = 0; cause < sums.count; cause++)
        if (sums.items[cause])
            catalog_note(catalog, "%s of the job's processes %s not traced, and %s missing here: %s",
                         COUNT(sums.items[cause]), sums.items[cause] == 1 ? "was" : "were",
                         sums.items[cause] == 1 ? "is" : "are",
                         cause ? intern_text(&causes, cause) : "no cause is given");
    VECTOR_FREE(&sums);
    map_free(&most);
    intern_free(&causes);
    intern_free(&jobs);
}

typedef struct {
    uint64_t start, end;
} period_t;

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const period_t *)a)->start, ((const period_t *)b)->start);
}

/* Jobs that overlap may well belong together, as when mpirun starts `ticktrail run` for each rank. */
static void review_jobs(const runs_t *runs, catalog_t *catalog)
{
    intern_t ids = {0};
    VECTOR(period_t) jobs = {0}; /* by id - 1 */
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_ledger_t *const ledger = runs->all.items[i];
        const uint32_t id =
            ledger->was_found && ledger->start_ns ? intern_printable(&ids, text_of(run_job(&ledger->run))) : 0;
        const uint64_t start = (uint64_t)ledger->run.offset_ns;
        if (id > jobs.count)
            VECTOR_PUSH(&jobs, (period_t){start, start});
        if (id)
            jobs.items[id - 1] = (period_t){min_u64(jobs.items[id - 1].start, start),
                                            max_u64(jobs.items[id - 1].end, max_u64(start, ledger->latest_ts))};
    }
    VECTOR_SORT(&jobs, by_start);
    bool are_apart = false;
    for (uint64_t i = 0, end = 0; i < jobs.count; end = max_u64(end, jobs.items[i++].end))
        are_apart |= i > 0 && jobs.items[i].start > end;
    if (are_apart)
        catalog_note(
            catalog,
            "the folder holds %s jobs that ran at different times. They are read as one, with the time between "
            "them; `ticktrail ls` lists them, so that you can name one",
            COUNT(jobs.count));
    VECTOR_FREE(&jobs);
    intern_free(&ids);
}

/* Copies that planning cannot see, in a stream or without run.json. Two runs do not last the same nanoseconds. */
static void review_doubles(const runs_t *runs, catalog_t *catalog)
{
    map_t firsts = MAP_OF(const run_t *); /* by their events and length */
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_ledger_t *const ledger = runs->all.items[i];
        const run_t *const run = &ledger->run;
        const run_t **const first = map_get(&firsts, run->events, ledger->latest_ts - (uint64_t)run->offset_ns);
        if (!*first)
            *first = run;
        else if (ledger->latest_ts && (!run->info || !(*first)->info || run_is_same(run->info, (*first)->info)))
            catalog_note(catalog, "%s seems to be a copy of %s, so its events are counted twice", run->name,
                         (*first)->name);
    }
    map_free(&firsts);
}

static void review_ranks(const runs_t *runs, catalog_t *catalog)
{
    map_t ranks = MAP_OF(bool);
    uint64_t highest = 0, absent = 0;
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_ledger_t *const ledger = runs->all.items[i];
        if (ledger->run.rank >= 0 && ledger->was_found) {
            map_get(&ranks, (uint64_t)ledger->run.rank, 0);
            highest = max_u64(highest, (uint64_t)ledger->run.rank);
        }
    }
    while (map_find(&ranks, absent, 0))
        absent++;
    if (ranks.count > 1 && absent < highest)
        catalog_note(catalog,
                     "the folder has only %s of the ranks up to %" PRIu64 "; the first that it lacks is %" PRIu64,
                     COUNT(ranks.count), highest, absent);
    map_free(&ranks);
}

void review_runs(const runs_t *runs, catalog_t *catalog)
{
    for (size_t i = 0; i < runs->all.count; i++) {
        review_order(runs->all.items[i], catalog);
        if (!runs->live)
            review_extent(runs->all.items[i], catalog);
        review_facts(runs, runs->all.items[i], catalog);
    }
    review_untraced(runs, catalog);
    review_jobs(runs, catalog);
    review_doubles(runs, catalog);
    review_ranks(runs, catalog);
    clocks_review(runs, catalog);
}
