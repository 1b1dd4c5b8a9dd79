/* Whom a spinning thread waits for.
 *
 * No event ends a spin. But while just one other thread of the process works, that is the one: the spinner's next work
 * cannot come before what that thread has done so far.
 */
#include "analysis/model/os.h"

/* One or two samples in a scheduling library can be its overhead. */
enum { SIGNS_OF_A_WAIT = 3 };

void os_count_worker(os_thread_t *os)
{
    const bool works = (os->state == OS_RUNNING || os->state == OS_RUNNABLE) && os->spin_signs < SIGNS_OF_A_WAIT;
    if (works == os->is_working)
        return;
    os->is_working = works;
    os->process->working += works ? 1 : UINT32_MAX;
    os->process->working_tids ^= os->lane.tid;
}

void os_see_spin(model_t *model, os_thread_t *os, bool spins)
{
    os->spin_signs = spins ? (uint32_t)min_u64(os->spin_signs + 1, SIGNS_OF_A_WAIT) : 0;
    os_count_worker(os);
    if (os->is_working || os->process->working != 1 || os->in_call || os->activity != PHASE_WORK)
        return;
    os_thread_t *const worker = map_find(&os->kernel->threads, os->process->working_tids, 0);
    if (worker)
        task_edge(model, &(step_t){.kind = EDGE_SPIN,
                                   .task = os->task,
                                   .cause = os_cause(model, worker),
                                   .waited = true,
                                   .is_preemptive = true,
                                   .label = os->ready_label});
}
