/* Writes the graph's steps. Each function does nothing for task 0, which is all that there is without a consumer.
 *
 * A segment whose CPU time has not been read yet holds up the steps after it, until it has or the queue is full.
 * Steps are passed by address: copying one whose fields were just stored stalls the CPU.
 */
#include "analysis/model/state.h"

enum { MOST_QUEUED_STEPS = 1 << 18 };

static inline void deliver(const model_t *model, const step_t *step)
{
    if (model->options.path)
        path_take(model->options.path, step);
    if (model->options.store)
        store_take(model->options.store, step);
    if (model->options.on_step)
        model->options.on_step(model->options.context, step);
}

void tasks_drain(model_t *model, size_t most_left)
{
    queue_t *const queue = &model->queue;
    while (queue->head < queue->steps.count &&
           (!queue->steps.items[queue->head].is_unread || queue->steps.count - queue->head > most_left))
        deliver(model, &queue->steps.items[queue->head++]);
    if (!queue->head || queue->head < queue->steps.count / 2)
        return;
    queue->steps.count -= queue->head;
    memmove(queue->steps.items, queue->steps.items + queue->head, queue->steps.count * sizeof(step_t));
    queue->base += queue->head;
    queue->head = 0;
}

size_t model_steps_held_up(const model_t *model)
{
    return model->queue.steps.count - model->queue.head;
}

static __attribute__((noinline)) void enqueue(model_t *model, const step_t *step)
{
    VECTOR_PUSH(&model->queue.steps, *step);
    tasks_drain(model, MOST_QUEUED_STEPS);
}

static inline void emit(model_t *model, const step_t *step)
{
    if (model->queue.steps.count)
        enqueue(model, step);
    else
        deliver(model, step);
}

uint32_t task_new(model_t *model)
{
    if (!model->options.path && !model->options.store && !model->options.on_step)
        return 0;
    const uint32_t id = model->spare_tasks.count ? model->spare_tasks.items[--model->spare_tasks.count]
                                                 : (uint32_t)max_u64(1, model->tasks.count);
    *VECTOR_AT(&model->tasks, id) = (task_t){.holders = 1};
    return id;
}

void task_begin(model_t *model, uint32_t task)
{
    if (!task)
        return;
    task_at(model, task)->clock = model->now;
    emit(model, &(step_t){.type = STEP_BEGIN, .task = task, .ts = model->now});
}

uint32_t task_hold(const model_t *model, uint32_t task)
{
    if (task)
        task_at(model, task)->holders++;
    return task;
}

void task_release(model_t *model, uint32_t task)
{
    if (!task || --task_at(model, task)->holders)
        return;
    emit(model, &(step_t){.type = STEP_FORGET, .task = task, .ts = model->now});
    VECTOR_PUSH(&model->spare_tasks, task);
}

void task_prefetch(const model_t *model, uint32_t task)
{
    __builtin_prefetch(&task_at(model, task)->holders);
    if (model->options.path)
        path_prefetch(model->options.path, task);
}

void task_assign(model_t *model, uint32_t *holder, uint32_t task)
{
    const uint32_t before = *holder;
    *holder = task_hold(model, task);
    task_release(model, before);
}

static step_t measured(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns)
{
    task_t *const state = task_at(model, task);
    state->clock = min_u64(state->clock + ns, max_u64(state->clock, model->now));
    state->busy_ns += state->sleeps && kind == SEGMENT_WORK ? ns : 0;
    return (step_t){.type = STEP_SEGMENT,
                    .kind = (uint8_t)kind,
                    .is_measured = true,
                    .task = task,
                    .label = label,
                    .lane = lane,
                    .ts = model->now,
                    .ns = ns};
}

void task_run(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label, uint32_t lane, uint64_t ns)
{
    if (task && ns) {
        const step_t step = measured(model, task, kind, label, lane, ns);
        emit(model, &step);
    }
}

uint64_t task_run_unread(model_t *model, uint32_t task, uint32_t label, uint32_t lane, uint64_t work, uint64_t off_cpu)
{
    const uint64_t position = model->queue.base + model->queue.steps.count;
    step_t step = measured(model, task, SEGMENT_WORK, label, lane, work);
    step.is_unread = true;
    VECTOR_PUSH(&model->queue.steps, step);
    step = measured(model, task, SEGMENT_OFF_CPU, label, lane, off_cpu);
    enqueue(model, &step);
    return position;
}

step_t *task_unread_steps(const model_t *model, uint64_t position)
{
    const queue_t *const queue = &model->queue;
    return position >= queue->base + queue->head ? &queue->steps.items[position - queue->base] : NULL;
}

static inline void wait_until_now(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label, bool takes_worker,
                                  bool is_elastic)
{
    task_t *const state = task ? task_at(model, task) : NULL;
    if (!state || (state->clock >= model->now && !state->may_lag && !takes_worker))
        return;
    emit(model, &(step_t){.type = STEP_SEGMENT,
                          .kind = (uint8_t)kind,
                          .task = task,
                          .label = label,
                          .ts = model->now,
                          .ns = elapsed(state->clock, model->now),
                          .takes_worker = takes_worker,
                          .is_elastic = is_elastic});
    state->clock = max_u64(state->clock, model->now);
    state->may_lag = false;
}

void task_wait(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label)
{
    wait_until_now(model, task, kind, label, false, false);
}

void task_dispatch(model_t *model, uint32_t task, segment_kind_t kind, uint32_t label)
{
    wait_until_now(model, task, kind, label, model->options.store != NULL, false);
}

void task_sleep(model_t *model, uint32_t task, uint32_t label, bool is_timer)
{
    if (!task)
        return;
    task_t *const state = task_at(model, task);
    state->sleeps++;
    state->asleep_ns += elapsed(state->clock, model->now);
    state->fell_asleep = state->clock;
    state->sleep_label = label;
    state->has_timer = is_timer;
    wait_until_now(model, task, SEGMENT_BLOCKED, label, false, model->serves && !is_timer);
}

static void add_edge(model_t *model, step_t *edge)
{
    task_t *const state = task_at(model, edge->task);
    state->clock = max_u64(state->clock, task_at(model, edge->cause)->clock);
    state->may_lag = true;
    edge->type = STEP_EDGE;
    edge->ts = model->now;
    emit(model, edge);
}

/* A bystander sleeps, does little else, and wakes hardly anyone: a timer loop, a progress bar, a thread in sigwait. */
static bool only_waits(const task_t *task)
{
    return task->sleeps && task->wakes <= task->sleeps / 4 && task->busy_ns < task->asleep_ns / 4;
}

/* Nothing records a flag that is polled. But if a loop ends with the very sleep in which another task got to `ts`,
 * then it was waiting for that task, rather than the other way round. One timer alone is only a sleep. */
static bool waited_for(const task_t *task, uint64_t ts)
{
    const uint64_t period = elapsed(task->fell_asleep, task->clock);
    if (!only_waits(task) || ts < task->fell_asleep || ts > task->clock + period)
        return false;
    return task->sleeps > 1 || (!task->has_timer && max_u64(ts, task->clock) - min_u64(ts, task->clock) < period / 10);
}

bool task_polled_for(const model_t *model, uint32_t task, uint32_t cause)
{
    return task && cause && waited_for(task_at(model, task), task_at(model, cause)->clock) &&
           !only_waits(task_at(model, cause));
}

void task_edge(model_t *model, step_t *edge)
{
    if (!edge->task || !edge->cause || edge->task == edge->cause)
        return;
    task_t *const cause = task_at(model, edge->cause);
    const task_t *const state = task_at(model, edge->task);
    cause->wakes += edge->kind == EDGE_WAKE;
    if (edge->kind == EDGE_JOIN && waited_for(cause, state->clock) && !only_waits(state)) {
        task_note(model, edge->cause, STEP_BYSTANDER, 0);
        if (edge->waited)
            task_wait(model, edge->task, SEGMENT_BLOCKED, cause->sleep_label);
    } else if (edge->kind == EDGE_JOIN && !edge->waited && task_polled_for(model, edge->task, edge->cause)) {
        add_edge(model, &(step_t){.kind = EDGE_POLL, .task = edge->task, .cause = edge->cause, .waited = true});
        task_wait(model, edge->task, SEGMENT_BLOCKED, state->sleep_label);
    } else {
        add_edge(model, edge);
    }
}

void task_note(model_t *model, uint32_t task, step_type_t type, uint32_t label)
{
    task_write(model, &(step_t){.type = (uint8_t)type, .task = task, .label = label});
}

void task_write(model_t *model, step_t *step)
{
    step->ts = model->now;
    if (step->task)
        emit(model, step);
}
