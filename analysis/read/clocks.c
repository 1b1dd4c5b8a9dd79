#include "analysis/read/clocks.h"

#include "analysis/read/clock_doubt.h"
#include "analysis/read/clock_fit.h"
#include "analysis/read/clock_survey.h"
#include "base/alloc.h"
#include "base/format.h"

/* Runs share a clock if they share a boot, as containers do. A run that names no boot goes by its host's name. */
typedef struct {
    intern_t keys, names;
    VECTOR(const char *) boots;   /* by name */
    VECTOR(const run_t *) firsts; /* by host; those with ranks come first, and the lowest rank's is 0 */
    size_t with_ranks;
} hosts_t;

static const char **boot_of_name(hosts_t *hosts, const run_t *run)
{
    const char *const name = run_text(run, "host", "");
    const uint32_t id = intern(&hosts->names, name, strlen(name));
    return VECTOR_AT(&hosts->boots, id);
}

/* From 1; 0 if the run does not say. */
static uint32_t host_of(hosts_t *hosts, const run_ledger_t *ledger)
{
    const run_t *const run = &ledger->run;
    const char *const boot = run_text(run, "boot_id", *boot_of_name(hosts, run));
    const char *const key = boot ? boot : run_text(run, "host", "");
    const uint32_t host = ledger->start_ns ? intern(&hosts->keys, key, strlen(key)) : 0;
    if (host > hosts->firsts.count)
        VECTOR_PUSH(&hosts->firsts, run);
    return host;
}

static hosts_t hosts_of(const runs_t *runs)
{
    hosts_t hosts = {0};
    const run_ledger_t *lowest = NULL;
    for (size_t i = 0; i < runs->all.count; i++) {
        const run_ledger_t *const ledger = runs->all.items[i];
        const char **const boot = boot_of_name(&hosts, &ledger->run);
        *boot = run_text(&ledger->run, "boot_id", *boot);
        if (ledger->start_ns && run_is_rank(&ledger->run) && (!lowest || ledger->run.rank < lowest->run.rank))
            lowest = ledger;
    }
    if (lowest)
        host_of(&hosts, lowest);
    for (size_t i = 0; i < runs->all.count; i++)
        if (run_is_rank(&runs->all.items[i]->run))
            host_of(&hosts, runs->all.items[i]);
    hosts.with_ranks = hosts.firsts.count;
    for (size_t i = 0; i < runs->all.count; i++)
        host_of(&hosts, runs->all.items[i]);
    return hosts;
}

static void hosts_free(hosts_t *hosts)
{
    intern_free(&hosts->keys);
    intern_free(&hosts->names);
    VECTOR_FREE(&hosts->boots);
    VECTOR_FREE(&hosts->firsts);
}

static const char *name_of(const hosts_t *hosts, size_t host)
{
    return run_text(hosts->firsts.items[host], "host", "a host");
}

static figure_t duration(double ns)
{
    return format_duration((uint64_t)fmin(fabs(ns), 0x1p63));
}

static double start_move(const host_clock_t *clock)
{
    return (double)((__int128)clock->placed_ns - clock->base_ns) + clock->knots[0];
}

static char *describe_moves(const runs_t *runs, const hosts_t *hosts)
{
    double most_rise = 0;
    size_t farthest = 1;
    for (size_t host = 1; host < runs->clock_count; host++) {
        const host_clock_t *const clock = &runs->clocks[host];
        farthest = fabs(start_move(clock)) > fabs(start_move(&runs->clocks[farthest])) ? host : farthest;
        for (uint32_t piece = 0; piece < clock->pieces; piece++)
            most_rise = fmax(most_rise, fabs(clock->knots[piece + 1] - clock->knots[piece]));
    }
    const double ns = start_move(&runs->clocks[farthest]);
    const bool are_two = runs->clock_count == 2;
    return xprintf("%s%s was %s %s %s, and %sdrifted by %s%.1f ppm", name_of(hosts, farthest),
                   are_two ? "" : ", the farthest,", duration(ns).text, ns > 0 ? "behind" : "ahead of",
                   name_of(hosts, 0), are_two ? "" : "they ", are_two && runs->clocks->pieces == 1 ? "" : "up to ",
                   ldexp(most_rise * 1e6, -(int)runs->clocks->piece_bits));
}

static void describe_ties(job_t *job, const hosts_t *hosts, const doubt_t *doubts)
{
    static const char *const causes[] = {
        [TIE_NONE] = "no message or collective ties it to another host",
        [TIE_ONE_WAY] = "no chain of messages leads both ways between it and the first rank's host",
        [TIE_MOSTLY_ONE_WAY] = "for most of the job its messages went one way only"};
    for (tie_t tie = TIE_NONE; tie < TIE_BOTH_WAYS; tie++) {
        size_t count = 0, first = 0;
        for (size_t host = 1; host < hosts->firsts.count; host++)
            if ((host < job->runs.clock_count ? doubts[host].tie : TIE_NONE) == tie && count++ == 0)
                first = host;
        if (count)
            catalog_note(
                &job->catalog,
                "the clock of %s%s%s%s could not be measured, since %s. %s, so waits between hosts may be wrong",
                name_of(hosts, first), count > 1 ? " (and " : "", count > 1 ? format_count(count - 1).text : "",
                count > 1 ? " more)" : "", causes[tie],
                tie == TIE_NONE ? "It is left as it was"
                                : "It is known only that no message arrives before it was sent");
    }
}

static void describe(job_t *job, const hosts_t *hosts, const bounds_t *bounds, fit_t fit)
{
    const runs_t *const runs = &job->runs;
    doubt_t *const doubts = clocks_doubt(runs->clocks, runs->clock_count, bounds);
    char *const moves = fit.is_moved ? describe_moves(runs, hosts) : NULL;
    double doubt_ns = -1;
    for (size_t host = 1; host < runs->clock_count; host++)
        doubt_ns = doubts[host].tie == TIE_BOTH_WAYS ? fmax(doubt_ns, doubts[host].ns) : doubt_ns;
    if (fit.early_ns)
        catalog_note(&job->catalog,
                     "the hosts' clocks could not be aligned, since the messages seem to contradict each other: on %s, "
                     "one is still %s earlier than it can be, so waits between hosts may be wrong. %s%s",
                     name_of(hosts, fit.early_host), format_duration(fit.early_ns).text,
                     moves ? "They were moved as if " : "They are left as they were", moves ? moves : "");
    else if (doubt_ns >= 0 && moves)
        catalog_note(&job->catalog, "the hosts' clocks were aligned from the messages, to within about %s: %s",
                     duration(doubt_ns).text, moves);
    else if (doubt_ns >= 0)
        catalog_note(&job->catalog,
                     "the hosts' clocks agree with the messages, to within about %s, and are left as they were",
                     duration(doubt_ns).text);
    else if (moves)
        catalog_note(&job->catalog, "the hosts' clocks were moved as if %s", moves);
    if (!fit.early_ns)
        describe_ties(job, hosts, doubts);
    free(moves);
    free(doubts);
}

/* Time 0 stays the start of the earliest run. A host without ranks keeps its distance from the reference. */
static void move_runs(runs_t *runs)
{
    __int128 earliest = INT64_MAX;
    for (size_t i = 0; i < runs->all.count; i++) {
        run_ledger_t *const ledger = runs->all.items[i];
        if (!ledger->start_ns)
            continue;
        ledger->clock = ledger->clock ? ledger->clock : &runs->clocks[0];
        ledger->wall_offset_ns = ledger->run.offset_ns;
        const __int128 start = clock_place(ledger->clock, ledger->wall_offset_ns - ledger->clock->base_ns);
        earliest = start < earliest ? start : earliest;
    }
    for (size_t host = 0; host < runs->clock_count; host++)
        runs->clocks[host].placed_ns = (int64_t)(runs->clocks[host].placed_ns - earliest);
    for (size_t i = 0; i < runs->all.count; i++) {
        run_ledger_t *const ledger = runs->all.items[i];
        if (ledger->clock)
            ledger->run.offset_ns = (int64_t)clock_correct(ledger->clock, (uint64_t)ledger->wall_offset_ns);
    }
    runs->origin_is_fixed = true;
}

static bool align(job_t *job, const sources_t *sources, hosts_t *hosts)
{
    runs_t *const runs = &job->runs;
    runs->clocks = xcalloc(runs->clock_count = hosts->with_ranks, sizeof *runs->clocks);
    for (size_t i = 0; i < runs->all.count; i++) {
        const uint32_t host = host_of(hosts, runs->all.items[i]);
        runs->all.items[i]->clock = host && host <= runs->clock_count ? &runs->clocks[host - 1] : NULL;
    }
    bounds_t bounds = bounds_new();
    const survey_status_t status = survey_job(job, sources, &bounds);
    fit_t fit = {0};
    if (status == SURVEY_AMBIGUOUS) {
        catalog_note(&job->catalog,
                     "the hosts' clocks could not be aligned, since a rank occurs twice. Name the runs of one job");
    } else if (status != SURVEY_FAILED) {
        fit = clocks_fit(runs->clocks, runs->clock_count, &bounds);
        describe(job, hosts, &bounds, fit);
    }
    if (status == SURVEY_PARTIAL)
        catalog_note(&job->catalog, "some messages were not compared with the hosts' clocks, since events are "
                                    "missing or too many were under way, and may seem to arrive before they were sent");
    if (fit.is_moved)
        move_runs(runs);
    for (size_t i = 0; !fit.is_moved && i < runs->all.count; i++)
        runs->all.items[i]->clock = NULL;
    bounds_free(&bounds);
    return status != SURVEY_FAILED;
}

bool clocks_align(job_t *job, const sources_t *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i]->fd >= 0 && fd_is_stream(sources->items[i]->fd))
            return true;
    hosts_t hosts = hosts_of(&job->runs);
    const bool fine = hosts.with_ranks < 2 || align(job, sources, &hosts);
    hosts_free(&hosts);
    return fine;
}

void clocks_review(const runs_t *runs, catalog_t *catalog)
{
    hosts_t hosts = hosts_of(runs);
    if (hosts.firsts.count > 1 && !runs->clocks)
        catalog_note(catalog, "the runs are from several hosts, and line up only as well as those hosts' clocks did%s",
                     hosts.with_ranks > 1
                         ? ". A stream, even a saved one, cannot be aligned from its messages: name the runs' folders"
                         : "");
    hosts_free(&hosts);
}
