/* An idle core is `searching` or `parked`. A core that queues a VP wakes a parked one only if none is searching; a
 * searcher that finds work therefore wakes the next if there is more.
 *
 * No wake-up is missed. A core counts itself as parked, and then looks at each queue under that queue's lock; a core
 * that queues a VP reads the counts after taking the same lock. Whichever comes second sees the other. Timers and
 * assigners do the same with sequentially consistent operations.
 *
 * One parked core at most keeps watch for the first deadline. When every core is parked and there is no deadline,
 * nothing can happen any more, and the run is over: so nobody has to count the living VPs.
 */
#include "runtime/sched/idle.h"

#include "runtime/sched/clock.h"
#include "runtime/sched/events.h"
#include "runtime/sched/ready.h"
#include "runtime/sched/timers.h"

/* About twice what sleeping and being woken would cost. */
#define SPIN_NS 50000
/* Each look at a core's queue costs that core a cache miss, so they get rarer. */
#define FIRST_GAP_NS 250
#define LAST_GAP_NS 4000
/* While VPs pass through a queue too quickly to be stolen, a searcher naps. Parked, it would be woken for each. */
#define NAP_NS 200000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool over;
static const core_t *watcher;
static _Atomic uint64_t watched_deadline;

void tt_idle_open(void)
{
    over = false;
    watcher = NULL;
    atomic_store(&watched_deadline, NEVER);
    pthread_condattr_t attr;
    pthread_condattr_init(&attr);
    pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
    for (unsigned i = 0; i < tt_runtime.core_count; i++)
        pthread_cond_init(&tt_runtime.cores[i].wake_up, &attr);
    pthread_condattr_destroy(&attr);
}

void tt_idle_close(void)
{
    for (unsigned i = 0; i < tt_runtime.core_count; i++)
        pthread_cond_destroy(&tt_runtime.cores[i].wake_up);
}

static void unpark(core_t *core)
{
    core->parked = false;
    if (watcher == core) {
        watcher = NULL;
        atomic_store(&watched_deadline, NEVER);
    }
    atomic_fetch_add(&tt_runtime.searching, 1);
    atomic_fetch_sub(&tt_runtime.parked, 1);
    pthread_cond_signal(&core->wake_up);
}

static void unpark_some(unsigned count)
{
    for (unsigned i = 0; i < tt_runtime.core_count && count > 0; i++) {
        if (tt_runtime.cores[i].parked) {
            unpark(&tt_runtime.cores[i]);
            count--;
        }
    }
}

void tt_wake_a_core(void)
{
    pthread_mutex_lock(&lock);
    unpark_some(1);
    pthread_mutex_unlock(&lock);
}

void tt_wake_all_cores(void)
{
    pthread_mutex_lock(&lock);
    unpark_some(tt_runtime.core_count);
    pthread_mutex_unlock(&lock);
}

static void end_run(void)
{
    over = true;
    unpark_some(tt_runtime.core_count);
}

void tt_stop_cores(void)
{
    pthread_mutex_lock(&lock);
    end_run();
    pthread_mutex_unlock(&lock);
}

void tt_share_timers(const core_t *core)
{
    if (atomic_load(&core->timers.earliest) < atomic_load(&watched_deadline))
        share_work();
}

static void sleep_until(core_t *core, uint64_t deadline)
{
    const struct timespec until = {(time_t)(deadline / NS_PER_SECOND), (long)(deadline % NS_PER_SECOND)};
    while (core->parked) {
        if (deadline == NEVER)
            pthread_cond_wait(&core->wake_up, &lock);
        else if (pthread_cond_timedwait(&core->wake_up, &lock, &until) != 0)
            return;
    }
}

typedef enum { SEARCH_AGAIN, NAP, RUN_IS_OVER } next_step_t;

/* `assigners_version` is from before the search that failed. */
static next_step_t park(core_t *core, uint64_t assigners_version)
{
    pthread_mutex_lock(&lock);
    core->parked = true;
    const bool is_last = atomic_fetch_add(&tt_runtime.parked, 1) + 1 == tt_runtime.core_count;
    atomic_fetch_sub(&tt_runtime.searching, 1);
    const bool any_ready = tt_any_ready();
    if (!over && !any_ready && tt_assigners_version() == assigners_version) {
        const uint64_t deadline = tt_timers_earliest();
        if (deadline == NEVER && is_last) {
            end_run();
        } else if (deadline < atomic_load(&watched_deadline)) {
            watcher = core;
            atomic_store(&watched_deadline, deadline);
            sleep_until(core, deadline);
        } else {
            sleep_until(core, NEVER);
        }
    }
    if (core->parked)
        unpark(core);
    const next_step_t step = over ? RUN_IS_OVER : any_ready ? NAP : SEARCH_AGAIN;
    pthread_mutex_unlock(&lock);
    return step;
}

static tt_vp_t *search(core_t *core)
{
    for (unsigned i = 0; i < tt_runtime.core_count; i++)
        timers_poll(core, &tt_runtime.cores[i]);
    tt_vp_t *const vp = has_assigners() ? tt_assigners_ask(core, 0) : ready_take(core);
    return vp ? vp : tt_steal(core);
}

static tt_vp_t *search_for(core_t *core, uint64_t duration, uint64_t *failures)
{
    const uint64_t start = clock_now();
    for (uint64_t gap = FIRST_GAP_NS;; gap = gap < LAST_GAP_NS ? 2 * gap : gap) {
        tt_vp_t *const vp = search(core);
        if (vp)
            return vp;
        ++*failures;
        const uint64_t now = clock_now();
        /* With every core idle, only a timer can bring work. */
        if (now - start >= duration || idle_core_count() >= tt_runtime.core_count)
            return NULL;
        pause_until(now + gap);
    }
}

tt_vp_t *tt_idle(core_t *core)
{
    RECORD_CORE(TT_IDLE_START, 0);
    atomic_fetch_add(&tt_runtime.searching, 1);
    uint64_t failures = 0;
    tt_vp_t *vp = NULL;
    for (next_step_t step = SEARCH_AGAIN; step != RUN_IS_OVER;) {
        const uint64_t assigners_version = tt_assigners_version();
        vp = search_for(core, step == NAP ? LAST_GAP_NS : SPIN_NS, &failures);
        if (vp)
            break;
        if (step == NAP && tt_any_ready())
            nanosleep(&(struct timespec){0, NAP_NS}, NULL);
        else
            step = park(core, assigners_version);
    }
    atomic_fetch_sub(&tt_runtime.searching, 1);
    if (vp && atomic_load(&tt_runtime.parked) > 0 &&
        (tt_any_ready() || tt_timers_earliest() < atomic_load(&watched_deadline)))
        share_work();
    RECORD_CORE(TT_IDLE_END, failures);
    return vp;
}
