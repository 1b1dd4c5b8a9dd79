/* The few conclusions that matter. Each rule looks at the summary and may add one, weighted by the time at stake. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

enum { MOST_FINDINGS = 4 };

#define TIME(ns) format_duration(ns).text
#define SHARE(share) format_share(share).text

static void add(summary_t *summary, const char *kind, double weight, char *text)
{
    VECTOR_PUSH(&summary->findings, (finding_t){kind, text, weight});
}

static double of_threads(const summary_t *summary, uint64_t ns)
{
    return share_of(ns, summary->thread_ns);
}

typedef uint64_t measure_t(const entry_t *entry);

static const entry_t *largest(const entries_t *entries, measure_t *measure)
{
    const entry_t *found = NULL;
    for (size_t i = 0; i < entries->count; i++)
        if (measure(&entries->items[i]) > (found ? measure(found) : 0))
            found = &entries->items[i];
    return found;
}

static uint64_t lock_wait(const entry_t *entry)
{
    return entry->role == ROLE_LOCK ? entry->sums.blocked_ns : 0;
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

static uint64_t sleep_on_path(const entry_t *entry)
{
    return entry->path_blocked_ns;
}

static uint64_t own_time(const entry_t *entry)
{
    return role_is_mpi(entry->role) ? 0 : entry->sums.self_ns;
}

static uint64_t communication(const entry_t *entry)
{
    return entry->role == ROLE_MPI_CALL ? entry->sums.total_ns : 0;
}

/* How many threads could have worked at once. */
static double capacity(const summary_t *summary)
{
    const double threads = share_of(summary->thread_ns, summary->wall_ns);
    return input_run_count(summary->tally->input) > 1 ? threads : fmin(threads, summary->tally->core_count);
}

static double achieved(const summary_t *summary)
{
    return share_of(summary->ns[PHASE_WORK], summary->wall_ns);
}

static void find_convoy(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, lock_wait);
    const double waiters = site ? share_of(site->sums.blocked_ns, summary->wall_ns) : 0;
    if (!site || waiters < 0.2)
        return;
    /* A convoy shows as a serial chain and as idle cores too, but it is their cause. */
    add(summary, "lock_convoy", fmin(waiters, 1) * (1.1 - achieved(summary) / fmax(1, capacity(summary))),
        xprintf("%s at %s: %s waits for the lock took %s in all, so on average %.1f stood in line. "
                "Hold it for less time, or split it.",
                site->sums.blocks >= 10 ? "A lock convoy" : "A contended lock", site->label,
                format_count(site->sums.blocks).text, TIME(site->sums.blocked_ns), waiters));
}

static void find_chain(summary_t *summary)
{
    if (!summary->path_sites.count || !summary->totals->dependencies)
        return;
    const entry_t *const site = summary->path_sites.items[0];
    const double share = share_of(site->path_work_ns, summary->wall_ns);
    if (share < 0.25)
        return;
    const double threads = capacity(summary);
    if (summary->parallelism < 0.85 * threads)
        add(summary, "serial_chain", 1 - summary->parallelism / threads,
            xprintf("A serial chain sets the pace: the units that end at %s are %s of the critical path, %s of the "
                    "wall time. The dependencies allow a parallelism of at most %.1f, however many cores there are: "
                    "shorten that work, or spread it over more threads or tasks.",
                    site->label, TIME(site->path_work_ns), SHARE(share), summary->parallelism));
    else
        add(summary, "critical_path", fmax(0.05, of_threads(summary, summary->ns[PHASE_IDLE])),
            xprintf("In the chain of units that ended the run, the most work ends at %s: %s, or %s of the wall time. "
                    "The chain waited %s for a core, and the dependencies allow a parallelism of at most %.1f.",
                    site->label, TIME(site->path_work_ns), SHARE(share), TIME(summary->path->ns[SEGMENT_READY]),
                    summary->parallelism));
}

static void find_small_units(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, unit_count);
    if (!site || summary->overhead_ns == NOT_MEASURED || summary->units < 100)
        return;
    const uint64_t median = histogram_quantile(&site->sums.lengths, 0.5),
                   overhead = summary->overhead_ns * summary->units;
    const double share = share_of(overhead, overhead + summary->ns[PHASE_WORK] + summary->ns[PHASE_OFF_CPU]);
    /* A single preemption within the scheduler can raise the mean, but not this. */
    const uint64_t usual_gap = histogram_quantile(&summary->tally->spreads[SPREAD_BETWEEN], 0.9);
    if (share < 0.1 || usual_gap < median / 4)
        return;
    add(summary, "small_units", share,
        xprintf("Units are too small for their overhead: %s of them end at %s after a median of %s, and a request "
                "costs %s, tracing included. That is %s of the busy time. Do more work between requests.",
                format_count(site->sums.count).text, site->label, TIME(median), TIME(summary->overhead_ns),
                SHARE(share)));
}

static void find_idle_while_ready(summary_t *summary)
{
    const double share = of_threads(summary, summary->totals->idle_ready_ns);
    if (share >= 0.1)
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
    if (site && share >= 0.15)
        add(summary, "off_cpu", of_threads(summary, off),
            xprintf("Units were off the CPU for %s of their time (%s), most of all those that end at %s: their "
                    "threads were preempted, or waited in calls that are not traced, such as read.",
                    SHARE(share), TIME(off), site->label));
}

static void find_sleep(summary_t *summary)
{
    const entry_t *const site = largest(&summary->sites, sleep_on_path);
    const double share = site ? share_of(site->path_blocked_ns, summary->wall_ns) : 0;
    if (site && share >= 0.2)
        add(summary, "sleep", share,
            xprintf("The critical path spent %s, %s of the wall time, at %s, waiting for a timer or for something "
                    "that was not traced.",
                    TIME(site->path_blocked_ns), SHARE(share), site->label));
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

static void find_mpi(summary_t *summary)
{
    const entry_t *const call = largest(&summary->spans, communication);
    if (call && summary->ranks.count)
        add(summary, "mpi_time", summary->mpi_share,
            xprintf("The ranks spent %s of their time in MPI, most of all in %s (%s in %s calls).",
                    SHARE(summary->mpi_share), call->label, TIME(call->sums.total_ns),
                    format_count(call->sums.count).text));
    if (summary->imbalance >= 0.1)
        add(summary, "mpi_imbalance", summary->imbalance,
            xprintf("The ranks are out of balance: rank %d computed for %s, %s longer than the mean, and the others "
                    "wait for it in MPI.",
                    summary->busiest_rank->run->rank, TIME(summary->busiest_rank->compute_ns),
                    SHARE(summary->imbalance)));
}

static void find_disturbance(summary_t *summary)
{
    const double stalled = of_threads(summary, summary->ns[PHASE_STALL]);
    if (stalled >= 0.05)
        add(summary, "tracing_stall", stalled,
            xprintf("Tracing held the program up for %s, %s of all time, while rings were full. Record less "
                    "(TICKTRAIL_DETAIL=work, or --format csv), or raise TICKTRAIL_RING_SIZE.",
                    TIME(summary->ns[PHASE_STALL]), SHARE(stalled)));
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
    if (site && site->sums.total_ns)
        add(summary, "top_site", 0.02,
            xprintf("Work was %s of all time, and %s of it is in units that end at %s.",
                    SHARE(of_threads(summary, summary->ns[PHASE_WORK])),
                    SHARE(share_of(site->sums.total_ns, summary->ns[PHASE_WORK])), site->label));
}

static int by_weight(const void *left, const void *right)
{
    const finding_t *const a = left, *const b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->kind, b->kind);
}

void summary_add_findings(summary_t *summary)
{
    static void (*const rules[])(summary_t *) = {find_convoy,     find_chain,   find_small_units, find_idle_while_ready,
                                                 find_guard_wait, find_off_cpu, find_sleep,       find_low_ipc,
                                                 find_mpi};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](summary);
    if (summary->findings.count < 2)
        find_most_time(summary);
    find_disturbance(summary);
    VECTOR_SORT(&summary->findings, by_weight);
    while (summary->findings.count > MOST_FINDINGS)
        free(summary->findings.items[--summary->findings.count].text);
}
