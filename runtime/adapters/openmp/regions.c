/* Parallel regions and their barriers. The encountering task waits for a team of new VPs.
 *
 * A worker hears that a region has ended only when the next one wakes it, so the thread that leads the team ends
 * every member.
 */
#include "runtime/adapters/openmp/callbacks.h"
#include "runtime/adapters/openmp/dependences.h"
#include "runtime/adapters/openmp/libgomp.h"
#include "runtime/adapters/openmp/loops.h"

#include <stdlib.h>

static PER_THREAD struct team *led;
static PER_THREAD bool is_forming; /* `led` has no member on this thread yet */

void on_thread_begin(ompt_thread_t type, ompt_data_t *thread)
{
    (void)thread;
    /* The pthread adapter has made a VP of this thread, whose spinning between regions would count as work. */
    if (type == ompt_thread_worker && tt_adapter_thread_.own) {
        vp_suspend(REQUEST("omp.worker"), NULL);
        vp_close(tt_adapter_thread_.own);
    }
}

void on_thread_end(ompt_data_t *thread)
{
    (void)thread;
    task_forget_thread();
}

void on_parallel_begin(ompt_data_t *encountering, const ompt_frame_t *frame, ompt_data_t *parallel, unsigned requested,
                       int flags, const void *address)
{
    (void)frame, (void)requested, (void)flags;
    struct task *task = task_from(encountering);
    struct team *team = task ? malloc(sizeof *team) : NULL;
    parallel->ptr = team;
    if (!team) {
        if (task)
            task_give_up();
        return;
    }
    *team = (struct team){.site = site_or_enclosing(address, task), .encountering = task_hold(task), .outer = led};
    if (is_our_code(address)) {
        team->is_gccs = true;
        team->loop = libgomp_region();
        team->site = team->loop.site;
    }
    team->outer_member = task_hold(task_member());
    led = team;
    is_forming = true;
    task_wait(task, REQUEST("omp.parallel"), team->site, team);
}

void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *data, unsigned size,
                      unsigned index, int flags)
{
    (void)flags;
    if (endpoint != ompt_scope_begin || task_out_of_memory())
        return;
    struct team *team = is_forming ? led : parallel ? parallel->ptr : NULL;
    is_forming = false;
    struct task *member = team ? member_new(team) : NULL;
    if (!member)
        return;
    member->data = data;
    member->share->team_size = size;
    member->share->leads = index == 0;
    vp_create(member->vp, team->encountering->vp->id, team->site);
    member->next_member = team->members;
    while (!atomic_compare_exchange_weak(&team->members, &member->next_member, member)) {
    }
    task_set_member(member);
    task_switch_to(member);
}

void on_parallel_end(ompt_data_t *parallel, ompt_data_t *encountering, int flags, const void *address)
{
    (void)parallel, (void)encountering, (void)flags, (void)address;
    struct team *team = led;
    if (!team || task_out_of_memory())
        return;
    led = team->outer;
    is_forming = false;
    /* A team of one has no closing barrier. */
    uint64_t waker = vp_running_id();
    vp_suspend(REQUEST("omp.barrier"), team->site);
    for (struct task *member = team->members, *next; member; member = next) {
        next = member->next_member;
        if (!waker)
            waker = team->latest[member->round & 1];
        member->is_finished = true;
        vp_close(member->vp);
        dependences_forget(member);
        task_release(member);
    }
    task_set_member(team->outer_member);
    task_release(team->outer_member);
    task_wake(team->encountering, waker);
    task_release(team->encountering);
    free(team);
}

void barrier_begin(struct task *task, const void *site)
{
    if (!task->team || task->is_finished)
        return;
    if (task->share)
        task->share->resumes_at = site == task->site ? NULL : (const char *)site + 1;
    task_wait(task, REQUEST("omp.barrier"), site, task->team);
    task->team->latest[task->round & 1] = task->vp->id;
}

void barrier_end(struct task *task)
{
    if (!task->team || task->is_finished)
        return;
    task_wake(task, task->team->latest[task->round++ & 1]);
    if (task->share)
        loops_next_phase(task);
    dependences_forget(task);
}
