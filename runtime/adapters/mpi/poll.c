#include "runtime/adapters/mpi/poll.h"

#include "base/minmax.h"
#include "runtime/adapters/common/latch.h"

#include <pthread.h>
#include <sys/queue.h>

/* The period is prime, so that a loop over several requests is sampled evenly. */
enum { ALWAYS_TIMED = 8, SAMPLE_PERIOD = 61 };

PER_THREAD struct series poll_series;

static PER_THREAD struct poller {
    LIST_ENTRY(poller) link;
    struct series *series; /* NULL until its first poll */
    bool is_napping;
} this_poller;

/* The latch also covers ending a series from outside an MPI call. */
static LIST_HEAD(, poller) pollers;
static latch_t latch;

static pthread_key_t exit_key;
static bool has_exit_key;
static uint64_t clock_cost_ns;
static tt_name_t time_name, sleep_name, wait_name;

static uint64_t time_inside(const struct series *series)
{
    if (series->polls <= ALWAYS_TIMED)
        return series->first_ns;
    const unsigned __int128 later = series->polls - ALWAYS_TIMED;
    const uint64_t samples = series->samples;
    const uint64_t later_ns =
        (uint64_t)(samples ? later * series->sampled_ns / samples : later * series->first_ns / ALWAYS_TIMED);
    return min_u64(series->first_ns + later_ns, host_now_ns() - series->started_ns);
}

void poll_close_series(bool succeeded)
{
    struct series *const series = &poll_series;
    if (series->polls > 1 || !succeeded)
        tt_event(TT_VALUE, 0, TT_NO_UNIT, time_name, series->site, time_inside(series));
    tt_event(TT_END, 0, TT_NO_UNIT, series->name, series->site, series->polls);
    *series = (struct series){0};
}

void poll_close_all_series(void)
{
    mpi_thread.is_inside = true;
    latch_take(&latch);
    for (const struct poller *poller = LIST_FIRST(&pollers); poller; poller = LIST_NEXT(poller, link)) {
        struct series *const series = poller->series;
        if (poller == &this_poller || !series->polls)
            continue;
        tt_adapter_event_of_(&series->whereabouts, TT_VALUE, time_name, series->site, time_inside(series));
        tt_adapter_event_of_(&series->whereabouts, TT_END, series->name, series->site, series->polls);
        *series = (struct series){0};
    }
    latch_drop(&latch);
    mpi_thread.is_inside = false;
}

static void leave_series(bool is_thread_ending)
{
    if (!span_recording)
        return;
    mpi_thread.is_inside = true;
    latch_take(&latch);
    if (poll_series.polls)
        poll_close_series(false);
    if (is_thread_ending)
        LIST_REMOVE(&this_poller, link);
    latch_drop(&latch);
    mpi_thread.is_inside = false;
}

static void end_thread(void *unused)
{
    (void)unused;
    leave_series(true);
}

/* After a wait inside MPI, or a nap between two polls, the thread comes back to the same VP. */
static bool watch_unit(tt_event_type_t type, tt_name_t name)
{
    const bool was_napping = this_poller.is_napping;
    this_poller.is_napping = type == TT_WORK_END && (name == sleep_name || name == wait_name);
    if (mpi_thread.is_inside || was_napping || this_poller.is_napping)
        return true;
    leave_series(false);
    return false;
}

static void enrol_thread(void)
{
    this_poller.series = &poll_series;
    if (!has_exit_key || pthread_setspecific(exit_key, &this_poller) != 0)
        return;
    latch_take(&latch);
    LIST_INSERT_HEAD(&pollers, &this_poller, link);
    latch_drop(&latch);
}

void poll_set_up(void)
{
    clock_cost_ns = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        const uint64_t before = host_now_ns();
        clock_cost_ns = min_u64(clock_cost_ns, host_now_ns() - before);
    }
    time_name = tt_name("mpi.poll_ns");
    sleep_name = tt_name("pthread.sleep");
    wait_name = tt_name("pthread.poll");
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

uint64_t poll_begin_timed(struct function *function, const void *caller)
{
    struct series *const series = &poll_series;
    series->next_timed += series->polls < ALWAYS_TIMED ? 1 : SAMPLE_PERIOD;
    if (series->polls > 1)
        return host_now_ns();
    if (!this_poller.series)
        enrol_thread();
    series->name = span_name(function);
    series->site = span_site(caller);
    tt_event(TT_BEGIN, 0, TT_NO_UNIT, series->name, series->site, 0);
    series->whereabouts = tt_adapter_watch_units_(watch_unit);
    return series->started_ns = host_now_ns();
}

void poll_add_time(uint64_t began_ns)
{
    struct series *const series = &poll_series;
    const uint64_t elapsed = host_now_ns() - began_ns;
    const uint64_t inside = elapsed - min_u64(elapsed, clock_cost_ns);
    if (series->polls <= ALWAYS_TIMED) {
        series->first_ns += inside;
    } else {
        series->sampled_ns += inside;
        series->samples++;
    }
}
