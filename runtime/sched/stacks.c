/* Since Linux 6.13 a guard can be a mark in the page table. Before that it splits its mapping, so that a stack takes
 * two of the process's vm.max_map_count. */
#include "runtime/sched/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define USUAL_MAP_LIMIT 65530

/* Stack tops at the same offset in their pages would compete for the same few cache sets. */
#define COLOURS 32
#define COLOUR_STEP 64

static atomic_size_t protected_count;

/* An emulator may accept advice that it does not follow, so the first guard is tried out: as a path name. */
static bool mark_guard(char *guard)
{
    static atomic_bool proven;
    if (madvise(guard, STACK_GUARD_SIZE, MADV_GUARD_INSTALL) != 0)
        return false;
    if (!atomic_load(&proven) && syscall(SYS_faccessat, AT_FDCWD, guard, F_OK) != 0 && errno == EFAULT)
        atomic_store(&proven, true);
    return atomic_load(&proven);
}

static size_t read_map_limit(void)
{
    char text[32] = "";
    const int fd = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return USUAL_MAP_LIMIT;
    const ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    return length > 0 ? strtoul(text, NULL, 10) : USUAL_MAP_LIMIT;
}

/* Leaves an eighth of the mappings to the rest of the program, whose malloc() needs them. */
static size_t protected_limit(void)
{
    static atomic_size_t limit;
    if (!atomic_load(&limit))
        atomic_store(&limit, read_map_limit() / 16 * 7);
    return atomic_load(&limit);
}

static bool protect_guard(stacks_t *stacks, char *guard)
{
    if (atomic_load(&protected_count) < protected_limit() && mprotect(guard, STACK_GUARD_SIZE, PROT_NONE) == 0) {
        atomic_fetch_add(&protected_count, 1);
        stacks->split_guards++;
        return true;
    }
    static atomic_bool told;
    static const char message[] =
        "ticktrail: cannot guard another stack: before Linux 6.13, each takes two of vm.max_map_count's mappings.\n"
        "Raise that limit, or set TT_UNGUARDED_STACKS in tt_config_t's flags.\n";
    if (!atomic_exchange(&told, true))
        fputs(message, stderr);
    return false;
}

static bool add_guard(stacks_t *stacks)
{
    char *const guard = stacks->memory + stacks->count * stacks->stride;
    return !tt_runtime.guarded || mark_guard(guard) || protect_guard(stacks, guard);
}

bool tt_stacks_map(stacks_t *stacks, size_t size, size_t count)
{
    /* The extra page pays for the colour and the runtime's own frames. */
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t stride = STACK_GUARD_SIZE + (size + page - 1) / page * page + page;
    *stacks = (stacks_t){.bytes = stride * count, .stride = stride};
    stacks->memory = mmap(NULL, stacks->bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks->memory == MAP_FAILED)
        return false;
    madvise(stacks->memory, stacks->bytes, MADV_NOHUGEPAGE);
    while (stacks->count < count && add_guard(stacks))
        stacks->count++;
    if (stacks->count == 0)
        tt_stacks_unmap(stacks);
    return stacks->count > 0;
}

void tt_stacks_unmap(stacks_t *stacks)
{
    munmap(stacks->memory, stacks->bytes);
    atomic_fetch_sub(&protected_count, stacks->split_guards);
}

void tt_stacks_assign(const stacks_t *stacks, size_t index, context_t *context)
{
    context->stack = stacks->memory + index * stacks->stride + STACK_GUARD_SIZE;
    context->stack_size = stacks->stride - STACK_GUARD_SIZE - index % COLOURS * COLOUR_STEP;
}
