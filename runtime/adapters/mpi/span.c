#include "runtime/adapters/mpi/span.h"

#include "runtime/adapters/mpi/poll.h"

#include <pthread.h>

PER_THREAD struct mpi_thread mpi_thread;
_Atomic bool span_recording;

void span_begin(struct function *function, const void *caller, uint64_t bytes)
{
    mpi_thread.is_inside = true;
    if (poll_series.polls)
        poll_close_series(false);
    tt_event(TT_BEGIN, 0, TT_NO_UNIT, span_name(function), span_site(caller), bytes);
}

void span_end(struct function *function, const void *caller, uint64_t bytes)
{
    tt_event(TT_END, 0, TT_NO_UNIT, span_name(function), span_site(caller), bytes);
    mpi_thread.is_inside = false;
}

/* A forked child is not a rank. */
static void stop_recording(void)
{
    span_recording = false;
    poll_series = (struct series){0};
}

__attribute__((constructor)) static void set_up(void)
{
    tt_record_cpu_time();
    pthread_atfork(NULL, NULL, stop_recording);
}
