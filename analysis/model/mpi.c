/* The MPI adapter: each call is a span, and what a thread computes between two calls is a fragment. */
#include "analysis/model/state.h"

static const term_t terms[] = {{"MPI_Init", ROLE_MPI_INIT},         {"MPI_Init_thread", ROLE_MPI_INIT},
                               {"MPI_Finalize", ROLE_MPI_FINALIZE}, {"MPI_", ROLE_MPI_CALL},
                               {"mpi.poll_ns", ROLE_MPI_POLLING},   {0}};

const interpreter_t mpi_interpreter = {"adapter.mpi", terms, .gaps_are_waits = false};

void mpi_take_polling(thread_t *thread, const event_t *event)
{
    thread->polled_ns = event->arg;
}

void mpi_measure_call(thread_t *thread, span_t *span)
{
    span->mpi_ns = min_u64(span->end - span->start, thread->polled_ns);
    thread->polled_ns = NOT_MEASURED;
}

void mpi_enter(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event)
{
    if (!owner->fragment)
        return;
    piece_t piece = {.kind = PIECE_FRAGMENT, .from_site = owner->fragment->span.site};
    piece_report(run, thread, owner->meter, &owner->fragment->start, event, &piece);
    span_release(run->model, owner->fragment);
    owner->fragment = NULL;
}

void mpi_leave(run_state_t *run, thread_t *thread, owner_t *owner, const event_t *event)
{
    if (!run->model->options.on_piece)
        return;
    if (!owner->fragment)
        owner->fragment = span_new(run->model);
    owner->fragment->span.site = event->site;
    meter_read(run, thread, owner->meter, event, &owner->fragment->start);
}
