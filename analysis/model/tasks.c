/* Writes the graph's steps. Each function does nothing for task 0, which is all that there is without a consumer. */
#include "analysis/model/state.h"

static inline void emit(model_t *model, const step_t *step)
{
    if (model->options.path)
        path_take(model->options.path, step);
    if (model->options.store)
        store_take(model->options.store, step);
}

uint32_t task_new(model_t *model)
{
    if (!model->options.path && !model->options.store)
        return 0;
    const uint32_t id = model->spare_tasks.count ? model->spare_tasks.items[--model->spare_tasks.count]
                                                 : (uint32_t)max_u64(1, model->tasks.count);
    *VECTOR_AT(&model->tasks, id) = (task_t){0};
    return id;
}

void task_begin(model_t *model, uint32_t task)
{
    if (!task)
        return;
    task_at(model, task)->clock = model->now;
    emit(model, &(step_t){.type = STEP_BEGIN, .task = task, .ts = model->now});
}

void task_release(model_t *model, uint32_t task)
{
    if (!task)
        return;
    emit(model, &(step_t){.type = STEP_FORGET, .task = task, .ts = model->now});
    VECTOR_PUSH(&model->spare_tasks, task);
}

void task_run(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns)
{
    if (!task || !ns)
        return;
    task_t *const state = task_at(model, task);
    state->clock = min_u64(state->clock + ns, max_u64(state->clock, model->now));
    emit(model, &(step_t){.type = STEP_SEGMENT,
                          .kind = (uint8_t)kind,
                          .is_measured = true,
                          .task = task,
                          .label = label,
                          .lane = lane,
                          .ts = model->now,
                          .ns = ns});
}

void task_wait(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label)
{
    task_t *const state = task ? task_at(model, task) : NULL;
    if (!state || (state->clock >= model->now && !state->may_lag))
        return;
    emit(model, &(step_t){.type = STEP_SEGMENT,
                          .kind = (uint8_t)kind,
                          .task = task,
                          .label = label,
                          .ts = model->now,
                          .ns = elapsed(state->clock, model->now)});
    state->clock = max_u64(state->clock, model->now);
    state->may_lag = false;
}

void task_edge(model_t *model, uint32_t task, edge_kind_t kind, uint32_t cause, bool waited, uint32_t label)
{
    if (!task || !cause)
        return;
    task_t *const state = task_at(model, task);
    state->clock = max_u64(state->clock, task_at(model, cause)->clock);
    state->may_lag = true;
    emit(model, &(step_t){.type = STEP_EDGE,
                          .kind = (uint8_t)kind,
                          .waited = waited,
                          .task = task,
                          .cause = cause,
                          .label = label,
                          .ts = model->now});
}

void task_note(model_t *model, uint32_t task, step_type_t type, uint32_t label)
{
    if (task)
        emit(model, &(step_t){.type = (uint8_t)type, .task = task, .label = label, .ts = model->now});
}
