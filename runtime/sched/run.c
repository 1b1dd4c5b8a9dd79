/* tt_run(): starts a thread for each core, and clears up after them. The caller only waits, so it keeps its own
 * affinity and signal stack. */
#include "runtime/sched/core.h"
#include "runtime/sched/deadlock.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/overflow.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/settings.h"
#include "runtime/sched/vp.h"
#include "runtime/trace/adapter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* The first VP takes over from main(), and may expect as much. */
#define FIRST_STACK_SIZE ((size_t)8 << 20)

static atomic_bool running;
static atomic_uint running_cores;
static tt_vp_t *first_vp;

const char tt_wants_cpu_time_ = 1;

/* Before the program's first event, after which no column can be added. */
static __attribute__((constructor(102))) void record_cpu_time(void)
{
    tt_record_cpu_time();
}

static void *core_main(void *arg)
{
    core_t *const core = arg;
    char name[16];
    snprintf(name, sizeof name, "tt-core-%u", core->cpu % 100000);
    pthread_setname_np(pthread_self(), name);
    tt_pin_thread(core);
    tt_overflow_prepare_thread(core->signal_stack);
    if (core->index == 0) {
        RECORD(TT_VP_CREATE, first_vp->id, 0, 0, NULL, 0);
        tt_ready_publish(core, (outcome_t){0});
    }
    tt_core_loop(core);
    return NULL;
}

static bool start_core(core_t *core)
{
    core->signal_stack = malloc(SIGNAL_STACK_SIZE);
    return core->signal_stack && pthread_create(&core->thread, NULL, core_main, core) == 0;
}

/* Core 0 has the first VP and starts last, so that nothing has run if a thread cannot be had. */
static int run_cores(void)
{
    unsigned unstarted = tt_runtime.core_count;
    while (unstarted > 0 && start_core(&tt_runtime.cores[unstarted - 1]))
        unstarted--;
    if (unstarted > 0) {
        tt_stop_cores();
        context_discard(&first_vp->context);
    }
    for (unsigned i = 0; i < tt_runtime.core_count; i++) {
        if (i >= unstarted)
            pthread_join(tt_runtime.cores[i].thread, NULL);
        free(tt_runtime.cores[i].signal_stack);
    }
    return unstarted > 0 ? EAGAIN : tt_deadlock_report() ? EDEADLK : 0;
}

static int run_first(void *(*first)(void *), void *arg)
{
    const size_t stack_size = tt_runtime.stack_class > stack_class_for(FIRST_STACK_SIZE) ? 0 : FIRST_STACK_SIZE;
    first_vp = tt_vp_make_first(&tt_runtime.cores[0], first, arg, stack_size);
    if (!first_vp)
        return EAGAIN;
    tt_idle_open();
    tt_overflow_watch();
    atomic_store(&running_cores, tt_runtime.core_count);
    const int error = run_cores();
    atomic_store(&running_cores, 0);
    tt_overflow_unwatch();
    tt_idle_close();
    if (error == EDEADLK)
        tt_deadlock_discard();
    return error;
}

int tt_run(const tt_config_t *config, void *(*first)(void *), void *arg)
{
    if (!first)
        return EINVAL;
    if (atomic_exchange(&running, true))
        return EBUSY;
    int error = tt_settings_apply(config ? config : &(tt_config_t){0});
    if (!error) {
        error = run_first(first, arg);
        tt_pool_close();
        free(tt_runtime.cores);
    }
    atomic_store(&running, false);
    return error;
}

unsigned tt_core_count(void)
{
    return atomic_load(&running_cores);
}
