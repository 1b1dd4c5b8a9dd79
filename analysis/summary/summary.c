#include "analysis/summary/summary.h"

#include "analysis/read/snapshot.h"
#include "analysis/read/text.h"
#include "base/alloc.h"

#include <math.h>

#include <string.h>

const naming_t phase_names[PHASE_COUNT] = {
    [PHASE_WORK] = {"work", "work"},
    [PHASE_OFF_CPU] = {"off_cpu", "off-CPU"},
    [PHASE_HANDLER] = {"handler", "handler"},
    [PHASE_GUARD] = {"guard", "guard"},
    [PHASE_ASSIGNER] = {"assigner", "assigner"},
    [PHASE_LOOP] = {"loop", "loop"},
    [PHASE_SPIN] = {"spinning", "spinning"},
    [PHASE_IDLE] = {"idle", "idle"},
    [PHASE_STALL] = {"stall", "stall"},
    [PHASE_UNKNOWN] = {"unknown", "unknown"},
    [PHASE_BETWEEN] = {"between", "between units"},
};

const naming_t segment_names[SEGMENT_KIND_COUNT] = {
    [SEGMENT_WORK] = {"work", "work"},
    [SEGMENT_OFF_CPU] = {"off_cpu", "off-CPU"},
    [SEGMENT_SCHEDULER] = {"scheduler", "in the scheduler"},
    [SEGMENT_READY] = {"ready", "waiting for a core"},
    [SEGMENT_BLOCKED] = {"blocked", "blocked"},
    [SEGMENT_SPINNING] = {"spinning", "spinning"},
    [SEGMENT_UNKNOWN] = {"unknown", "unknown"},
};

const naming_t spread_names[SPREAD_BETWEEN] = {
    [SPREAD_UNIT] = {"unit", "unit length"},
    [SPREAD_DELAY] = {"scheduling_delay", "scheduling delay"},
    [SPREAD_HANDLER] = {"handler", "handler time"},
    [SPREAD_GUARD] = {"guard", "guard wait"},
};

/* What recording costs: an event in reads of the clock, and a reading of the counters in nanoseconds. */

figure_t format_share(double share)
{
    figure_t figure;
    const double percent = 100 * share;
    snprintf(figure.text, sizeof figure.text, "%.*f%%",
             (percent >= 0.05 && percent < 9.95) || (percent >= 99.5 && percent < 99.95), percent);
    return figure;
}

char *place_label(const input_t *input, const run_t *run, const char *kind, uint32_t number)
{
    if (input_run_count(input) == 1)
        return xprintf("%s %u", kind, number);
    return run->rank >= 0 ? xprintf("rank %d %s %u", run->rank, kind, number)
                          : xprintf("%s %s %u", run->name, kind, number);
}

static const run_t *run_at(const summary_t *summary, size_t index)
{
    return input_run(summary->tally->input, index);
}

static char *make_title(const summary_t *summary)
{
    const size_t count = input_run_count(summary->tally->input);
    if (summary_snapshot_run(summary)) /* which stands for all its runs */
        return xstrdup(summary_snapshot_run(summary)->name);
    for (size_t i = 0; i < count; i++) {
        const cJSON *const command = cJSON_GetObjectItemCaseSensitive(
            cJSON_GetObjectItemCaseSensitive(run_at(summary, i)->info, "job"), "command");
        const char *const program = cJSON_GetStringValue(cJSON_GetArrayItem(command, 0));
        if (run_at(summary, i)->is_kernel && !run_at(summary, i)->is_companion && program)
            return text_printable(text_of(basename(program)));
    }
    if (count == 1)
        return xstrdup(run_at(summary, 0)->name);
    return count ? xprintf("%s and %zu more", run_at(summary, 0)->name, count - 1) : xstrdup("no run");
}

const run_t *summary_snapshot_run(const summary_t *summary)
{
    const run_t *found = NULL;
    for (size_t i = 0; i < input_run_count(summary->tally->input); i++) {
        const run_t *const run = run_at(summary, i), trigger = {.info = snapshot_triggers(snapshot_in(run->info))};
        if (snapshot_in(run->info) && strcmp(run_text(&trigger, "run", ""), run_text(run, "snapshot.of", "")) == 0)
            return run;
        if (snapshot_in(run->info) && (!found || found->is_kernel))
            found = run;
    }
    return found;
}

static int by_place(const void *left, const void *right)
{
    const lane_t *const a = &((const thread_row_t *)left)->lane, *const b = &((const thread_row_t *)right)->lane;
    if (a->run != b->run)
        return a->run->rank != b->run->rank ? COMPARE(a->run->rank, b->run->rank)
                                            : COMPARE(a->run->index, b->run->index);
    const uint32_t core_a = a->moved ? NO_CORE : a->core, core_b = b->moved ? NO_CORE : b->core;
    return core_a != core_b ? COMPARE(core_a, core_b) : COMPARE(a->tid, b->tid);
}

/* The rows from `first` to below `end` are one run's. They go by their cores if each has one to itself. */
static void label_rows(summary_t *summary, size_t first, size_t end)
{
    thread_row_t *const rows = summary->rows.items;
    bool are_cores = true;
    for (size_t i = first; i < end; i++)
        are_cores &= rows[i].lane.schedules && !rows[i].lane.moved && rows[i].lane.core != NO_CORE &&
                     (i == first || rows[i].lane.core != rows[i - 1].lane.core);
    for (size_t i = first; i < end; i++) {
        thread_row_t *const row = &rows[i];
        row->is_core = are_cores;
        if (row->lane.index >= TALLY_MOST_THREADS - 1)
            row->label = xstrdup("later threads");
        else if (row->lane.pid)
            row->label = xprintf("%s %u", *row->name ? row->name : "thread", row->lane.tid);
        else
            row->label = place_label(summary->tally->input, row->lane.run, are_cores ? "core" : "thread",
                                     are_cores ? row->lane.core : row->lane.tid);
    }
}

static void add_rows(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    bool any_schedules = false;
    for (size_t i = 0; i < tally->threads.count; i++)
        any_schedules |= tally->threads.items[i].lane.schedules;

    for (size_t i = 0; i < tally->threads.count; i++) {
        const thread_sums_t *const thread = &tally->threads.items[i];
        if (!thread->lane.run || (any_schedules && !thread->lane.schedules && !thread->ns[PHASE_STALL]))
            continue;
        const double pid = thread->lane.pid ? thread->lane.pid : run_number(thread->lane.run, "pid", 0);
        thread_row_t row = {.lane = thread->lane, .pid = pid > 0 && pid < UINT32_MAX ? (uint32_t)pid : 0};
        row.name =
            thread->lane.name ? input_name(tally->input, thread->lane.name) : run_text(thread->lane.run, "program", "");
        for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
            const size_t shown = phase == PHASE_BETWEEN ? PHASE_UNKNOWN : phase;
            row.ns[shown] += thread->ns[phase];
            summary->ns[shown] += thread->ns[phase];
            row.total_ns += thread->ns[phase];
        }
        summary->between_ns += thread->ns[PHASE_BETWEEN];
        summary->thread_ns += row.total_ns;
        VECTOR_PUSH(&summary->rows, row);
    }
    VECTOR_SORT(&summary->rows, by_place);
    for (size_t first = 0, end = 1; end <= summary->rows.count; end++) {
        if (end == summary->rows.count || summary->rows.items[end].lane.run != summary->rows.items[first].lane.run) {
            label_rows(summary, first, end);
            first = end;
        }
    }
}

static void find_what_was_measured(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    bool *const measured = summary->measured;
    measured[PHASE_WORK] = model_saw(totals, TT_WORK_START) || totals->kernel;
    measured[PHASE_OFF_CPU] = measured[PHASE_WORK] && totals->has_cpu_time;
    measured[PHASE_HANDLER] = model_saw(totals, TT_APP_RESPONDER_START);
    measured[PHASE_GUARD] = model_saw(totals, TT_APP_RESPONDER_INVOCATION_START);
    measured[PHASE_ASSIGNER] = model_saw(totals, TT_ASSIGNER_START);
    measured[PHASE_IDLE] = model_saw(totals, TT_IDLE_START) || totals->kernel || measured[PHASE_ASSIGNER];
    measured[PHASE_LOOP] = model_saw(totals, TT_HW_RESPONDER_INVOCATION_START);
    measured[PHASE_STALL] = measured[PHASE_UNKNOWN] = true;
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        measured[phase] |= summary->ns[phase] != 0;
    summary->knows_ready = totals->idle_ready_ns || (summary->tally->spreads[SPREAD_DELAY].count &&
                                                     (model_saw(totals, TT_IDLE_START) || measured[PHASE_ASSIGNER]));
    summary->knows_blocked = model_saw(totals, TT_BLOCK) || measured[PHASE_HANDLER];
}

static void find_overhead(summary_t *summary)
{
    const uint64_t *const ns = summary->ns;
    const histogram_t *const gaps = &summary->tally->spreads[SPREAD_BETWEEN];
    summary->overhead_ns = NOT_MEASURED;
    if (summary->totals->kernel && !summary->totals->has_tasks)
        return;
    if (summary->units && (model_saw(summary->totals, TT_IDLE_START) || summary->measured[PHASE_ASSIGNER])) {
        summary->overhead_ns =
            (ns[PHASE_HANDLER] + ns[PHASE_GUARD] + ns[PHASE_ASSIGNER] + ns[PHASE_LOOP] + summary->between_ns) /
            summary->units;
    } else if (gaps->count) {
        summary->overhead_ns = histogram_quantile(gaps, 0.5);
        summary->overhead_is_median = true;
    }
}

static void estimate_tracing(summary_t *summary)
{
    cost_t all = {0};
    bool is_known = true;
    for (size_t i = 0; i < summary->tally->runs.count; i++) {
        const run_sums_t *const sums = &summary->tally->runs.items[i];
        const cost_t cost = cost_of_run(summary->tally->input, run_at(summary, i), &sums->cost, sums->events);
        is_known &= cost.program_ns >= 0;
        all = (cost_t){all.program_ns + cost.program_ns, all.collector_ns + cost.collector_ns};
    }
    summary->tracing_ns = is_known ? (uint64_t)fmin(all.program_ns, 0x1p62) : NOT_MEASURED;
    summary->collector_ns = all.collector_ns >= 1 ? (uint64_t)fmin(all.collector_ns, 0x1p62) : NOT_MEASURED;
    const uint64_t resting_ns = summary->ns[PHASE_IDLE] + summary->ns[PHASE_OFF_CPU] + summary->ns[PHASE_STALL];
    summary->busy_ns = min_u64(elapsed(resting_ns, summary->thread_ns), summary->wall_ns * max_u64(summary->cores, 1));
}

/* A thread can work on a core and leave it again between two events. The spare ring comes after the last CPU's. */
static uint64_t fewest_cores_for_the_work(const summary_t *summary)
{
    if (!summary->totals->has_cpu_time || input_run_count(summary->tally->input) != 1)
        return 0;
    const double needed = share_of(summary->ns[PHASE_WORK], summary->wall_ns) + 0.95;
    return (uint64_t)fmax(0, fmin(fmin(needed, UINT16_MAX), run_number(run_at(summary, 0), "rings.spare", 0)));
}

/* Without the kernel's word, those on which it recorded anything; on several hosts, each rank has its own. */
static uint32_t count_cores(const summary_t *summary)
{
    uint64_t ranks = 0, highest = 0;
    for (size_t i = 0; i < input_run_count(summary->tally->input); i++) {
        const int32_t rank = run_at(summary, i)->rank;
        ranks += rank >= 0;
        highest = max_u64(highest, rank >= 0 ? (uint64_t)rank : 0);
    }
    ranks = min_u64(ranks, highest + 1);
    const uint64_t used = max_u64(summary->tally->core_count, fewest_cores_for_the_work(summary));
    return (uint32_t)max_u64(1, summary->totals->cpus ? summary->totals->cpus : max_u64(ranks, used));
}

static int by_moment(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint32_t count_crew(const summary_t *summary)
{
    VECTOR(uint64_t) moments = {0}; /* twice the time, and 1 more for a start */
    for (size_t i = 0; i < summary->rows.count; i++) {
        const thread_row_t *const row = &summary->rows.items[i];
        /* Time that is spent waiting for a core says nothing either way. */
        if (row->ns[PHASE_WORK] <= (row->total_ns - row->ns[PHASE_OFF_CPU]) / 50 ||
            row->ns[PHASE_WORK] <= summary->ns[PHASE_WORK] / summary->rows.count / 20)
            continue;
        VECTOR_PUSH(&moments, 2 * row->lane.first_ts + 1);
        VECTOR_PUSH(&moments, 2 * (row->lane.first_ts + row->total_ns));
    }
    VECTOR_SORT(&moments, by_moment);
    uint32_t alive = 0, most = 0;
    for (size_t i = 0; i < moments.count; i++) {
        alive = moments.items[i] & 1 ? alive + 1 : alive - (alive > 0);
        most = (uint32_t)max_u64(most, alive);
    }
    VECTOR_FREE(&moments);
    return most;
}

/* The order in which a lock changed hands is no dependency, but the work under it is serial in any order. */
static void find_bound(summary_t *summary)
{
    summary->serial_ns = path_longest_work_ns(summary->tally->path);
    for (size_t i = 0; i < summary->locks.count; i++)
        summary->serial_ns = max_u64(summary->serial_ns, summary->locks.items[i].work_ns);
    /* Estimates of CPU time can put these a little past their limits; the invariants mind more than that. */
    const uint64_t limit = min_u64(summary->wall_ns, summary->ns[PHASE_WORK]);
    summary->longest_ns = min_u64(path_longest_work_ns(summary->tally->path), limit);
    summary->parallelism = share_of(summary->ns[PHASE_WORK], min_u64(summary->serial_ns, limit));
}

summary_t *summary_new(const tally_t *tally)
{
    summary_t *const summary = xcalloc(1, sizeof *summary);
    summary->tally = tally;
    summary->totals = model_totals(tally->model);
    summary->title = make_title(summary);
    summary->wall_ns = summary->totals->end - summary->totals->start;
    summary->cycles = input_counter(tally->input, "cycles");
    summary->instructions = input_counter(tally->input, "instructions");
    summary->cpu_time = input_counter(tally->input, "task-clock");
    add_rows(summary);
    summary->stall_ns = summary->ns[PHASE_STALL] + summary->totals->covered_stall_ns;
    summary->cores = count_cores(summary);
    summary->crew = count_crew(summary);
    find_what_was_measured(summary);
    summary_add_sites(summary);
    summary_add_spans(summary);
    find_overhead(summary);
    estimate_tracing(summary);
    profile_make(&summary->profile, tally);
    summary_add_mpi(summary);
    summary_add_marks(summary);
    summary_add_locks(summary);
    summary_add_openmp(summary);
    find_bound(summary);
    summary_check_invariants(summary);
    outlook_start(summary);
    if (tally->options.explores)
        outlook_explore(summary);
    summary_add_findings(summary);
    summary_add_notes(summary);
    return summary;
}

static void free_entries(entries_t *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->items[i].label);
        histogram_free(&entries->items[i].sums.lengths);
    }
    VECTOR_FREE(entries);
}

void summary_free(summary_t *summary)
{
    for (size_t i = 0; i < summary->rows.count; i++)
        free(summary->rows.items[i].label);
    for (size_t i = 0; i < summary->findings.count; i++)
        free(summary->findings.items[i].text);
    for (size_t i = 0; i < summary->notes.count; i++)
        free(summary->notes.items[i]);
    for (size_t i = 0; i < summary->locks.count; i++) {
        free(summary->locks.items[i].label);
        VECTOR_FREE(&summary->locks.items[i].holders);
        VECTOR_FREE(&summary->locks.items[i].waiters);
    }
    for (size_t i = 0; i < summary->violations.count; i++)
        free(summary->violations.items[i]);
    VECTOR_FREE(&summary->locks);
    VECTOR_FREE(&summary->violations);
    VECTOR_FREE(&summary->marks);
    VECTOR_FREE(&summary->gauges);
    VECTOR_FREE(&summary->site_of_label);
    profile_free(&summary->profile);
    openmp_summary_free(&summary->openmp);
    outlook_free(&summary->outlook);
    free_entries(&summary->sites);
    free_entries(&summary->spans);
    VECTOR_FREE(&summary->rows);
    VECTOR_FREE(&summary->path_sites);
    VECTOR_FREE(&summary->ranks);
    VECTOR_FREE(&summary->mpi.waits);
    VECTOR_FREE(&summary->mpi.traffic);
    VECTOR_FREE(&summary->findings);
    VECTOR_FREE(&summary->notes);
    free(summary->title);
    free(summary);
}

double entry_ipc(const summary_t *summary, const entry_t *entry)
{
    const sums_t *const sums = &entry->sums;
    if (!sums_have_counter(sums, summary->cycles) || !sums_have_counter(sums, summary->instructions))
        return 0;
    return share_of(sums->counters[summary->instructions], sums->counters[summary->cycles]);
}
