/* clang cuts an untied task into parts, each of which ends by queueing the next. The first does nothing else. libomp
 * says nothing at the end of the last if another thread has not yet returned from the one before, so the parts are
 * called from here. */
#include "runtime/adapters/openmp/callbacks.h"

struct runtime_task;
typedef int32_t routine_t(int32_t thread, struct runtime_task *task);

/* How libomp's kmp_task_t, which compilers fill in, begins. The real routine is kept in front of the shared data. */
struct runtime_task {
    routine_t **shared;
    routine_t *routine;
    int32_t part;
};

static _Atomic bool first_parts_work; /* another compiler's do */

bool untied_starts_empty(void)
{
    return !atomic_load_explicit(&first_parts_work, memory_order_relaxed);
}

static int32_t run_part(int32_t thread, struct runtime_task *part)
{
    struct task *const task = task_current();
    const bool is_own = task && task->resumes && task->part_is_due;
    struct task *const resumes = is_own ? task->resumes : NULL;
    if (is_own)
        task->part_is_due = false;
    const int32_t result = part->shared[-1](thread, part);
    if (!is_own && untied_starts_empty() && !__atomic_load_n(&part->part, __ATOMIC_RELAXED))
        first_parts_work = true;
    if (is_own && tt_adapter_thread_.running == task->vp) {
        vp_suspend(REQUEST("omp.task_end"), task->site);
        task_switch_to(resumes);
    }
    return result;
}

EXPORT struct runtime_task *__kmpc_omp_task_alloc(void *location, int32_t thread, int32_t flags, size_t size,
                                                  size_t shared_size, routine_t *routine)
{
    enum { TIED = 1 };
    if (flags & TIED)
        return NEXT(__kmpc_omp_task_alloc)(location, thread, flags, size, shared_size, routine);
    struct runtime_task *const task =
        NEXT(__kmpc_omp_task_alloc)(location, thread, flags, size, shared_size + sizeof routine, run_part);
    *task->shared++ = routine;
    return task;
}
