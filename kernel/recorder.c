#include "kernel/recorder.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "base/sysfile.h"
#include "kernel/access.h"
#include "kernel/governor.h"
#include "kernel/tree.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_RATE_HZ 999u /* out of step with timers */
#define LEAST_PERIOD_NS 10000u
#define NICENESS (-10)

/* Between passes, unless a buffer fills first. A wait that we must peek at has to outlast one. */
#define CALM_INTERVAL_NS (100 * TT_NS_PER_MS)
#define WATCHFUL_INTERVAL_NS (10 * TT_NS_PER_MS)
#define PEEKING_INTERVAL_NS (4 * TT_NS_PER_MS)

struct recorder {
    tracepoints_t tracepoints;
    buffers_t buffers;
    events_t events;
    governor_t governor;
    producer_t *producer;
    tree_t tree;
    uint64_t start_ns, until_ns, horizon_ns;
    uint64_t settled_ns; /* the producer has every event before this */
    size_t command_bytes;
    char command[TT_MAX_BLOB_LENGTH];
};

recorder_level_t recorder_probe(char *advice, size_t size)
{
    tracepoints_t tracepoints;
    return access_probe(&tracepoints, advice, size);
}

static void raise_limit(__rlimit_resource_t resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Above half its limit, the kernel would throttle the samples of some ticks. */
static uint64_t period_for(uint32_t rate_hz)
{
    const uint64_t most_hz = max_u64((uint64_t)kernel_setting("perf_event_max_sample_rate", INT32_MAX) / 2, 1000);
    return max_u64(TT_NS_PER_S / min_u64(rate_hz ? rate_hz : DEFAULT_RATE_HZ, most_hz), LEAST_PERIOD_NS);
}

/* The kernel stamps records as outside any time namespace. */
static uint64_t to_host_ns(uint64_t ns)
{
    const uint64_t host_ns = tt_host_ns(), own_ns = tt_posix_ns(CLOCK_MONOTONIC);
    return ns > own_ns ? host_ns + min_u64(ns - own_ns, INT64_MAX) : host_ns;
}

static void annotate_count(producer_t *producer, const char *key, uint64_t count)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, count);
    producer_annotate(producer, key, text);
}

static void describe(recorder_t *recorder, pid_t pid, bool is_attached)
{
    cpu_set_t allowed[TT_MAX_RINGS / CPU_SETSIZE];
    const bool is_known = sched_getaffinity(pid, sizeof allowed, allowed) == 0;
    producer_annotate(recorder->producer, "kernel", recorder->events.tracepoints ? "full" : "user");
    annotate_count(recorder->producer, "kernel.period_ns", recorder->events.period_ns);
    annotate_count(recorder->producer, "kernel.root", (uint64_t)pid);
    annotate_count(recorder->producer, "kernel.cpus",
                   is_known ? (uint64_t)CPU_COUNT_S(sizeof allowed, allowed) : recorder->buffers.cpu_count);
    if (is_attached)
        annotate_count(recorder->producer, "kernel.attached", 1);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
    recorder->command_bytes = tt_read_sysfile(path, recorder->command, sizeof recorder->command);
}

static bool open_events(recorder_t *recorder, pid_t pid, bool attach, char *problem, size_t size)
{
    int error = buffers_open(&recorder->buffers, recorder->events.tracepoints != NULL);
    if (error) {
        snprintf(problem, size, "cannot map the kernel's buffers: %s",
                 error == ENOMEM ? "too little memory may be locked: raise ulimit -l or kernel.perf_event_mlock_kb"
                                 : strerror(error));
        return false;
    }
    error = attach ? events_open_process(&recorder->events, pid) : events_open_thread(&recorder->events, pid);
    if (error)
        access_explain(pid, error, problem, size);
    return !error;
}

static void close_events(recorder_t *recorder)
{
    events_close(&recorder->events);
    buffers_close(&recorder->buffers);
}

recorder_t *recorder_open(const recorder_options_t *options, char *problem, size_t size)
{
    tracepoints_t tracepoints = {0};
    const recorder_level_t level = access_probe(&tracepoints, problem, size);
    if (level == RECORDER_NONE)
        return NULL;
    const pid_t pid = options->pid > 0 ? (pid_t)procfs_process_of((uint32_t)options->pid) : 0;
    if (!pid) {
        access_explain(options->pid, options->pid > 0 && getsid(options->pid) >= 0 ? EACCES : ESRCH, problem, size);
        return NULL;
    }
    tt_clock_init();
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    recorder_t *const recorder = xcalloc(1, sizeof *recorder);
    recorder->tracepoints = tracepoints;
    recorder->events = (events_t){.buffers = &recorder->buffers,
                                  .tracepoints = level == RECORDER_FULL ? &recorder->tracepoints : NULL,
                                  .period_ns = period_for(options->rate_hz),
                                  .waits_for_exec = !options->attach,
                                  .is_delayed = options->from_ns > tt_posix_ns(CLOCK_MONOTONIC)};
    if (open_events(recorder, pid, options->attach, problem, size))
        recorder->producer = producer_new(options->socket, recorder->buffers.cpu_count, problem, size);
    if (!recorder->producer) {
        close_events(recorder);
        free(recorder);
        return NULL;
    }
    /* A job that crowds the cores must not keep us from its buffers. Without the privilege, this fails harmlessly. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    describe(recorder, pid, options->attach);
    governor_init(&recorder->governor, &recorder->events);
    tree_init(&recorder->tree, recorder->producer,
              (tree_options_t){.cpu_count = recorder->buffers.cpu_count,
                               .may_overlap = options->attach,
                               .has_stacks = level == RECORDER_FULL,
                               .is_root_namespace = procfs_is_root_namespace()});
    for (size_t i = 0; options->attach && i < recorder->events.tids.count; i++)
        tree_adopt(&recorder->tree, (uint32_t)pid, (uint32_t)recorder->events.tids.items[i]);
    recorder->start_ns = tt_host_ns();
    recorder->tree.options.from_ns = options->from_ns ? to_host_ns(options->from_ns) : recorder->start_ns;
    recorder->until_ns = options->until_ns ? to_host_ns(options->until_ns) : UINT64_MAX;
    if (options->length_ns)
        recorder->until_ns = recorder->tree.options.from_ns + options->length_ns;
    if (size)
        *problem = '\0';
    return recorder;
}

static void handle(void *owner, const record_t *record)
{
    recorder_t *const recorder = owner;
    if (record->kind == RECORD_BLOCKED)
        governor_count_block(&recorder->governor, record->cpu);
    tree_handle(&recorder->tree, record);
}

static void drain(recorder_t *recorder)
{
    recorder->horizon_ns = min_u64(tt_host_ns(), recorder->until_ns);
    buffers_drain(&recorder->buffers, recorder->horizon_ns, &recorder->tracepoints, handle, recorder);
    tree_tidy(&recorder->tree, recorder->horizon_ns);
}

static void end_delay(recorder_t *recorder)
{
    recorder->events.is_delayed = false;
    for (source_t source = SOURCE_TASKS + 1; source < SOURCE_COUNT; source++)
        for (uint32_t cpu = 0; cpu < recorder->buffers.cpu_count; cpu++)
            events_enable(&recorder->events, source, cpu, true);
}

/* Returns when the next is due. */
static uint64_t pass(recorder_t *recorder)
{
    recorder->settled_ns = elapsed(TREE_SETTLING_NS, recorder->horizon_ns);
    const uint64_t from_ns = recorder->tree.options.from_ns;
    if (recorder->events.is_delayed && tt_host_ns() >= from_ns)
        end_delay(recorder);
    drain(recorder);
    if (recorder->events.is_delayed)
        return min_u64(recorder->horizon_ns + CALM_INTERVAL_NS, from_ns);
    const bool has_stacks = recorder->events.tracepoints != NULL;
    const bool is_limiting = has_stacks && governor_review(&recorder->governor, recorder->horizon_ns);
    const bool lacks_stacks = waits_peek(&recorder->tree.waits, recorder->horizon_ns);
    queue_flush(&recorder->tree.queue, recorder->settled_ns);
    return recorder->horizon_ns + (is_limiting || lacks_stacks ? PEEKING_INTERVAL_NS
                                   : has_stacks                ? CALM_INTERVAL_NS
                                                               : WATCHFUL_INTERVAL_NS);
}

static void follow(recorder_t *recorder, int stop_fd)
{
    const size_t count = (size_t)recorder->buffers.cpu_count * LANE_COUNT;
    struct pollfd *const watched = xcalloc(count + 2, sizeof *watched);
    struct pollfd *const stop = &watched[count], *const lifeline = &watched[count + 1];
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){.fd = recorder->buffers.all[i].fd, .events = POLLIN};
    *stop = (struct pollfd){.fd = stop_fd, .events = POLLIN};
    lifeline->fd = events_lifeline(&recorder->events);
    while (lifeline->fd >= 0 && !stop->revents && recorder->horizon_ns < recorder->until_ns) {
        const uint64_t due_ns = min_u64(pass(recorder), recorder->until_ns);
        if (!producer_publish(recorder->producer, recorder->settled_ns))
            break;
        const struct timespec timeout = {.tv_nsec = (long)elapsed(tt_host_ns(), due_ns)};
        if (ppoll(watched, count + 2, &timeout, NULL) > 0 && lifeline->revents)
            lifeline->fd = events_lifeline(&recorder->events);
    }
    free(watched);
}

/* The kernel tells of a loss only with the next record that fits, and there may be none. */
static void finish(recorder_t *recorder)
{
    const uint32_t count = recorder->buffers.cpu_count * LANE_COUNT;
    uint64_t *const lost = xcalloc(count, sizeof *lost);
    recorder->until_ns = min_u64(recorder->until_ns, tt_host_ns());
    events_stop(&recorder->events, lost);
    drain(recorder);
    for (uint32_t i = 0; i < count; i++) {
        const record_t loss = {.kind = RECORD_LOST,
                               .cpu = i / LANE_COUNT,
                               .ns = recorder->horizon_ns,
                               .lost = elapsed(recorder->buffers.all[i].lost, lost[i])};
        if (loss.lost && i % LANE_COUNT != LANE_BLOCKS)
            tree_handle(&recorder->tree, &loss);
    }
    free(lost);
    queue_flush(&recorder->tree.queue, UINT64_MAX);
}

int recorder_run(recorder_t *recorder, int stop_fd)
{
    bool is_whole = producer_begin(recorder->producer, recorder->start_ns, recorder->command, recorder->command_bytes);
    if (is_whole) {
        follow(recorder, stop_fd);
        finish(recorder);
        const bool has_tree_ended = events_lifeline(&recorder->events) < 0;
        is_whole = producer_end(recorder->producer, has_tree_ended ? 0 : recorder->horizon_ns);
    }
    producer_free(recorder->producer); /* first, so that the collector need not wait for the rest */
    tree_free(&recorder->tree);
    governor_free(&recorder->governor);
    close_events(recorder);
    free(recorder);
    return !is_whole;
}
