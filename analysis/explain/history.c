#include "analysis/explain/history.h"

#include <string.h>

enum { LEAST_HOLDS = 64 };

static void append(history_t *history, task_history_t *task, const step_t *step, record_t record)
{
    record.previous = task->last;
    record.vp = task->actor.vp;
    record.lane = task->actor.lane;
    record.span = task->span;
    record.label = step->label;
    record.type = step->type;
    record.kind = step->kind;
    if (record.lane && record.lane <= history->lanes.count)
        record.core = (uint16_t)history->lanes.items[record.lane - 1].core;
    const size_t place = history->count % HISTORY_RECORDS;
    *VECTOR_AT(&history->records, place) = record;
    task->last = ++history->count;
}

static void take_segment(history_t *history, task_history_t *task, const step_t *step)
{
    const uint64_t start = task->clock, room = elapsed(start, step->ts);
    task->clock += step->is_measured ? min_u64(step->ns, room) : room;
    if (step->is_measured && step->kind == SEGMENT_WORK) {
        task->actor.lane = step->lane + 1;
        task->wanted_lock = 0;
    }
    if (task->clock > start)
        append(history, task, step, (record_t){.start = start, .end = task->clock, .lock = task->wanted_lock});
}

/* Whatever its kind, the task waited if the cause got there later. */
static void take_edge(history_t *history, const step_t *step)
{
    const task_history_t cause = *VECTOR_AT(&history->tasks, step->cause);
    task_history_t *const task = &history->tasks.items[step->task];
    const bool is_first = !task->begun || step->kind == EDGE_CREATE;
    if (!is_first && cause.clock <= task->clock)
        return;
    append(history, task, step,
           (record_t){.cause = cause.last,
                      .start = is_first ? 0 : task->clock,
                      .end = max_u64(task->clock, cause.clock),
                      .lock = step->lock,
                      .is_first = is_first});
    task->clock = max_u64(task->clock, cause.clock);
    task->begun = true;
}

/* Those whose holder's past has been overwritten go. */
static void prune(const history_t *history, holds_t *holds)
{
    const size_t half = holds->count / 2;
    if (holds->count < LEAST_HOLDS || (history_record(history, holds->items[half].record) && half < HISTORY_RECORDS))
        return;
    holds->count -= half;
    memmove(holds->items, holds->items + half, holds->count * sizeof *holds->items);
}

static void take_release(history_t *history, const task_history_t *task, const step_t *step)
{
    lock_history_t *const lock = VECTOR_AT(&history->locks, step->lock);
    held_t hold = {.label = step->label, .task = step->task};
    for (size_t i = 0; i < lock->open.count; i++) {
        if (lock->open.items[i].task == step->task) {
            hold = lock->open.items[i];
            lock->open.items[i] = lock->open.items[--lock->open.count];
            break;
        }
    }
    if (step->type == STEP_ASIDE && lock->ended.count)
        hold.start = VECTOR_LAST(&lock->ended)->end;
    hold.end = step->ts;
    hold.record = task->last;
    hold.actor = task->actor;
    prune(history, &lock->ended);
    VECTOR_PUSH(&lock->ended, hold);
}

static void take_aside(history_t *history, task_history_t *task, const step_t *step)
{
    if (step->kind == ASIDE_WANTS) {
        task->wanted_lock = step->lock;
    } else if (step->kind == ASIDE_RELEASES) {
        take_release(history, task, step);
    } else {
        task->actor = (actor_t){step->ns, step->lane + 1};
        task->span = step->label;
        task->clock = max_u64(task->clock, step->ts);
    }
}

void history_take(history_t *history, const step_t *step)
{
    task_history_t *const task = VECTOR_AT(&history->tasks, step->task);
    switch (step->type) {
    case STEP_BEGIN:
        task->clock = step->ts;
        task->begun = true;
        break;
    case STEP_SEGMENT:
        take_segment(history, task, step);
        break;
    case STEP_EDGE:
        take_edge(history, step);
        break;
    case STEP_SAMPLE:
    case STEP_LABEL:
        append(history, task, step, (record_t){.start = task->clock, .end = task->clock});
        break;
    case STEP_ACQUIRE: {
        lock_history_t *const lock = VECTOR_AT(&history->locks, step->lock);
        VECTOR_PUSH(&lock->open, (held_t){step->ts, .label = step->label, .task = step->task});
        break;
    }
    case STEP_RELEASE:
        take_release(history, task, step);
        break;
    case STEP_ASIDE:
        take_aside(history, task, step);
        break;
    case STEP_FORGET:
        *task = (task_history_t){0};
        break;
    default:
        break;
    }
}

void history_free(history_t *history)
{
    for (size_t i = 0; i < history->locks.count; i++) {
        VECTOR_FREE(&history->locks.items[i].ended);
        VECTOR_FREE(&history->locks.items[i].open);
    }
    VECTOR_FREE(&history->locks);
    VECTOR_FREE(&history->records);
    VECTOR_FREE(&history->tasks);
    VECTOR_FREE(&history->lanes);
}
