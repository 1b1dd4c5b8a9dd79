#include "kernel/events.h"

#include "base/map.h"
#include "base/minmax.h"
#include "kernel/access.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define FORMAT_LOST (1u << 4)
#define MOST_STACK_BYTES (UINT64_C(32) << 10)
#define LEAST_STACK_BYTES (UINT64_C(8) << 10)
#define STACKS_IN_A_BUFFER 64
#define MOST_SCANS 8

/* Newest first: an older kernel refuses them. */
enum { WITHOUT_LOST_COUNTS = 1, WITHOUT_BUILD_IDS };

static lane_t lane_of(source_t source)
{
    return source == SOURCE_SAMPLES ? LANE_SAMPLES : source == SOURCE_BLOCKS ? LANE_BLOCKS : LANE_SCHEDULE;
}

static uint32_t tracepoint_of(const events_t *events, source_t source)
{
    const tracepoints_t *const all = events->tracepoints;
    return !all                       ? 0
           : source == SOURCE_WAKING  ? all->waking.id
           : source == SOURCE_PACKETS ? all->packet.id
           : source == SOURCE_BLOCKS  ? all->switching.id
                                      : 0;
}

static struct perf_event_attr describe(const events_t *events, source_t source)
{
    const bool is_held = events->is_delayed && source != SOURCE_TASKS;
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .sample_type = RECORD_COMMON_FIELDS,
                                    .read_format = events->missing_features < WITHOUT_LOST_COUNTS ? FORMAT_LOST : 0,
                                    .disabled = events->waits_for_exec || is_held,
                                    .enable_on_exec = events->waits_for_exec && !is_held,
                                    .inherit = true,
                                    .exclude_kernel = !events->tracepoints,
                                    .exclude_hv = true,
                                    .sample_id_all = true,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC};
    if (source == SOURCE_TASKS) {
        event.config = PERF_COUNT_SW_DUMMY;
        event.context_switch = event.task = event.comm = event.comm_exec = event.mmap = event.mmap2 = true;
        event.build_id = events->missing_features < WITHOUT_BUILD_IDS;
    } else if (source == SOURCE_SAMPLES) {
        event.config = PERF_COUNT_SW_CPU_CLOCK;
        event.sample_period = events->period_ns;
    } else {
        event.type = PERF_TYPE_TRACEPOINT;
        event.config = tracepoint_of(events, source);
        event.sample_period = 1;
        event.sample_type |= PERF_SAMPLE_RAW;
    }
    if (lane_of(source) != LANE_SCHEDULE) {
        const uint64_t share = events->buffers->bytes[lane_of(source)] / STACKS_IN_A_BUFFER;
        const uint64_t most = source == SOURCE_BLOCKS ? MOST_STACK_BYTES / 2 : MOST_STACK_BYTES;
        event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        event.sample_regs_user = ARCH_PERF_REGS;
        event.sample_stack_user = (uint32_t)min_u64(max_u64(share, LEAST_STACK_BYTES), most);
    }
    if (source == SOURCE_BLOCKS && ARCH_HIDES_SYSCALL) {
        event.sample_type |= PERF_SAMPLE_CALLCHAIN;
        event.exclude_callchain_user = true;
    }
    return event;
}

static int open_one(events_t *events, source_t source, pid_t tid, uint32_t cpu)
{
    const int buffer = buffer_of(events->buffers, cpu, lane_of(source))->fd;
    if (buffer < 0 || (source > SOURCE_SAMPLES && !tracepoint_of(events, source)))
        return 0;
    int fd;
    for (;; events->missing_features++) {
        const struct perf_event_attr attributes = describe(events, source);
        fd = perf_open(&attributes, tid, (int)cpu);
        if (fd >= 0)
            break;
        if (errno != EINVAL || events->missing_features == WITHOUT_BUILD_IDS)
            return errno;
    }
    VECTOR_PUSH(&events->all, (perf_event_t){fd, cpu, source});
    /* A thread that is only preempted has none of these bits. */
    if (source == SOURCE_BLOCKS && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, "prev_state & 255") != 0)
        return errno;
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer) == 0 ? 0 : errno;
}

int events_open_thread(events_t *events, pid_t tid)
{
    int error = 0;
    for (source_t source = 0; !error && source < SOURCE_COUNT; source++)
        for (uint32_t cpu = 0; !error && cpu < events->buffers->cpu_count; cpu++)
            error = open_one(events, source, tid, cpu);
    if (!error)
        VECTOR_PUSH(&events->tids, tid);
    return error;
}

static int open_unseen_threads(events_t *events, pid_t pid, map_t *seen)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *const folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? 0 : errno;
    int error = 0;
    for (const struct dirent *entry; (!error || error == ESRCH) && (entry = readdir(folder));) {
        const uint64_t tid = strtoul(entry->d_name, NULL, 10);
        if (!tid || map_find(seen, tid, 0))
            continue;
        map_get(seen, tid, 0);
        error = events_open_thread(events, (pid_t)tid);
    }
    closedir(folder);
    return error == ESRCH ? 0 : error;
}

int events_open_process(events_t *events, pid_t pid)
{
    /* A thread that starts during one scan is found by the next. Soon all that can start one have events to pass on. */
    map_t seen = MAP_OF(bool);
    int error = 0;
    for (size_t scan = 0, before = SIZE_MAX; !error && scan < MOST_SCANS && seen.count != before; scan++) {
        before = seen.count;
        error = open_unseen_threads(events, pid, &seen);
    }
    map_free(&seen);
    return error ? error : events->tids.count ? 0 : ESRCH;
}

void events_close(events_t *events)
{
    for (size_t i = 0; i < events->all.count; i++)
        close(events->all.items[i].fd);
    VECTOR_FREE(&events->all);
    VECTOR_FREE(&events->tids);
}

void events_enable(const events_t *events, source_t source, uint32_t cpu, bool is_on)
{
    for (size_t i = 0; i < events->all.count; i++)
        if (events->all.items[i].source == source && events->all.items[i].cpu == cpu)
            ioctl(events->all.items[i].fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

int events_lifeline(events_t *events)
{
    for (; events->first_alive < events->all.count; events->first_alive++) {
        const perf_event_t *const event = &events->all.items[events->first_alive];
        struct pollfd hang_up = {.fd = event->fd};
        if (event->source == SOURCE_TASKS && poll(&hang_up, 1, 0) <= 0)
            return event->fd;
    }
    return -1;
}

void events_stop(const events_t *events, uint64_t *lost)
{
    for (size_t i = 0; i < events->all.count; i++) {
        const perf_event_t *const event = &events->all.items[i];
        uint64_t value_and_lost[2] = {0};
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(event->fd, value_and_lost, sizeof value_and_lost) == sizeof value_and_lost)
            lost[event->cpu * LANE_COUNT + lane_of(event->source)] += value_and_lost[1];
    }
}
