#include "runtime/trace/memory.h"

#include "base/sysfile.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/say.h"
#include "runtime/trace/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

/* Of a limit on its memory, the program keeps at least seven parts in eight. */
#define OUR_SHARE 8

/* Under a lower limit, mlockall works only with a privilege that lifts the limit. */
#define USUAL_LOCK_LIMIT (8 * MIB)

typedef struct {
    uint64_t bytes;
    const char *reason;
} budget_t;

static bool give_up(const char *step, const char *cause)
{
    tt_say("cannot ", step, ": ", cause, ". Running untraced.", NULL);
    return false;
}

static bool fail(const char *step)
{
    return give_up(step, strerrordesc_np(errno));
}

static uint64_t soft_limit(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Ring pages are charged to the program's control group, where they could get it killed. */
static uint64_t cgroup_limit(void)
{
    static char groups[2048], path[2200];
    tt_read_sysfile("/proc/self/cgroup", groups, sizeof groups);
    const char *const v1 = strstr(groups, ":memory:"), *const v2 = strstr(groups, "0::");
    const char *const group = v1 ? v1 + strlen(":memory:") : v2 ? v2 + strlen("0::") : "";
    uint64_t least = UINT64_MAX;
    for (size_t length = strcspn(group, "\n");;) {
        char text[32];
        snprintf(path, sizeof path, "/sys/fs/cgroup%s%.*s/memory.%s", v1 ? "/memory" : "", (int)length, group,
                 v1 ? "limit_in_bytes" : "max");
        const uint64_t limit = tt_read_sysfile(path, text, sizeof text) ? strtoull(text, NULL, 10) : 0;
        if (limit && limit < least)
            least = limit;
        const char *const parent_end = memrchr(group, '/', length);
        if (!parent_end)
            return least;
        length = (size_t)(parent_end - group);
    }
}

/* mlockall(MCL_CURRENT) allocates every mapping, and fails if together they pass the limit. None can be left out. */
static uint64_t lock_limit(void)
{
    if (tt_settings.ring_bytes || !tt_program_imports("mlockall"))
        return UINT64_MAX;
    return soft_limit(RLIMIT_MEMLOCK) > USUAL_LOCK_LIMIT ? soft_limit(RLIMIT_MEMLOCK) : USUAL_LOCK_LIMIT;
}

static budget_t tightest_budget(void)
{
    const budget_t budgets[] = {
        {soft_limit(RLIMIT_FSIZE), "the file size limit (ulimit -f) is low"},
        {soft_limit(RLIMIT_AS) / OUR_SHARE, "the address space limit (ulimit -v) is low"},
        {cgroup_limit() / OUR_SHARE, "the control group's memory limit is low"},
        {lock_limit() / OUR_SHARE, "the program may call mlockall (ulimit -l)"},
    };
    budget_t tightest = budgets[0];
    for (size_t i = 1; i < sizeof budgets / sizeof budgets[0]; i++)
        if (budgets[i].bytes < tightest.bytes)
            tightest = budgets[i];
    return tightest;
}

static tt_shape_t wanted_shape(uint32_t record_bytes)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    tt_shape_t shape = {.ring_count = cpus < 1               ? 2
                                      : cpus >= TT_MAX_RINGS ? TT_MAX_RINGS
                                                             : (uint32_t)cpus + 1,
                        .record_bytes = record_bytes,
                        .ring_bytes = tt_settings.ring_bytes ? tt_settings.ring_bytes : 16 * MIB,
                        .names_bytes = TT_MAX_NAMES_BYTES};
    while (!tt_settings.ring_bytes && shape.ring_bytes > MIB && (shape.ring_count - 1) * shape.ring_bytes > 256 * MIB)
        shape.ring_bytes /= 2;
    if (shape.ring_bytes < MIB) /* whoever asks for that is short of memory */
        shape.names_bytes = MIB;
    return shape;
}

static bool shrink(tt_shape_t *shape)
{
    const bool names_are_larger = shape->names_bytes >= shape->ring_bytes && shape->names_bytes > TT_MIN_NAMES_BYTES;
    if (names_are_larger)
        shape->names_bytes /= 2;
    else
        shape->ring_bytes /= 2;
    return tt_shape_is_valid(shape);
}

/* As mmap, at `address` unless that is NULL. After mlockall(MCL_FUTURE), a new mapping is allocated whole and counts
 * against the program's limit, but one that grows from an unlocked page does not. */
static void *map_unlocked(void *address, size_t bytes, int protection, int flags, int fd)
{
    const size_t page = (size_t)getpagesize();
    void *const seed = mmap(NULL, page, protection, flags, fd, 0);
    /* madvise refuses a locked page. */
    const bool is_locked = seed != MAP_FAILED && madvise(seed, page, MADV_DONTNEED) != 0 && munlock(seed, page) == 0;
    void *const grown =
        is_locked ? mremap(seed, page, bytes, MREMAP_MAYMOVE | (address ? MREMAP_FIXED : 0), address) : MAP_FAILED;
    if (grown != MAP_FAILED)
        return grown;
    if (seed != MAP_FAILED)
        munmap(seed, page);
    return mmap(address, bytes, protection, flags | (address ? MAP_FIXED : 0), fd, 0);
}

/* Takes the address space for the private page and the segment, shrinking the shape until it fits. */
static bool reserve(tt_memory_t *memory, size_t page)
{
    budget_t budget = tightest_budget();
    const uint64_t wanted = memory->shape.ring_bytes;
    do {
        const uint64_t bytes = tt_layout(&memory->shape).end;
        if (bytes > budget.bytes)
            continue;
        const uint64_t slack = memory->shape.ring_bytes > TT_HUGE_PAGE ? TT_HUGE_PAGE : 0;
        char *start =
            map_unlocked(NULL, page + bytes + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        if (start == MAP_FAILED) {
            budget = (budget_t){bytes / OUR_SHARE, "memory is short"};
            continue;
        }
        start += slack ? -(uintptr_t)(start + page) % slack : 0;
        memory->private_page = start;
        memory->segment = start + page;
        if (memory->shape.ring_bytes < wanted) {
            char size[32];
            snprintf(size, sizeof size, "%llu KiB", (unsigned long long)memory->shape.ring_bytes >> 10);
            tt_say(budget.reason, ": using rings of ", size, ", which fill sooner.", NULL);
        }
        return true;
    } while (shrink(&memory->shape));
    return give_up("make room for the rings", budget.reason);
}

/* The lock is on an open file of its own, which only a mapping keeps alive. So it outlasts any close(), is not
 * inherited, and goes exactly when this process image does. */
static bool lock_for_life(int fd)
{
    char path[32] = "/proc/self/fd/";
    size_t end = strlen(path);
    for (int rest = fd; rest; rest /= 10)
        end++;
    for (int rest = fd; rest; rest /= 10)
        path[--end] = (char)('0' + rest % 10);
    const int own = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (own < 0)
        return false;
    void *const keeper = mmap(NULL, 1, PROT_NONE, MAP_SHARED, own, 0);
    const bool locked = keeper != MAP_FAILED && madvise(keeper, 1, MADV_DONTFORK) == 0 && flock(own, LOCK_SH) == 0;
    syscall(SYS_close, own);
    /* Not every kernel or emulator lets a mapping hold a lock. */
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        flock(fd, LOCK_UN);
        return false;
    }
    return locked;
}

static void prefault(const tt_memory_t *memory)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    char *const slots = memory->segment + tt_layout(&memory->shape).slots;
    for (uint32_t cpu = 0; cpu + 1 < memory->shape.ring_count && cpu < CPU_SETSIZE; cpu++)
        for (uint64_t at = 0; CPU_ISSET(cpu, &allowed) && at < memory->shape.ring_bytes; at += 4096)
            slots[cpu * memory->shape.ring_bytes + at] = 0;
}

static bool make_file(tt_memory_t *memory, uint64_t names_used)
{
    const tt_layout_t layout = tt_layout(&memory->shape);
    if (layout.end > soft_limit(RLIMIT_FSIZE)) /* ftruncate would raise SIGXFSZ */
        return give_up("make the rings", "the file size limit (ulimit -f) is low");
    if (!tt_descriptor_adopt(&memory->file, memfd_create("ticktrail", MFD_CLOEXEC | MFD_ALLOW_SEALING)))
        return fail("make the rings");
    const int fd = memory->file.fd;
    if (ftruncate(fd, (off_t)layout.end) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        syscall(SYS_pwrite64, fd, memory->segment + layout.names, names_used, layout.names) != (long)names_used ||
        map_unlocked(memory->segment, layout.end, PROT_READ | PROT_WRITE, MAP_SHARED, fd) == MAP_FAILED) {
        fail("map the rings");
        tt_descriptor_close(&memory->file);
        return false;
    }
    madvise(memory->segment, layout.end, MADV_DONTDUMP); /* a core dump would allocate every page */
    memory->locked = lock_for_life(fd);
    if (tt_settings.prefault)
        prefault(memory);
    return true;
}

bool tt_memory_create(tt_memory_t *memory, uint32_t record_bytes)
{
    const size_t page = (size_t)getpagesize();
    memory->shape = wanted_shape(record_bytes);
    if (!reserve(memory, page))
        return false;
    const bool usable = mprotect(memory->private_page, page, PROT_READ | PROT_WRITE) == 0 || fail("map the rings");
    if (!usable || !make_file(memory, 0)) {
        munmap(memory->private_page, page + tt_layout(&memory->shape).end);
        return false;
    }
    madvise(memory->private_page, page, MADV_WIPEONFORK);
    return true;
}

bool tt_memory_replace(tt_memory_t *memory, uint64_t names_used)
{
    tt_descriptor_close(&memory->file);
    return make_file(memory, names_used);
}
