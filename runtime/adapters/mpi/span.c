#include "runtime/adapters/mpi/span.h"

#include "base/minmax.h"

#include <pthread.h>

/* The period is prime, so that a loop over several requests is sampled evenly. */
enum { ALWAYS_TIMED = 8, SAMPLE_PERIOD = 61 };

PER_THREAD struct mpi_thread mpi_thread;
_Atomic bool span_recording;

static uint64_t clock_cost_ns;

static tt_name_t name_of(struct function *function)
{
    tt_name_t name = atomic_load_explicit(&function->name, memory_order_acquire);
    if (!name)
        atomic_store_explicit(&function->name, name = tt_name(function->text), memory_order_release);
    return name;
}

static const void *site_of(const void *caller)
{
    return mpi_thread.fortran_site ? mpi_thread.fortran_site : caller;
}

void span_start_recording(void)
{
    clock_cost_ns = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        const uint64_t before = host_now_ns();
        clock_cost_ns = min_u64(clock_cost_ns, host_now_ns() - before);
    }
    span_recording = true;
}

void span_begin(struct function *function, const void *caller, uint64_t bytes)
{
    mpi_thread.is_inside = true;
    if (mpi_thread.series.polls)
        poll_close_series(false);
    tt_event(TT_BEGIN, 0, TT_NO_UNIT, name_of(function), site_of(caller), bytes);
}

void span_end(struct function *function, const void *caller, uint64_t bytes)
{
    tt_event(TT_END, 0, TT_NO_UNIT, name_of(function), site_of(caller), bytes);
    mpi_thread.is_inside = false;
}

uint64_t poll_begin_timed(struct function *function, const void *caller)
{
    struct series *series = &mpi_thread.series;
    series->next_timed += series->polls < ALWAYS_TIMED ? 1 : SAMPLE_PERIOD;
    if (series->polls > 1)
        return host_now_ns();
    series->name = name_of(function);
    series->site = site_of(caller);
    tt_event(TT_BEGIN, 0, TT_NO_UNIT, series->name, series->site, 0);
    return series->started_ns = host_now_ns();
}

void poll_add_time(uint64_t began_ns)
{
    struct series *series = &mpi_thread.series;
    const uint64_t elapsed = host_now_ns() - began_ns;
    const uint64_t inside = elapsed - min_u64(elapsed, clock_cost_ns);
    if (series->polls <= ALWAYS_TIMED) {
        series->first_ns += inside;
    } else {
        series->sampled_ns += inside;
        series->samples++;
    }
}

static uint64_t time_inside(const struct series *series)
{
    if (series->polls <= ALWAYS_TIMED)
        return series->first_ns;
    const unsigned __int128 later = series->polls - ALWAYS_TIMED;
    const uint64_t later_ns = (uint64_t)(series->samples ? later * series->sampled_ns / series->samples
                                                         : later * series->first_ns / ALWAYS_TIMED);
    return min_u64(series->first_ns + later_ns, host_now_ns() - series->started_ns);
}

void poll_close_series(bool succeeded)
{
    static struct function time_in_polls = {.text = "mpi.poll_ns"};
    struct series *series = &mpi_thread.series;
    if (series->polls > 1 || !succeeded)
        tt_event(TT_VALUE, 0, TT_NO_UNIT, name_of(&time_in_polls), series->site, time_inside(series));
    tt_event(TT_END, 0, TT_NO_UNIT, series->name, series->site, series->polls);
    *series = (struct series){0};
}

/* A forked child is not a rank. */
static void stop_recording(void)
{
    span_recording = false;
}

__attribute__((constructor)) static void set_up(void)
{
    tt_record_cpu_time();
    pthread_atfork(NULL, NULL, stop_recording);
}
