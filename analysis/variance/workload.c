#include "analysis/variance/workload.h"

static void choose_workload(work_t *work, const piece_t *piece, int instructions)
{
    if (instructions >= 0 && piece->counters.measured >> instructions & 1 && piece->counters.value[instructions]) {
        work->workload = WORKLOAD_INSTRUCTIONS;
        work->size = piece->counters.value[instructions];
    } else if (piece->arg) {
        work->workload = WORKLOAD_ARG;
        work->size = piece->arg;
    } else if (piece->has_cpu_time) {
        work->workload = WORKLOAD_CPU_TIME;
        work->size = piece->ns - piece->off_ns;
    }
}

work_t work_of(const piece_t *piece, int instructions)
{
    const event_t *const end = piece->end;
    work_t work = {end->run,
                   end->core,
                   {piece->kind, end->name, piece->from_site, end->site},
                   WORKLOAD_NONE,
                   .end = end->ts,
                   .ns = piece->ns,
                   .off_ns = piece->off_ns};
    /* How long a call takes depends on the other ranks, so it would put the blame on the one that waits. */
    if (piece->is_sound && piece->ns > 0 && !piece->is_mpi_call)
        choose_workload(&work, piece, instructions);
    work.own_ns = work.workload != WORKLOAD_NONE ? piece->unclaimed_ns : 0;
    return work;
}
