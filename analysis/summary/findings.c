/* The few conclusions that matter: the choice among them, and the rules that do not need the critical path. */
#include "analysis/summary/rules.h"

#define LEAST_TRACING_NS 1000000

enum { MOST_FINDINGS = 4 };

void add_finding(summary_t *summary, const char *kind, double weight, const void *subject, char *text)
{
    const outlook_t *const outlook = &summary->outlook;
    for (size_t i = 0; subject && i < outlook->opportunities.count; i++) {
        const opportunity_t *const best = &outlook->opportunities.items[i];
        if (best->subject != subject)
            continue;
        char *const longer =
            xprintf("%s With %s, the run would take %s rather than %s%s.", text, best->text, TIME(best->wall_ns),
                    TIME(outlook->replayed_ns), outlook->was_crowded_out ? ", on cores of its own" : "");
        free(text);
        text = longer;
        break;
    }
    VECTOR_PUSH(&summary->findings, (finding_t){kind, text, weight});
}

bool has_finding(const summary_t *summary, const char *kind)
{
    for (size_t i = 0; i < summary->findings.count; i++)
        if (strcmp(summary->findings.items[i].kind, kind) == 0)
            return true;
    return false;
}

static void add(summary_t *summary, const char *kind, double weight, char *text)
{
    add_finding(summary, kind, weight, NULL, text);
}

const entry_t *largest(const entries_t *entries, measure_t *measure)
{
    const entry_t *found = NULL;
    for (size_t i = 0; i < entries->count; i++)
        if (measure(&entries->items[i]) > (found ? measure(found) : 0))
            found = &entries->items[i];
    return found;
}

static uint64_t unit_count(const entry_t *entry)
{
    return entry->sums.count;
}

static uint64_t guard_wait(const entry_t *entry)
{
    return entry->sums.guard_ns;
}

static uint64_t time_off_cpu(const entry_t *entry)
{
    return entry->sums.off_cpu_ns;
}

static uint64_t own_time(const entry_t *entry)
{
    return role_is_mpi(entry->role) ? 0 : entry->sums.self_ns;
}

double capacity(const summary_t *summary)
{
    if (summary->totals->has_scheduler)
        return fmin(share_of(summary->thread_ns, summary->wall_ns), summary->cores);
    /* Only the kernel's events say that it could not have had a second core. */
    return fmin(summary->crew, summary->totals->cpus ? summary->cores : fmax(2, summary->cores));
}

/* Then threads are also preempted between their units. */
static bool is_crowded(const summary_t *summary)
{
    return summary->ns[PHASE_OFF_CPU] > summary->ns[PHASE_WORK] / 4 && !summary->totals->has_scheduler;
}

static void find_small_units(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, unit_count);
    if (!site || summary->overhead_ns == NOT_MEASURED || summary->units < 100 || !summary->totals->has_tasks)
        return;
    const uint64_t median = histogram_quantile(&site->sums.lengths, 0.5),
                   overhead = summary->overhead_ns * summary->units;
    const double share = share_of(overhead, overhead + summary->ns[PHASE_WORK] + summary->ns[PHASE_OFF_CPU]);
    /* A single preemption within the scheduler can raise the mean, but not this. */
    const uint64_t usual_gap =
        histogram_quantile(&summary->tally->spreads[SPREAD_BETWEEN], is_crowded(summary) ? 0.5 : 0.9);
    if (share < 0.1 || usual_gap < median / 4)
        return;
    add(summary, "small_units", share,
        xprintf(summary->totals->has_scheduler
                    ? "Units are too small for their overhead: %s of them end at %s after a median of %s, and a "
                      "request costs %s, tracing included. That is %s of the busy time. Do more work between requests."
                    : "Tasks are too small for their overhead: %s pieces of work end at %s after a median of %s, and "
                      "each costs %s to schedule, tracing included. That is %s of the busy time. Make them larger.",
                format_count(site->sums.count).text, site->label, TIME(median), TIME(summary->overhead_ns),
                SHARE(share)));
}

static void find_idle_while_ready(summary_t *summary)
{
    const double share = of_threads(summary, summary->totals->idle_ready_ns);
    if (share >= 0.1 && !is_crowded(summary))
        add(summary, "idle_while_ready", share,
            xprintf("Cores were idle while work was ready for %s, %s of all time: the scheduler did not get the work "
                    "to them, or the kernel did not wake them in time.",
                    TIME(summary->totals->idle_ready_ns), SHARE(share)));
}

static void find_guard_wait(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, guard_wait);
    const double share = of_threads(summary, summary->ns[PHASE_GUARD]);
    if (site && share >= 0.15)
        add(summary, "guard_wait", share,
            xprintf("Waiting for guards took %s of all time, most of it for requests at %s. Let fewer cores use the "
                    "same object.",
                    SHARE(share), site->label));
}

static void find_off_cpu(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, time_off_cpu);
    const uint64_t off = summary->ns[PHASE_OFF_CPU];
    const double share = share_of(off, off + summary->ns[PHASE_WORK]);
    /* The kernel's events tell the two causes apart. */
    if (site && share >= 0.15 && off >= summary->wall_ns / 10 && !summary->totals->kernel)
        add(summary, "off_cpu",
            summary->findings.count > has_finding(summary, "oversubscribed") ? fmin(0.09, of_threads(summary, off))
                                                                             : of_threads(summary, off),
            xprintf("Threads were off-CPU for %s of the time in which they seemed to work (%s), most of all in %s%s. "
                    "They were preempted, or waited in calls that are not traced, such as read; `ticktrail profile` "
                    "tells which.",
                    SHARE(share), TIME(off), work_before(summary, site), work_place(site)));
}

static uint64_t outlier_ns(const entry_t *entry)
{
    const histogram_t *const lengths = &entry->sums.lengths;
    const bool stands_out =
        lengths->count >= 20 && lengths->most >= 10000000 && lengths->most >= 20 * histogram_quantile(lengths, 0.5);
    return stands_out && !role_is_mpi(entry->role) && entry->sums.slowest ? lengths->most : 0;
}

static void tell(FILE *out, const summary_t *summary, const slowest_t *slowest, const entry_t *entry)
{
    const tally_t *const tally = summary->tally;
    const story_t *const story = &slowest->story;
    const uint64_t ns = entry->sums.lengths.most;
    const sums_t *const inner = story->inner < tally->spans.count ? tally->spans.items[story->inner] : NULL;
    const mark_sums_t *const mark = map_find(&tally->marks, TT_MARK, story->mark);
    if (inner && story->inner_ns > ns / 2)
        fprintf(out, " It spent %s in \"%s\", which usually takes %s.", TIME(story->inner_ns),
                input_name(tally->input, story->inner), TIME(histogram_quantile(&inner->lengths, 0.5)));
    if (mark && mark->count <= entry->sums.count / 10)
        fprintf(out, " It has the mark \"%s\", which few others do.", input_name(tally->input, story->mark));
    const site_t *const frame = labels_own_frame(model_labels(tally->model), story->wait_label);
    if (story->wait_ns > ns / 4 && labels_get(model_labels(tally->model), story->wait_label)->kind == LABEL_THREAD)
        fprintf(out, " It was preempted for %s.", TIME(story->wait_ns));
    else if (story->wait_ns > ns / 4)
        fprintf(out, " It waited %s at %s.", TIME(story->wait_ns), frame ? frame->label : "an unknown place");
    else if (story->function && story->lead * summary->totals->period_ns > ns / 4)
        fprintf(out, " It worked mostly in %s.", story->function);
    else if (!summary->totals->kernel)
        fputs(" `ticktrail profile` shows what it ran or waited for.", out);
}

static void find_slow_span(summary_t *summary)
{
    const entry_t *const entry = largest(&summary->spans, outlier_ns);
    if (!entry)
        return;
    char *text = NULL;
    size_t size;
    FILE *const out = xchecked(open_memstream(&text, &size));
    fprintf(out, "A slow span: one \"%s\" at %s took %s, from %s on, where the median is %s.", entry->label,
            entry->site->label, TIME(entry->sums.lengths.most), TIME(entry->sums.slowest->start),
            TIME(histogram_quantile(&entry->sums.lengths, 0.5)));
    tell(out, summary, entry->sums.slowest, entry);
    const char *const quote = strpbrk(entry->label, " \"\\$&|;<>()*?[]{}`#~!") ? "'" : "";
    fprintf(out, " Fix that rare case to cut the tail latency; `ticktrail report --span %s%s%s` takes it apart.", quote,
            entry->label, quote);
    fclose(out);
    add(summary, "slow_span", 0.7, xchecked(text));
}

static void find_low_ipc(summary_t *summary)
{
    const entry_t *const site = summary->sites.count ? &summary->sites.items[0] : NULL;
    const double ipc = site ? entry_ipc(summary, site) : 0;
    if (site && ipc > 0 && ipc < 0.5 && of_threads(summary, site->sums.total_ns) >= 0.2)
        add(summary, "low_ipc", of_threads(summary, site->sums.total_ns) / 2,
            xprintf(
                "The work that ends at %s takes %s at only %.2f instructions a cycle; it probably waits for memory.",
                site->label, TIME(site->sums.total_ns), ipc));
}

static void find_tracing_cost(summary_t *summary)
{
    const double share = fmin(share_of(summary->tracing_ns, summary->busy_ns), 1);
    if (summary->tracing_ns == NOT_MEASURED || summary->tracing_ns < LEAST_TRACING_NS || share < 0.05)
        return;
    add(summary, "tracing_cost", share / 2,
        xprintf(
            "Tracing overhead: recording took an estimated %s, %s of the busy time, so short stretches of work look "
            "longer than they are. %s",
            TIME(summary->tracing_ns), SHARE(share),
            summary->totals->kernel
                ? "Each context switch adds to that, and each sample: --rate sets how many those are."
                : "Record fewer events, or lower TICKTRAIL_DETAIL."));
}

static void find_disturbance(summary_t *summary)
{
    const double stalled = of_threads(summary, summary->stall_ns);
    if (stalled >= 0.05)
        add(summary, "tracing_stall", stalled,
            xprintf("Tracing held the program up for %s, %s of all time, while rings were full. Record less "
                    "(TICKTRAIL_DETAIL=work, or --format csv), or raise TICKTRAIL_RING_SIZE.",
                    TIME(summary->stall_ns), SHARE(stalled)));
    const double stolen = of_threads(summary, summary->totals->host_steal_ns);
    if (stolen >= 0.1)
        add(summary, "host_steal", fmin(stolen, 1) / 4,
            xprintf("The hypervisor took %s from this machine's cores during the run, and the times here include it. "
                    "`ticktrail variance` shows when.",
                    TIME(summary->totals->host_steal_ns)));
}

/* Where the time went, which is worth saying when nothing is wrong with how it was spread. */
static void find_most_time(summary_t *summary)
{
    const entry_t *const span = largest(&summary->spans, own_time);
    if (span)
        add(summary, "top_span", 0.01,
            xprintf("Of the spans, \"%s\" took the most time of its own: %s, with a count of %s. See %s.", span->label,
                    TIME(span->sums.self_ns), format_count(span->sums.count).text, span->site->label));
    const entry_t *const site = summary->sites.count ? &summary->sites.items[0] : NULL;
    const code_row_t *const function =
        summary->profile.functions[IN_ALL].count ? summary->profile.functions[IN_ALL].items[0] : NULL;
    if (function && function->self_ns[IN_ALL] >= FEW_SAMPLES * summary->totals->period_ns && !summary->findings.count)
        add(summary, "top_function", 0.02,
            xprintf("Of all CPU time, %s is in %s.",
                    SHARE(share_of(function->self_ns[IN_ALL], summary->profile.sampled_ns[IN_ALL])),
                    function->frame->label));
    else if (site && site->sums.total_ns && !summary->totals->kernel &&
             (summary->totals->has_scheduler || !summary->findings.count))
        add(summary, "top_site", 0.02,
            xprintf("Work was %s of all time, and %s%s is %s of that.",
                    SHARE(of_threads(summary, summary->ns[PHASE_WORK])), work_before(summary, site), work_place(site),
                    SHARE(share_of(site->sums.total_ns, summary->ns[PHASE_WORK]))));
}

static void find_rest(summary_t *summary)
{
    const double busy = share_of(summary->ns[PHASE_WORK] + summary->ns[PHASE_SPIN], summary->wall_ns);
    if (summary->totals->is_attached && !summary->findings.count && busy < 0.01)
        add(summary, "outside", 0.2,
            xprintf("The process was idle: its threads worked for %s in %s, and otherwise waited. Attach while it is "
                    "under load.",
                    TIME(summary->ns[PHASE_WORK]), TIME(summary->wall_ns)));
}

static int by_weight(const void *left, const void *right)
{
    const finding_t *const a = left, *const b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->kind, b->kind);
}

static void keep_weightiest(summary_t *summary)
{
    VECTOR_SORT(&summary->findings, by_weight);
    while (summary->findings.count > MOST_FINDINGS)
        free(summary->findings.items[--summary->findings.count].text);
}

void summary_add_findings(summary_t *summary)
{
    static void (*const rules[])(summary_t *) = {find_uneven_loops,
                                                 find_lock_contention,
                                                 find_spinning,
                                                 find_bottleneck,
                                                 find_wait,
                                                 find_small_units,
                                                 find_idle_while_ready,
                                                 find_guard_wait,
                                                 find_oversubscription,
                                                 find_good_scaling,
                                                 find_off_cpu,
                                                 find_low_ipc,
                                                 find_mpi,
                                                 find_rest};
    for (size_t i = 0; i < COUNT_OF(rules) && !summary->violations.count; i++)
        rules[i](summary);
    find_slow_span(summary);
    if (summary->findings.count < 2 && !summary->violations.count)
        find_most_time(summary);
    find_tracing_cost(summary);
    find_disturbance(summary);
    keep_weightiest(summary);
}

void summary_retell_slow_span(summary_t *summary, char *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < summary->findings.count; i++) {
        if (strcmp(summary->findings.items[i].kind, "slow_span") == 0)
            free(summary->findings.items[i].text);
        else
            summary->findings.items[kept++] = summary->findings.items[i];
    }
    summary->findings.count = kept;
    if (text)
        add(summary, "slow_span", INFINITY, text);
    keep_weightiest(summary);
}
