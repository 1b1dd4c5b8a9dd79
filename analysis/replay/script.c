#include "analysis/replay/script.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/minmax.h"

/* A longer wait after a wake-up was for a core. */
enum { SLOWEST_WAKE_NS = 300000, WAKE_STEP_NS = 250, WAKE_STEPS = SLOWEST_WAKE_NS / WAKE_STEP_NS };

typedef struct {
    uint32_t held, context;
    uint32_t polled_from; /* its first step that has not been looked through for sleeps */
    uint32_t slept_at;    /* the label of its latest sleep */
    uint32_t timed_out;   /* the first of its latest sleeps at one place, with little work since; or 0 */
    uint64_t slack_ns;    /* how much more work is still little */
    bool was_woken;
} task_notes_t;

typedef struct {
    uint64_t count, total_ns;
    uint64_t worker_count, worker_counts[WAKE_STEPS];
} wakes_t;

static bool is_work(const step_t *step)
{
    return step->type == STEP_SEGMENT && step->kind == SEGMENT_WORK;
}

static bool is_sleep(const step_t *step)
{
    return step->type == STEP_SEGMENT && step->kind == SEGMENT_BLOCKED;
}

static void note_wake(wakes_t *wakes, const step_t *step, bool has_worker)
{
    if (step->ns >= SLOWEST_WAKE_NS)
        return;
    if (has_worker) {
        wakes->worker_count++;
        wakes->worker_counts[step->ns / WAKE_STEP_NS]++;
    } else {
        wakes->count++;
        wakes->total_ns += step->ns;
    }
}

/* Tasks also queue for a worker, so only the quickest show what waking one costs. */
static uint64_t lower_quartile(const wakes_t *wakes)
{
    uint64_t step = 0;
    for (uint64_t seen = 0; (seen += wakes->worker_counts[step]) < wakes->worker_count / 4;)
        step++;
    return step * WAKE_STEP_NS;
}

/* A polling loop lasts as long as what it waits for, so its edge replaces its sleeps. */
static void drop_polling(const store_t *store, task_notes_t *notes, uint32_t edge)
{
    for (uint32_t at = notes->polled_from ? notes->polled_from : store->tasks.items[store->steps[edge].task].first;
         at != edge; at = store->steps[at].next)
        store->steps[at].is_polling |= is_sleep(&store->steps[at]) && store->steps[at].label == notes->slept_at;
    notes->polled_from = edge;
}

/* A wait that times out, and is taken up again until a waker ends it, was for that waker all along. */
static void follow_timeouts(const store_t *store, task_notes_t *notes, uint32_t at)
{
    const step_t *const step = &store->steps[at];
    const bool is_same_place = notes->timed_out && store->steps[notes->timed_out].label == step->label;
    if (is_sleep(step)) {
        notes->slept_at = step->label;
        notes->slack_ns = (is_same_place ? notes->slack_ns : 0) + step->ns / 10;
        notes->timed_out = is_same_place ? notes->timed_out : at;
    } else if (is_work(step)) {
        notes->timed_out = step->ns <= notes->slack_ns ? notes->timed_out : 0;
        notes->slack_ns = elapsed(step->ns, notes->slack_ns);
    } else if (step->type == STEP_EDGE && step->waited) {
        const bool ends_wait = is_same_place && (step->kind == EDGE_WAKE || step->kind == EDGE_JOIN);
        for (uint32_t i = notes->timed_out; ends_wait && i != at; i = store->steps[i].next)
            store->steps[i].is_polling |= is_sleep(&store->steps[i]);
        notes->timed_out = 0;
    }
}

static void share_sample(map_t *samples, const step_t *step, uint32_t context, uint32_t *label)
{
    if (step->type == STEP_SAMPLE)
        *(uint32_t *)map_get(samples, step->task, context) = step->label;
    const uint32_t *const known = is_work(step) && !*label ? map_find(samples, step->task, context) : NULL;
    *label = known ? *known : *label;
}

/* Work is taken to be what the task's next sample in the same context shows, or else its last, or else any task's.
 * That is right on average, also for stretches far shorter than the sampling period. */
static void spread_samples(script_t *script, const uint32_t *contexts)
{
    const store_t *const store = script->store;
    script->sampled = xcalloc((size_t)store->count + 1, sizeof *script->sampled);
    for (int pass = 0; pass < 3; pass++) {
        map_t samples = MAP_OF(uint32_t);
        for (uint32_t i = 1; i <= store->count; i++) {
            const uint32_t at = pass == 1 ? i : store->count + 1 - i;
            step_t step = store->steps[at];
            step.task = pass == 2 ? 0 : step.task;
            share_sample(&samples, &step, contexts[at], &script->sampled[at]);
        }
        map_free(&samples);
    }
}

void script_prepare(script_t *script, uint64_t end)
{
    const store_t *const store = script->store;
    task_notes_t *const tasks = xcalloc(store->tasks.count, sizeof *tasks);
    uint32_t *const contexts = store->has_samples ? xcalloc((size_t)store->count + 1, sizeof *contexts) : NULL;
    wakes_t wakes = {0};
    uint64_t finished = script->start;
    for (uint32_t at = 1; at <= store->count; at++) {
        const step_t *const step = &store->steps[at];
        task_notes_t *const task = &tasks[step->task];
        if (step->type == STEP_SEGMENT && step->kind == SEGMENT_READY && task->was_woken &&
            !script_is_outside(script, step))
            note_wake(&wakes, step, step->takes_worker);
        task->was_woken = step->type == STEP_EDGE ? step->waited : task->was_woken && step->kind == SEGMENT_SCHEDULER;
        if (step->type == STEP_EDGE && step->kind == EDGE_POLL)
            drop_polling(store, task, at);
        follow_timeouts(store, task, at);
        if (step->type == STEP_ACQUIRE)
            *VECTOR_AT(&script->has_holds, step->lock) = true;
        task->held += (uint32_t)(step->type == STEP_ACQUIRE) - (step->type == STEP_RELEASE);
        task->context = is_work(step) ? 2 * step->label + (task->held > 0) : task->context;
        if (contexts)
            contexts[at] = task->context;
        if (step->type == STEP_FINISH && !store->tasks.items[step->task].is_bystander)
            finished = max_u64(finished, step->ts);
    }
    if (contexts)
        spread_samples(script, contexts);
    script->tail_ns = elapsed(finished, end);
    script->wake_ns[0] = wakes.count ? wakes.total_ns / wakes.count : 0;
    script->wake_ns[1] = elapsed(script->dispatch_ns, lower_quartile(&wakes));
    free(contexts);
    free(tasks);
}

void script_free(script_t *script)
{
    free(script->sampled);
    VECTOR_FREE(&script->has_holds);
}
