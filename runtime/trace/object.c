#include "runtime/trace/object.h"

#include <dlfcn.h>

/* It comes with _dl_find_object(). */
#if defined(DLFO_EH_SEGMENT_TYPE) && !defined(TT_WITHOUT_FIND_OBJECT)

bool tt_find_object(uintptr_t address, tt_object_t *object)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *object = (tt_object_t){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end, found.dlfo_link_map->l_addr,
                            found.dlfo_link_map->l_name, found.dlfo_eh_frame};
    return true;
}

#else

#include "base/raw_syscall.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

typedef struct {
    uintptr_t address;
    tt_object_t *object;
} search_t;

/* A child would never get a lock that another thread held at the fork. So a fork waits for the searches under way,
 * and those that begin meanwhile find nothing. */
static atomic_uint searches, forks;

static void before_fork(void)
{
    forks++;
    while (searches)
        sched_yield();
}

static void in_parent(void)
{
    forks--;
}

static void in_child(void)
{
    searches = forks = 0;
}

static __attribute__((constructor(101))) void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static int look_in(struct dl_phdr_info *module, size_t size, void *state)
{
    (void)size;
    const search_t *const search = state;
    tt_object_t object = {.start = UINTPTR_MAX, .base = module->dlpi_addr, .name = module->dlpi_name};
    bool is_inside = false; /* another library can lie between the loader's own segments */
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object.eh_frame = (const uint8_t *)start;
        if (segment->p_type == PT_LOAD && start < object.start)
            object.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > object.end)
            object.end = start + segment->p_memsz;
        is_inside |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
    }
    *search->object = object;
    return is_inside;
}

/* Signals wait, since a handler that came here while the lock was half taken would never get it. */
bool tt_find_object(uintptr_t address, tt_object_t *object)
{
    const uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    tt_raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&before, sizeof all);
    searches++;
    const bool found = !forks && dl_iterate_phdr(look_in, &(search_t){address, object});
    searches--;
    tt_raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof all);
    return found;
}

#endif
