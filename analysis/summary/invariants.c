/* What must hold of any run's figures. Where it does not, the events are wrong or we are, and no finding is safe. */
#include "analysis/summary/summary.h"

#include "base/alloc.h"

#define TIME(ns) format_duration(ns).text

/* The CPU time of a thread is read only now and then, and two runs' clocks agree only so well. */
static bool exceeds(uint64_t ns, uint64_t limit)
{
    return ns > limit + limit / 20 + 1000000;
}

static void check(summary_t *summary, const char *what, uint64_t ns, const char *limit_name, uint64_t limit)
{
    if (exceeds(ns, limit))
        VECTOR_PUSH(&summary->violations,
                    xprintf("%s is %s, but %s is only %s", what, TIME(ns), limit_name, TIME(limit)));
}

void summary_check_invariants(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    const model_totals_t *const totals = summary->totals;
    const uint64_t work_ns = summary->ns[PHASE_WORK];
    if (totals->has_cpu_time && !totals->kernel)
        check(summary, "the work of the threads with CPU time", totals->read_work_ns, "their CPU time",
              totals->read_cpu_ns);
    /* Without CPU time, threads that share a core count each other's turns as work. */
    if (totals->has_cpu_time && tally->runs.count == 1 && !totals->lost)
        check(summary, "the work", work_ns, "the time of all its cores",
              max_u64(tally->core_count, summary->cores) * summary->wall_ns);
    for (size_t i = 0; i < summary->rows.count && !summary->violations.count; i++)
        if (summary->rows.items[i].lane.index < TALLY_MOST_THREADS - 1)
            check(summary, "a thread's time", summary->rows.items[i].total_ns, "the wall time", summary->wall_ns);
    if (!summary->path)
        return;
    uint64_t parts_ns = 0;
    for (size_t kind = 0; kind < SEGMENT_KIND_COUNT; kind++)
        parts_ns += summary->path->ns[kind];
    check(summary, "the sum of the critical path's parts", parts_ns, "the wall time", summary->wall_ns);
    if (totals->lost || totals->unpaired_units)
        return; /* which have notes of their own */
    check(summary, "the work on the critical path", summary->path->ns[SEGMENT_WORK], "all work", work_ns);
    /* Or else the parallelism that was reached would pass its bound. */
    check(summary, "the work that has to be done in sequence", summary->serial_ns, "the wall time", summary->wall_ns);
}
