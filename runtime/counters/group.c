#include "runtime/counters/group.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

/* close() and read() are cancellation points, and recording an event must not be one. */
static void close_quietly(int fd)
{
    syscall(SYS_close, fd);
}

static tt_trouble_t trouble_opening(int error, const tt_counter_t *counter)
{
    switch (error) {
    case EACCES:
    case EPERM:
        return counter->modes & TT_KERNEL_MODE ? TT_TROUBLE_KERNEL_DENIED : TT_TROUBLE_DENIED;
    case EMFILE:
    case ENFILE:
        return TT_TROUBLE_NO_DESCRIPTOR;
    case ENOMEM:
        return TT_TROUBLE_NO_MEMORY;
    case ENOSYS:
        return TT_TROUBLE_NO_PERF;
    case EBUSY:
        return TT_TROUBLE_INTERRUPTED;
    default:
        return TT_TROUBLE_NO_SUCH_EVENT;
    }
}

static int open_counter(const tt_counter_t *counter, int leader, tt_group_access_t access)
{
    const struct perf_event_attr attributes = {
        .size = PERF_ATTR_SIZE_VER1,
        .type = counter->type,
        .config = counter->config,
        .config1 = access == TT_GROUP_PAGES ? tt_pmu_ask_user_access : 0,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .pinned = leader < 0, /* never take turns with others: a total with gaps is useless */
        .exclude_user = !(counter->modes & TT_USER_MODE),
        .exclude_kernel = !(counter->modes & TT_KERNEL_MODE),
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static tt_trouble_t map_page(tt_group_t *group, int column, int fd)
{
    void *const page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return TT_TROUBLE_NO_MEMORY;
    group->pages[column] = page;
    return TT_NO_TROUBLE;
}

/* Counters take at most a quarter of the limit, and where they can, leave the low numbers that select() needs. */
static tt_trouble_t keep_descriptor(tt_group_t *group, int fd, tt_group_access_t access)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return TT_TROUBLE_NO_DESCRIPTOR;
    const rlim_t high = limit.rlim_cur / 2 < FD_SETSIZE ? limit.rlim_cur / 2 : FD_SETSIZE;
    const rlim_t first = access == TT_GROUP_LOW_DESCRIPTOR ? STDERR_FILENO + 1 : high;
    const int kept = fcntl(fd, F_DUPFD_CLOEXEC, (int)first);
    if (kept < 0)
        return TT_TROUBLE_NO_DESCRIPTOR;
    if ((rlim_t)kept >= first + limit.rlim_cur / 4 || ioctl(kept, PERF_EVENT_IOC_ID, &group->id) != 0) {
        close_quietly(kept);
        return TT_TROUBLE_NO_DESCRIPTOR;
    }
    group->fd = kept;
    return TT_NO_TROUBLE;
}

static tt_trouble_t add_members(tt_group_t *group, const tt_counter_t *counters, int leader, tt_group_access_t access)
{
    tt_trouble_t trouble = TT_NO_TROUBLE;
    for (uint32_t left = group->columns & (group->columns - 1); left && !trouble; left &= left - 1) {
        const int column = __builtin_ctz(left);
        const int fd = open_counter(&counters[column], leader, access);
        if (fd < 0)
            return trouble_opening(errno, &counters[column]);
        trouble = map_page(group, column, fd);
        close_quietly(fd);
    }
    return trouble;
}

tt_trouble_t tt_group_open(tt_group_t *group, const tt_counter_t *counters, uint32_t columns, tt_group_access_t access)
{
    *group = (tt_group_t){0};
    if (!columns)
        return TT_NO_TROUBLE;
    const int first = __builtin_ctz(columns);
    const int leader = open_counter(&counters[first], -1, access);
    if (leader < 0)
        return trouble_opening(errno, &counters[first]);
    group->columns = columns;
    tt_trouble_t trouble =
        access == TT_GROUP_PAGES ? map_page(group, first, leader) : keep_descriptor(group, leader, access);
    if (!trouble)
        trouble = add_members(group, counters, leader, access);
    if (!trouble && ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0)
        trouble = TT_TROUBLE_DENIED;
    close_quietly(leader);
    if (trouble)
        tt_group_close(group);
    return trouble;
}

/* The program may have closed the descriptor, and its number may now be the program's own file. */
static bool owns_descriptor(const tt_group_t *group)
{
    uint64_t id = 0;
    return group->id != 0 && ioctl(group->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == group->id;
}

tt_trouble_t tt_group_read_part(const tt_group_t *group, uint64_t *values, tt_times_t *times)
{
    struct {
        uint64_t count, time_enabled, time_running, values[TT_MAX_COUNTERS];
    } reply = {0};
    if (!owns_descriptor(group))
        return TT_TROUBLE_CLOSED;
    /* A pinned group that lost its place on the PMU reads as an empty file. */
    if (syscall(SYS_read, group->fd, &reply, sizeof reply) <= 0)
        return TT_TROUBLE_INTERRUPTED;
    *times = (tt_times_t){reply.time_enabled, reply.time_running};
    uint64_t taken = 0;
    for (uint32_t left = group->columns; left; left &= left - 1)
        values[__builtin_ctz(left)] = reply.values[taken++];
    return taken == reply.count ? TT_NO_TROUBLE : TT_TROUBLE_CLOSED;
}

tt_trouble_t tt_group_read(const tt_group_t *group, uint64_t *values)
{
    tt_times_t times;
    const tt_trouble_t trouble = tt_group_read_part(group, values, &times);
    return !trouble && times.enabled_ns != times.running_ns ? TT_TROUBLE_INTERRUPTED : trouble;
}

void tt_group_close_inherited(tt_group_t *group)
{
    if (owns_descriptor(group))
        close_quietly(group->fd);
    *group = (tt_group_t){0};
}

void tt_group_close(tt_group_t *group)
{
    for (int column = 0; column < TT_MAX_COUNTERS; column++)
        if (group->pages[column])
            munmap((void *)group->pages[column], (size_t)getpagesize());
    tt_group_close_inherited(group);
}
