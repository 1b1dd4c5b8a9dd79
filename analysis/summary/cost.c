/* The weights come from the benchmarks, and `scripts/bench cost` checks them. */
#include "analysis/summary/cost.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

#define USUAL_SYSCALL_NS 100 /* release 0.1.0 did not measure it */
#define MOST_UNIT_NS 1e6

/* In clock reads. */
#define EVENT_READS 1.5
#define SLOW_PATH_READS 3.0
#define DROP_READS 0.1
#define CALL_PATH_READS 22.0
#define USER_COUNTER_READS 1.5

/* In system calls. */
#define PAGE_FAULT_CALLS 9.0
#define KERNEL_COUNTERS_CALLS 7.0
#define CPU_TIME_CALLS 2.0
#define PTHREAD_WAIT_CALLS 3.0
#define THREAD_CALLS 25.0
#define SWITCH_CALLS 4.5
#define STACK_CALLS 40.0 /* of a sample, or of a thread that blocks */

/* What an adapter does around each of its events. */
static const struct {
    const char *key;
    double reads;
} adapters[] = {{"adapter.mpi", 4}, {"adapter.openmp", 1.5}, {"adapter.pthread", 2}};

typedef struct {
    double reads, calls;
} work_t;

static bool has_annotation(const run_t *run, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(run->info, "annotations"), key);
}

static work_t kernel_work(const cost_sums_t *sums)
{
    const uint64_t switches = sums->by_type[TT_SWITCH_IN] + sums->by_type[TT_SWITCH_OUT] + sums->by_type[TT_WAKEUP];
    return (work_t){.calls = (double)switches * SWITCH_CALLS +
                             (double)(sums->by_type[TT_SAMPLE] + sums->blocked_stacks) * STACK_CALLS};
}

static void add_counters(work_t *work, const input_t *input, const run_t *run, const cost_sums_t *sums)
{
    double through_kernel = 0; /* one call reads them all */
    const cJSON *counter = NULL;
    cJSON_ArrayForEach(counter, cJSON_GetObjectItemCaseSensitive(run->info, "counters"))
    {
        const char *const name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(counter, "name"));
        const char *const method = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(counter, "method"));
        const int column = name ? input_counter(input, name) : -1;
        const double readings = column < 0 ? 0 : (double)sums->readings[column];
        if (method && !strcmp(method, "user"))
            work->reads += readings * USER_COUNTER_READS;
        else if (method && !strcmp(method, "sampled"))
            work->calls += readings * CPU_TIME_CALLS;
        else
            through_kernel = fmax(through_kernel, readings);
    }
    work->calls += through_kernel * KERNEL_COUNTERS_CALLS;
}

static work_t program_work(const run_t *run, const cost_sums_t *sums, uint64_t events)
{
    const char *const grain = run_text(run, "sites", "call-site");
    const bool is_slow = strcmp(grain, "call-site") != 0 || !strcmp(run_text(run, "rings.method", ""), "portable") ||
                         !strcmp(run_text(run, "clock.source", ""), "monotonic");
    double adapter_reads = 0;
    for (size_t i = 0; i < COUNT_OF(adapters); i++)
        adapter_reads = fmax(adapter_reads, has_annotation(run, adapters[i].key) ? adapters[i].reads : 0);
    const uint64_t waits = has_annotation(run, "adapter.pthread") ? sums->by_type[TT_BLOCK] : 0;
    return (work_t){(double)events * (EVENT_READS + is_slow * SLOW_PATH_READS + adapter_reads) +
                        (strcmp(grain, "call-path") ? 0 : (double)sums->sited * CALL_PATH_READS),
                    (double)waits * PTHREAD_WAIT_CALLS + (double)sums->threads * THREAD_CALLS};
}

/* A total of run.json, for the share of the run's events that was read. */
static double prorated(const run_t *run, const char *path, uint64_t events)
{
    const double total = run_number(run, path, 0), written = run_number(run, "totals.written", 0);
    return total > 0 && total < 0x1p53 && written >= 1 ? total * fmin((double)events / written, 1) : 0;
}

cost_t cost_of_run(const input_t *input, const run_t *run, const cost_sums_t *sums, uint64_t events)
{
    const double read_ns = run_number(run, "clock.read_ns", 0);
    const double call_ns = run_number(run, "clock.syscall_ns", USUAL_SYSCALL_NS);
    if (!events)
        return (cost_t){0};
    if (!(read_ns > 0 && read_ns < MOST_UNIT_NS && call_ns > 0 && call_ns < MOST_UNIT_NS))
        return (cost_t){.program_ns = -1};
    work_t work = run->is_kernel ? kernel_work(sums) : program_work(run, sums, events);
    if (!run->is_kernel) {
        add_counters(&work, input, run, sums);
        work.reads += prorated(run, "totals.lost_ring", events) * DROP_READS;
        work.calls += prorated(run, "totals.page_faults", events) * PAGE_FAULT_CALLS;
    }
    return (cost_t){work.reads * read_ns + work.calls * call_ns, prorated(run, "totals.collector_cpu_ns", events)};
}
