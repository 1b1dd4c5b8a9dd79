/* The pthread adapter: each thread is a VP, whose units end where it waits. */
#include "analysis/model/state.h"

static const term_t terms[] = {{"pthread.mutex_lock", ROLE_LOCK},
                               {"pthread.rwlock_", ROLE_LOCK},
                               {"pthread.spin_lock", ROLE_SPIN},
                               {"pthread.cond_wait", ROLE_CONDITION},
                               {"pthread.barrier_wait", ROLE_BARRIER},
                               {"pthread.sem_wait", ROLE_FUTEX},
                               {"pthread.futex_wait", ROLE_FUTEX},
                               {"pthread.join", ROLE_JOIN},
                               {"pthread.sleep", ROLE_SLEEP},
                               {"pthread.poll", ROLE_POLL},
                               {"pthread.exit", ROLE_THREAD_EXIT},
                               {"process.exit", ROLE_PROCESS_EXIT},
                               {"adapter.startup", ROLE_STARTUP},
                               {"adapter.startup_cpu", ROLE_STARTUP_CPU},
                               {0}};

const interpreter_t pthread_interpreter = {"adapter.pthread", terms, .gaps_are_waits = true, .threads_are_vps = true};

bool pthread_ends_thread(run_state_t *run, const thread_t *thread, const vp_t *vp)
{
    return run->threads_are_vps && thread->ended_vp == vp->id && !thread->vp && vp->last_role == ROLE_THREAD_EXIT;
}

/* A process becomes a run when it first does something parallel. What it did before is one unit of no VP. */
void pthread_add_startup(run_state_t *run, thread_t *thread)
{
    model_t *const model = run->model;
    const uint64_t now = model->now, whole_ns = thread->startup_ns, cpu_ns = thread->startup_cpu_ns;
    const uint64_t start = max_u64(run->start, elapsed(whole_ns, thread->startup_ts));
    thread->startup_ns = 0;
    if (thread->is_covered || thread->vp || start >= now || model->early || start > thread->since)
        return;
    unit_t unit = {run->run,
                   .number = TT_NO_UNIT,
                   .began = start,
                   .tid = thread->lane.tid,
                   .request = thread->startup_name,
                   .clipped = model->late,
                   .label = unit_label(run, 0, thread->startup_name),
                   .alone_ns = now - start};
    unit.off_cpu_ns = unit.blocked_at = unit.unblocked_at = unit.blocked_ns = unit.ready_ns = unit.assigner_ns =
        unit.between_ns = unit.guard_ns = unit.handler_ns = NOT_MEASURED;
    unit.lane = thread->lane.index;
    unit.points[POINT_WORK_START] = (point_t){.ts = start};
    unit.points[POINT_WORK_END] = (point_t){.ts = now};
    if (cpu_ns != NOT_MEASURED) {
        const double share = (double)min_u64(cpu_ns, whole_ns) / (double)whole_ns;
        unit.work_ns = (uint64_t)(share * (double)min_u64(whole_ns, now - start));
        unit.off_cpu_ns = now - start - unit.work_ns;
    }
    if (thread->lane.first_ts > start && model->options.on_phase) {
        const uint64_t worked = min_u64(start + unit.work_ns, thread->lane.first_ts);
        model->options.on_phase(model->options.context, &thread->lane, PHASE_WORK, start, worked, 0);
        model->options.on_phase(model->options.context, &thread->lane,
                                cpu_ns != NOT_MEASURED ? PHASE_OFF_CPU : PHASE_UNKNOWN, worked, thread->lane.first_ts,
                                0);
        unit.work_ns = worked - start;
    } else {
        return;
    }
    model->totals.startup_ns = max_u64(model->totals.startup_ns, now - start);
    task_release(model, thread->startup_task);
    thread->startup_task = task_new(model);
    model->now = start;
    task_begin(model, thread->startup_task);
    model->now = now;
    task_run(model, thread->startup_task, SEGMENT_WORK, unit.label, thread->lane.index, unit.work_ns);
    task_run(model, thread->startup_task, SEGMENT_OFF_CPU, unit.label, thread->lane.index,
             cpu_ns != NOT_MEASURED ? unit.off_cpu_ns : 0);
    task_wait(model, thread->startup_task, SEGMENT_UNKNOWN, unit.label);
    if (cpu_ns != NOT_MEASURED && model->options.on_unit)
        model->options.on_unit(model->options.context, &unit);
}
