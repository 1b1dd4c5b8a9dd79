/* A kept graph, made ready for replays: what each stretch of work was, and what a wake-up costs. */
#ifndef TT_ANALYSIS_REPLAY_SCRIPT_H
#define TT_ANALYSIS_REPLAY_SCRIPT_H

#include "analysis/graph/store.h"
#include "analysis/read/window.h"

typedef struct {
    const store_t *store;
    uint32_t *sampled;       /* by step: the label of the sample that stands for its work; NULL without samples */
    VECTOR(bool) has_holds;  /* by lock: it can be replayed as a resource */
    uint64_t start, tail_ns; /* when the job began; how long it went on after its last task */
    uint64_t wake_ns[2];     /* of a thread, and of a task that needs a worker */
    uint64_t dispatch_ns;    /* what a worker spends on each unit */
    uint32_t cores, workers; /* as recorded */
    window_t window;
} script_t;

/* Fills in the rest from `store`, `start` and `end`. Marks the sleeps of polling loops in the store. */
void script_prepare(script_t *script, uint64_t end);
void script_free(script_t *script);

/* What lies outside the window is in the graph, at its edges, but takes no time. */
static inline bool script_is_outside(const script_t *script, const step_t *step)
{
    return (script->window.from && step->ts <= script->window.from) || step->ts >= script->window.to;
}

static inline uint32_t script_label(const script_t *script, uint32_t step)
{
    return script->sampled && script->sampled[step] ? script->sampled[step] : script->store->steps[step].label;
}

#endif
