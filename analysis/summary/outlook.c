#include "analysis/summary/summary.h"

#include "base/alloc.h"

#include <string.h>

#define TIME(ns) format_duration(ns).text

enum { MOST_FUNCTIONS = 3, MOST_LOCKS = 2 };

static void doubt(summary_t *summary, char *clause)
{
    VECTOR_PUSH(&summary->outlook.doubts, clause);
}

static const char *cause_of_miss(const summary_t *summary)
{
    const uint64_t *const ns = summary->path->ns, tenth = summary->wall_ns / 10;
    if (summary->outlook.replayed_ns > summary->wall_ns)
        return "the program did better than the replay's scheduler";
    if (summary->stall_ns > tenth)
        return "tracing stalled the program";
    if (ns[SEGMENT_OFF_CPU] > tenth)
        return "threads were preempted, or waited in calls that only `ticktrail profile` sees";
    if (ns[SEGMENT_SPINNING] > tenth)
        return "threads waited by spinning, which hides what they waited for";
    if (ns[SEGMENT_READY] > tenth && summary->totals->kernel)
        return "threads waited for cores that other programs had, or that the kernel left idle";
    return "part of the time is in nothing that was recorded";
}

static void find_doubts(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    const uint64_t replayed = summary->outlook.replayed_ns, measured = summary->wall_ns;
    if (totals->lost)
        doubt(summary, xprintf("%s events were lost", format_count(totals->lost).text));
    if (summary->violations.count)
        doubt(summary, xstrdup("the figures contradict each other"));
    if (totals->is_snapshot)
        doubt(summary, xstrdup("a snapshot is a window of a run, so no change would shorten it"));
    else if (totals->is_attached)
        doubt(summary, xstrdup("the recording ended before the program did, so no change would shorten it"));
    if (summary->profile.is_weighted || totals->unknown_wakers ||
        (!totals->dependencies && summary->tally->store.tasks.count > 2 && !totals->is_snapshot))
        doubt(summary, xstrdup("some wakers are unknown"));
    else if ((summary->ranks.count > 1 || totals->has_messages) && !summary->mpi.is_matched)
        doubt(summary, xstrdup("the MPI ranks' messages are not all matched"));
    else if (!totals->kernel && !totals->has_messages && input_run_count(summary->tally->input) > 1)
        doubt(summary, xstrdup("wakers in other processes are unknown without the kernel's events"));
    else if (summary->path->ns[SEGMENT_SPINNING] > measured / 10)
        doubt(summary, xstrdup("the wakers of threads that spin are unknown"));
    outlook_t *const outlook = &summary->outlook;
    outlook->can_predict = !outlook->doubts.count;
    if (totals->is_attached || totals->is_snapshot ||
        max_u64(replayed, measured) - min_u64(replayed, measured) <= measured / 10)
        return;
    const uint64_t unhindered = elapsed(summary->path->ns[SEGMENT_READY], measured);
    outlook->was_crowded_out =
        outlook->can_predict && totals->kernel && replayed < measured && replayed >= unhindered - unhindered / 10 &&
        replayed <= unhindered + summary->ns[PHASE_WORK] / summary->cores; /* which any fair scheduler achieves */
    doubt(summary, xprintf("a replay with no change takes %s rather than the measured %s, probably because %s",
                           TIME(replayed), TIME(measured), cause_of_miss(summary)));
}

static uint64_t predict(const summary_t *summary, scenario_t scenario)
{
    outcome_t outcome = replay(&summary->outlook.script, &scenario);
    outcome_free(&outcome);
    return outcome.wall_ns;
}

/* A unit's time in the scheduler is in its task's segments. This is the rest of the gap between two units. */
static uint64_t dispatch_cost(const summary_t *summary)
{
    if (!summary->totals->has_scheduler || summary->overhead_ns == NOT_MEASURED || !summary->units)
        return 0;
    return elapsed(summary->tally->store.scheduler_ns / summary->units, summary->overhead_ns);
}

void outlook_start(summary_t *summary)
{
    const store_t *const store = &summary->tally->store;
    outlook_t *const outlook = &summary->outlook;
    if (store->problem && summary->path)
        doubt(
            summary,
            xprintf("%s%s", store->problem,
                    summary->tally->options.most_steps ? " for this command; `ticktrail whatif` takes the time" : ""));
    if (!store->count || !summary->path)
        return;
    outlook->script = (script_t){store, .start = summary->totals->start, .dispatch_ns = dispatch_cost(summary),
                                 .cores = summary->cores, .window = summary->tally->options.model.window};
    for (size_t i = 0; i < summary->rows.count; i++)
        outlook->script.workers += summary->rows.items[i].lane.is_worker;
    script_prepare(&outlook->script, summary->totals->end);
    outlook->has_replay = true;
    outlook->replayed_ns = predict(summary, (scenario_t){0});
    find_doubts(summary);
}

/* Takes over the change's targets and the opportunity's texts. */
static void try_change(summary_t *summary, change_t change, opportunity_t opportunity)
{
    opportunity.kind = change.kind;
    opportunity.wall_ns = predict(summary, (scenario_t){.changes = &change, .change_count = 1});
    VECTOR_FREE(&change.targets);
    if (opportunity.wall_ns < summary->outlook.replayed_ns - summary->outlook.replayed_ns / 50) {
        VECTOR_PUSH(&summary->outlook.opportunities, opportunity);
        return;
    }
    free(opportunity.flag);
    free(opportunity.text);
}

static const char *quote_for(const char *name)
{
    return strpbrk(name, " <>()[]{}*&$") ? "'" : "";
}

static void try_function(summary_t *summary, const code_row_t *row, change_kind_t kind)
{
    const char *const name = row->frame->function;
    const char *const quote = quote_for(name);
    if (name[0] == '[') /* all that could not be named in a module */
        return;
    change_t change = {kind, .factor = 2};
    change_aim_at_function(summary, &change, name);
    try_change(
        summary, change,
        (opportunity_t){
            .subject = name,
            .frame = row->frame,
            .flag = xprintf(kind == CHANGE_FASTER ? "--faster %s%s=2%s" : "--parallel %s%s%s", quote, name, quote),
            .text = xprintf(kind == CHANGE_FASTER ? "%s twice as fast" : "%s spread over the idle cores", name)});
}

static int by_own_time(const void *left, const void *right, void *scope)
{
    const code_row_t *const a = *(code_row_t *const *)left, *const b = *(code_row_t *const *)right;
    return COMPARE(b->own_ns[*(scope_t *)scope], a->own_ns[*(scope_t *)scope]);
}

/* Where the cores are the limit, the hottest function matters even if it is not on the path. */
static void try_functions(summary_t *summary)
{
    code_rows_t rows = {0}, tried = {0};
    for (size_t i = 0; i < summary->profile.functions[IN_ALL].count; i++)
        VECTOR_PUSH(&rows, summary->profile.functions[IN_ALL].items[i]);
    for (scope_t scope = SCOPES; rows.count && scope-- > 0;) {
        qsort_r(rows.items, rows.count, VECTOR_ITEM_SIZE(&rows), by_own_time, &scope);
        for (size_t i = 0; i < rows.count && i < MOST_FUNCTIONS && rows.items[i]->own_ns[scope] > summary->wall_ns / 25;
             i++) {
            bool is_new = true;
            for (size_t j = 0; j < tried.count; j++)
                is_new &= tried.items[j]->frame->function != rows.items[i]->frame->function;
            if (!is_new)
                continue;
            VECTOR_PUSH(&tried, rows.items[i]);
            try_function(summary, rows.items[i], CHANGE_FASTER);
            if (scope == ON_PATH && i == 0)
                try_function(summary, rows.items[i], CHANGE_PARALLEL);
        }
    }
    VECTOR_FREE(&rows);
    VECTOR_FREE(&tried);
}

static char *name_for_flag(const site_t *frame)
{
    return frame->file ? xprintf("%s:%u", basename(frame->file), frame->line) : xstrdup(frame->raw);
}

/* Whether other work ends at its line too, as a parallel region's body does where the serial work before it ends. */
static bool shares_place(const summary_t *summary, const entry_t *entry, const char *place)
{
    bool is_shared = false;
    for (size_t i = 0; i < summary->sites.count && !is_shared; i++) {
        const entry_t *const other = &summary->sites.items[i];
        if (!other->site || other->sums.total_ns <= entry->path_work_ns / 100 ||
            !strcmp(other->request, entry->request))
            continue;
        char *const others = name_for_flag(other->site);
        is_shared = strcmp(others, place) == 0;
        free(others);
    }
    return is_shared;
}

static void try_site(summary_t *summary, const entry_t *entry)
{
    char *const place = entry->role == ROLE_STARTUP ? xstrdup("adapter.startup") : name_for_flag(entry->site);
    const bool names_call = shares_place(summary, entry, place);
    char *const name = names_call ? xprintf("%s@%s", place, entry->request) : xstrdup(place);
    change_t change = {CHANGE_FASTER, .factor = 2};
    char *const problem = change_aim(summary, &change, name);
    if (!problem)
        try_change(
            summary, change,
            (opportunity_t){.subject = entry,
                            .frame = entry->site,
                            .flag = xprintf("--faster %s%s=2%s", quote_for(name), name, quote_for(name)),
                            .text = xprintf("%s%s%s%s twice as fast", work_before(summary, entry), work_place(entry),
                                            names_call ? " " : "", names_call ? entry->request : "")});
    free(problem);
    free(name);
    free(place);
}

static void try_sites(summary_t *summary)
{
    for (size_t i = 0; i < summary->path_sites.count && i < MOST_FUNCTIONS; i++) {
        const entry_t *const entry = summary->path_sites.items[i];
        if (entry->role == ROLE_STARTUP || (entry->site && *entry->site->raw))
            try_site(summary, entry);
    }
}

static void try_locks(summary_t *summary)
{
    for (size_t i = 0; i < summary->locks.count && i < MOST_LOCKS; i++) {
        const lock_row_t *const row = &summary->locks.items[i];
        const site_t *const frame = (row->holders.count ? &row->holders : &row->waiters)->items[0].frame;
        if (row->wait_ns < summary->wall_ns / 50 || !(frame || row->symbol))
            continue;
        change_t change = {CHANGE_WITHOUT_LOCK, .factor = 1};
        *VECTOR_AT(&change.targets, row->lock) = true;
        char *const name = row->symbol ? xstrdup(row->symbol) : name_for_flag(frame);
        try_change(summary, change,
                   (opportunity_t){.subject = row,
                                   .frame = frame,
                                   .flag = xprintf("--without-lock %s", name),
                                   .text = xprintf("no waits for %s", row->label)});
        free(name);
    }
}

static int by_gain(const void *left, const void *right)
{
    const opportunity_t *const a = left, *const b = right;
    return a->wall_ns != b->wall_ns ? COMPARE(a->wall_ns, b->wall_ns) : strcmp(a->flag, b->flag);
}

static void draw_scaling_curve(summary_t *summary)
{
    outlook_t *const outlook = &summary->outlook;
    const uint64_t best = outlook->scaling_ns[SCALING_POINTS - 1] =
        predict(summary, (scenario_t){.cores = 1u << (SCALING_POINTS - 1)});
    for (size_t i = 0; i + 1 < SCALING_POINTS; i++) {
        const uint32_t cores = 1u << i;
        outlook->scaling_ns[i] = i && outlook->scaling_ns[i - 1] == best ? best
                                 : cores == summary->cores               ? outlook->replayed_ns
                                                           : predict(summary, (scenario_t){.cores = cores});
    }
    size_t knee = 0;
    while (outlook->scaling_ns[knee] > best + best / 20)
        knee++;
    outlook->useful_cores = 1u << knee;
}

void outlook_explore(summary_t *summary)
{
    if (!summary->outlook.has_replay || (summary->outlook.doubts.count && !summary->outlook.was_crowded_out))
        return;
    (summary->profile.functions[IN_ALL].count ? try_functions : try_sites)(summary);
    try_locks(summary);
    VECTOR_SORT(&summary->outlook.opportunities, by_gain);
    draw_scaling_curve(summary);
}

void outlook_free(outlook_t *outlook)
{
    for (size_t i = 0; i < outlook->opportunities.count; i++) {
        free(outlook->opportunities.items[i].flag);
        free(outlook->opportunities.items[i].text);
    }
    for (size_t i = 0; i < outlook->doubts.count; i++)
        free(outlook->doubts.items[i]);
    VECTOR_FREE(&outlook->opportunities);
    VECTOR_FREE(&outlook->doubts);
    script_free(&outlook->script);
}

/* The place with the most of `ns`, by label. */
static const site_t *busiest_place(const summary_t *summary, const uint64_t *ns, size_t count, uint64_t *most)
{
    map_t sums = MAP_OF(uint64_t);
    const site_t *busiest = NULL;
    *most = 0;
    for (uint32_t label = 0; label < count; label++) {
        const site_t *const blamed =
            label < summary->profile.blames.count ? summary->profile.blames.items[label].own : NULL;
        const site_t *const frame =
            blamed || !ns[label] ? blamed : labels_own_frame(model_labels(summary->tally->model), label);
        uint64_t *const sum = map_get(&sums, (uintptr_t)(blamed ? blamed->function : frame ? frame->label : NULL), 0);
        if ((*sum += ns[label]) > *most) {
            *most = *sum;
            busiest = frame;
        }
    }
    map_free(&sums);
    return busiest;
}

char *outlook_limit(const summary_t *summary, const outcome_t *outcome, uint32_t cores, const char **kind)
{
    for (size_t i = 0; i < summary->locks.count; i++) {
        const lock_row_t *const row = &summary->locks.items[i];
        const double held =
            row->lock < outcome->held_ns.count ? share_of(outcome->held_ns.items[row->lock], outcome->wall_ns) : 0;
        *kind = "lock";
        if (held >= 0.85)
            return xprintf("%s, which is held for %s of the time", row->label, format_share(held).text);
    }
    const double busy = share_of(outcome->cpu_ns, outcome->wall_ns) / cores;
    *kind = "cores";
    uint64_t chain_ns = 0;
    for (size_t label = 0; label < max_u64(outcome->work_ns.count, outcome->sleep_ns.count); label++)
        chain_ns += (label < outcome->work_ns.count ? outcome->work_ns.items[label] : 0) +
                    (label < outcome->sleep_ns.count ? outcome->sleep_ns.items[label] : 0);
    if (busy >= 0.95 || (busy >= 0.5 && chain_ns < outcome->wall_ns / 2))
        return xprintf("the %u core%s, %s busy", cores, cores == 1 ? "" : "s", format_share(busy).text);
    uint64_t work_ns, sleep_ns;
    const site_t *const working = busiest_place(summary, outcome->work_ns.items, outcome->work_ns.count, &work_ns);
    const site_t *const sleeping = busiest_place(summary, outcome->sleep_ns.items, outcome->sleep_ns.count, &sleep_ns);
    const site_t *const frame = sleep_ns > work_ns ? sleeping : working;
    *kind = sleep_ns > work_ns ? "wait" : "work";
    return xprintf("%s %s, %s of the time",
                   sleep_ns > work_ns                    ? "waiting at"
                   : summary->profile.sampled_ns[IN_ALL] ? "the work in"
                                                         : "the work before",
                   frame ? frame->label : "an unknown place",
                   format_share(share_of(max_u64(work_ns, sleep_ns), outcome->wall_ns)).text);
}

char *outlook_blind_spots(const summary_t *summary)
{
    return xprintf("A replay keeps each thread's and task's work as it was recorded. It cannot see memory bandwidth or "
                   "shared caches, a pool whose size follows the core count, work that would be shared out anew, or a "
                   "dependency that never made a thread wait.%s",
                   summary->profile.sampled_ns[IN_ALL] ? ""
                                                       : " Without samples, a function or a line stands for all the "
                                                         "work that ends there; `ticktrail profile` records them.");
}
