/* The latest steps of the graph, placed in time and linked backwards, so that a span's past can be walked. */
#ifndef TT_ANALYSIS_EXPLAIN_HISTORY_H
#define TT_ANALYSIS_EXPLAIN_HISTORY_H

#include "analysis/explain/parts.h"
#include "analysis/model/model.h"

/* Older records are overwritten. */
#define HISTORY_RECORDS (UINT64_C(1) << 21)

/* Records are numbered from 1. */
typedef struct {
    uint64_t previous; /* of the same task; or 0 */
    uint64_t cause;    /* of an edge: the other task's latest record */
    uint64_t start, end;
    uint64_t vp;
    uint32_t lane; /* as in actor_t */
    uint32_t label, lock, span;
    uint16_t core;
    uint8_t type, kind; /* as in step_t */
    bool is_first;      /* an edge before which the task did not exist */
} record_t;

typedef struct {
    uint64_t start, end; /* the start is 0 if it was not recorded */
    uint64_t record;     /* the holder's latest */
    actor_t actor;
    uint32_t label, task;
} held_t;

typedef VECTOR(held_t) holds_t;

typedef struct {
    holds_t ended; /* the latest, in that order */
    holds_t open;
} lock_history_t;

typedef struct {
    uint64_t last, clock;
    actor_t actor;
    uint32_t span, wanted_lock;
    bool begun;
} task_history_t;

/* All zeros is an empty one. */
typedef struct {
    VECTOR(record_t) records;
    uint64_t count;
    VECTOR(task_history_t) tasks;
    VECTOR(lock_history_t) locks;
    VECTOR(lane_t) lanes; /* by index */
} history_t;

void history_take(history_t *history, const step_t *step);
void history_free(history_t *history);

/* NULL for 0, and once it has been overwritten. */
static inline const record_t *history_record(const history_t *history, uint64_t number)
{
    return number && history->count - number < HISTORY_RECORDS ? &history->records.items[(number - 1) % HISTORY_RECORDS]
                                                               : NULL;
}

static inline uint64_t history_last(const history_t *history, uint32_t task)
{
    return task && task < history->tasks.count ? history->tasks.items[task].last : 0;
}

/* walk.c: the critical path of a span that has just been reported. Its top parts add up to the span's length. */
void history_walk(const history_t *history, const labels_t *labels, const span_t *span, span_parts_t *parts);

#endif
