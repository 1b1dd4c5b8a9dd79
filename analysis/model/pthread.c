/* The pthread adapter: each thread is a VP, whose units end where it waits. */
#include "analysis/model/interpreter.h"
#include "analysis/model/state.h"

static const term_t terms[] = {{"pthread.mutex_lock", ROLE_LOCK},  {"pthread.rwlock_", ROLE_LOCK},
                               {"pthread.exit", ROLE_THREAD_EXIT}, {"process.exit", ROLE_PROCESS_EXIT},
                               {"adapter.startup", ROLE_STARTUP},  {0}};

const interpreter_t pthread_interpreter = {"adapter.pthread", terms, .gaps_are_waits = true, .threads_are_vps = true};

bool pthread_ends_thread(run_state_t *run, const thread_t *thread, const vp_t *vp)
{
    return run->threads_are_vps && thread->ended_vp == vp->id && !thread->vp &&
           role_of(run->model, thread->ended_request) == ROLE_THREAD_EXIT;
}
