/* Numbers the locks that were waited for or taken, and follows who holds them. */
#include "analysis/model/state.h"

/* Later locks share the number 0, and are left out. */
enum { MOST_LOCKS = 1 << 16 };

typedef struct {
    uint64_t since;
    uint32_t label;
    uint32_t outer; /* the lock that the VP had taken before */
    bool is_shared;
} hold_t;

static uint32_t number_of(model_t *model, uint64_t owner, uint64_t key, const lock_t *lock)
{
    const uint32_t *const known = map_find(&model->lock_numbers, owner, key);
    if (known || model->locks.count == MOST_LOCKS) {
        model->totals.has_untold_locks |= !known;
        return known ? *known : 0;
    }
    const uint32_t number = (uint32_t)max_u64(1, model->locks.count);
    *VECTOR_AT(&model->locks, number) = *lock;
    return *(uint32_t *)map_get(&model->lock_numbers, owner, key) = number;
}

uint32_t lock_at(run_state_t *run, uint64_t object, uint32_t site)
{
    const uint32_t number = number_of(run->model, 2 * (uint64_t)run->index, object, &(lock_t){.object = object});
    if (number && site)
        run->model->locks.items[number].site = site;
    return number;
}

uint32_t lock_waited_in(model_t *model, uint32_t label)
{
    const bool is_python_lock = labels_meaning(&model->labels, label)->is_python_lock;
    const site_t *const frame = labels_own_frame(&model->labels, label);
    const uint64_t program = labels_get(&model->labels, label)->program;
    return number_of(model, 2 * program + 1, is_python_lock ? 0 : (uintptr_t)frame,
                     &(lock_t){.is_python_lock = is_python_lock});
}

void lock_blocks(const model_t *model, vp_t *vp)
{
    lock_t *const lock = vp->lock ? &model->locks.items[vp->lock] : NULL;
    vp->is_holder_unknown = lock && !lock->holders;
    if (vp->is_holder_unknown && !lock->unheld_wait)
        lock->unheld_wait = model->now + 1;
}

void lock_waited(const model_t *model, uint32_t lock, uint32_t label, uint64_t ns)
{
    if (lock && model->options.on_lock && (ns || is_within(model)))
        model->options.on_lock(model->options.context, &(lock_use_t){lock, label, ns, .kind = LOCK_WAIT});
}

void lock_sampled(const model_t *model, uint32_t lock, uint32_t label, uint64_t ns)
{
    if (lock && model->options.on_lock && is_within(model))
        model->options.on_lock(model->options.context, &(lock_use_t){lock, label, ns, .kind = LOCK_SAMPLE});
}

static void end_hold(run_state_t *run, vp_t *vp, uint32_t lock)
{
    model_t *const model = run->model;
    const hold_t *const hold = map_find(&run->holds, vp->id, lock);
    if (!hold)
        return;
    model->locks.items[lock].holders--;
    vp_split(model, vp);
    task_write(model, &(step_t){.type = STEP_RELEASE, .task = vp->task, .lock = lock, .is_shared = hold->is_shared});
    if (model->options.on_lock && (model->now > hold->since || is_within(model)))
        model->options.on_lock(
            model->options.context,
            &(lock_use_t){lock, hold->label, elapsed(hold->since, model->now), LOCK_HOLD, model->now, vp->lane});
    uint32_t *link = &vp->held;
    while (*link != lock)
        link = &((hold_t *)map_find(&run->holds, vp->id, *link))->outer;
    *link = hold->outer;
    map_remove(&run->holds, vp->id, lock);
}

void lock_take_event(run_state_t *run, vp_t *vp, const event_t *event)
{
    model_t *const model = run->model;
    const uint32_t lock = lock_at(run, event->arg, 0);
    run->holds.value_size = sizeof(hold_t);
    if (!lock)
        return;
    lock_t *const known = &model->locks.items[lock];
    /* A lock is watched from its first wait on, so of that hold only the end is recorded. */
    if (known->unheld_wait && event->type == TT_LOCK_RELEASE && model->options.on_lock &&
        (model->now >= known->unheld_wait || is_within(model)))
        model->options.on_lock(model->options.context, &(lock_use_t){lock, unit_label(run, event->site, 0),
                                                                     elapsed(known->unheld_wait - 1, model->now),
                                                                     LOCK_HOLD, model->now, vp->lane});
    if (model->options.on_step && event->type == TT_LOCK_RELEASE && !map_find(&run->holds, vp->id, lock))
        aside_lock(model, ASIDE_RELEASES, vp, lock, unit_label(run, event->site, 0));
    end_hold(run, vp, lock);
    known->unheld_wait = 0;
    if (event->type != TT_LOCK_ACQUIRE)
        return;
    const bool is_shared = event->name != 0;
    const uint32_t label = unit_label(run, event->site, 0);
    *(hold_t *)map_get(&run->holds, vp->id, lock) = (hold_t){model->now, label, vp->held, is_shared};
    vp->held = lock;
    known->holders++;
    vp_split(model, vp);
    task_write(model,
               &(step_t){.type = STEP_ACQUIRE, .task = vp->task, .lock = lock, .label = label, .is_shared = is_shared});
}

void locks_release_all(run_state_t *run, vp_t *vp)
{
    while (vp->held)
        end_hold(run, vp, vp->held);
}
