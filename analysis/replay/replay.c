/* A discrete-event simulation. Each task goes through its steps, and is then in one of these states:
 *
 *   on a core   all such tasks share the cores evenly, as under the kernel's scheduler
 *   asleep      for a recorded sleep, or for the cost of a wake-up
 *   at an edge  until its cause has got there
 *   at a lock   until that is released; then it tries again, as with a futex
 *   in line     for one of a scheduler's workers, which take tasks in their recorded order and do not preempt them
 *
 * Recorded waits for a core and recorded spinning are left out: they are what the replay works out anew.
 */
#include "analysis/replay/replay.h"

#include "base/alloc.h"
#include "base/heap.h"
#include "base/minmax.h"

typedef VECTOR(heap_entry_t) heap_t;

typedef struct {
    uint32_t at;       /* its next step; 0 at its end */
    uint32_t finishes; /* the step that is over when it next runs; or 0 */
    uint32_t next;     /* in the list that it waits in */
    uint32_t width;    /* how many cores it is using */
    bool needs_worker, has_worker, is_dispatched;
} player_t;

typedef struct {
    uint32_t writers, readers;
    uint32_t first, last; /* waiters */
    uint64_t since;
} resource_t;

typedef struct {
    double speed;
    uint16_t changes; /* bit N: change N applies */
    bool spreads;
} effect_t;

typedef struct {
    const script_t *script;
    const scenario_t *scenario;
    const step_t *steps;
    outcome_t outcome;
    uint32_t cores, free_workers, load;
    uint64_t now, progress; /* the second is how much a task on a core has got done */
    uint32_t last_finish;

    player_t *players;
    uint32_t *waiters;                    /* by step: the first task that waits for it, or PASSED */
    float *spent;                         /* by step, to explain: its time, or 1 for an edge that was waited at */
    uint16_t (*open_spans)[MOST_CHANGES]; /* by task */
    VECTOR(effect_t) effects;             /* by label */
    VECTOR(resource_t) locks;
    VECTOR(uint32_t) runnable;
    heap_t on_core, asleep, in_line;
} replay_t;

#define PASSED UINT32_MAX

static void push(heap_t *heap, uint64_t key, uint32_t task)
{
    VECTOR_RESERVE(heap, heap->count + 1);
    heap_sift_up(heap->items, heap->count++, (heap_entry_t){key, task});
}

static uint32_t pop(heap_t *heap)
{
    const uint32_t task = heap->items[0].index;
    heap->count--;
    heap_sift_down(heap->items, heap->count, 0, heap->items[heap->count]);
    return task;
}

static void give_up_worker(replay_t *play, player_t *player)
{
    play->free_workers += player->has_worker;
    player->has_worker = false;
}

static void sleep_for(replay_t *play, uint32_t task, uint64_t ns)
{
    give_up_worker(play, &play->players[task]);
    if (ns)
        push(&play->asleep, play->now + ns, task);
    else
        VECTOR_PUSH(&play->runnable, task);
}

static void wake(replay_t *play, uint32_t task)
{
    const script_t *const script = play->script;
    const bool is_outside = script_is_outside(script, &play->steps[play->players[task].at]);
    sleep_for(play, task, is_outside ? 0 : script->wake_ns[script->store->tasks.items[task].uses_workers]);
}

static void pass(replay_t *play, uint32_t step)
{
    if (!play->steps[step].is_cause)
        return;
    for (uint32_t task = play->waiters[step]; task; task = play->players[task].next) {
        const edge_kind_t kind = play->steps[play->players[task].at].kind;
        if (kind == EDGE_MESSAGE || kind == EDGE_ARRIVAL)
            sleep_for(play, task, 0);
        else
            wake(play, task);
    }
    play->waiters[step] = PASSED;
}

static bool is_removed(const replay_t *play, uint32_t lock)
{
    for (size_t i = 0; i < play->scenario->change_count; i++) {
        const change_t *const change = &play->scenario->changes[i];
        if (change->kind == CHANGE_WITHOUT_LOCK && lock < change->targets.count && change->targets.items[lock])
            return true;
    }
    return false;
}

/* A lock whose holds were not recorded can only keep its recorded order. */
static bool waits_at_edge(replay_t *play, uint32_t task, const step_t *edge)
{
    const script_t *const script = play->script;
    const bool is_resource =
        !edge->keeps_order && edge->lock < script->has_holds.count && script->has_holds.items[edge->lock];
    if (!edge->cause || play->waiters[edge->cause] == PASSED ||
        (edge->kind == EDGE_LOCK && (is_resource || is_removed(play, edge->lock))))
        return false;
    play->players[task].next = play->waiters[edge->cause];
    play->waiters[edge->cause] = task;
    if (play->spent)
        play->spent[edge - play->steps] = 1;
    return true;
}

static void wake_first(replay_t *play, resource_t *lock)
{
    const uint32_t task = lock->first;
    if (!task)
        return;
    lock->first = play->players[task].next;
    wake(play, task);
}

static void take_lock(replay_t *play, resource_t *lock, const step_t *step)
{
    lock->since = lock->writers || lock->readers ? lock->since : play->now;
    ++*(step->is_shared ? &lock->readers : &lock->writers);
    if (step->is_shared)
        wake_first(play, lock);
}

static bool waits_at_lock(replay_t *play, uint32_t task, const step_t *step)
{
    resource_t *const lock = VECTOR_AT(&play->locks, step->lock);
    if (is_removed(play, step->lock) || !(lock->writers || (lock->readers && !step->is_shared))) {
        take_lock(play, lock, step);
        return false;
    }
    play->players[task].next = 0;
    *(lock->first ? &play->players[lock->last].next : &lock->first) = task;
    lock->last = task;
    return true;
}

static void release_lock(replay_t *play, const step_t *step)
{
    resource_t *const lock = VECTOR_AT(&play->locks, step->lock);
    uint32_t *const holders = step->is_shared ? &lock->readers : &lock->writers;
    *holders -= *holders > 0;
    if (lock->writers || lock->readers)
        return;
    if (!is_removed(play, step->lock))
        *VECTOR_AT(&play->outcome.held_ns, step->lock) += play->now - lock->since;
    wake_first(play, lock);
}

static effect_t effect_of(const replay_t *play, uint32_t changes)
{
    effect_t effect = {1, (uint16_t)changes, false};
    for (size_t i = 0; changes >> i; i++) {
        if (changes >> i & 1) {
            effect.speed *= play->scenario->changes[i].kind == CHANGE_FASTER ? play->scenario->changes[i].factor : 1;
            effect.spreads |= play->scenario->changes[i].kind == CHANGE_PARALLEL;
        }
    }
    return effect;
}

static void find_effects(replay_t *play)
{
    for (size_t i = 0; i < play->scenario->change_count; i++) {
        const change_t *const change = &play->scenario->changes[i];
        for (size_t label = 0; change->kind != CHANGE_WITHOUT_LOCK && label < change->targets.count; label++) {
            effect_t *const effect = VECTOR_AT(&play->effects, label);
            if (change->targets.items[label])
                *effect = effect_of(play, effect->changes | 1u << i);
        }
    }
}

static uint32_t changes_at(const replay_t *play, uint32_t label)
{
    return label < play->effects.count ? play->effects.items[label].changes : 0;
}

static void pass_span_edge(replay_t *play, uint32_t task, const step_t *step)
{
    const uint32_t changes = changes_at(play, step->label);
    if (changes && !play->open_spans)
        play->open_spans = xcalloc(play->script->store->tasks.count, sizeof *play->open_spans);
    for (size_t i = 0; changes >> i; i++) {
        uint16_t *const open = &play->open_spans[task][i];
        if (changes >> i & 1)
            *open = (uint16_t)(step->type == STEP_SPAN_BEGIN ? *open + 1 : *open - (*open > 0));
    }
}

/* How long the work takes now, and on how many cores. */
static uint64_t changed_work(const replay_t *play, uint32_t task, uint32_t at, uint32_t *width)
{
    const uint32_t label = script_label(play->script, at);
    uint32_t changes = changes_at(play, label);
    for (size_t i = 0; play->open_spans && i < play->scenario->change_count; i++)
        changes |= (uint32_t)(play->open_spans[task][i] > 0) << i;
    if (!changes)
        return play->steps[at].ns;
    const effect_t effect = changes == changes_at(play, label) ? play->effects.items[label] : effect_of(play, changes);
    *width = effect.spreads && play->cores > play->load ? play->cores - play->load : 1;
    return (uint64_t)((double)play->steps[at].ns / effect.speed / *width);
}

static void run_on_core(replay_t *play, uint32_t task, uint64_t ns, uint32_t width)
{
    play->players[task].width = width;
    play->load += width;
    play->outcome.cpu_ns += ns * width;
    push(&play->on_core, play->progress + ns, task);
}

/* Work that nothing depends on meanwhile is one stretch on the core. */
static void run_work(replay_t *play, uint32_t task)
{
    player_t *const player = &play->players[task];
    uint64_t total = 0;
    uint32_t width = 1;
    const step_t *step = &play->steps[player->at];
    do {
        if (step->type == STEP_SEGMENT) {
            uint32_t own_width = 1;
            const uint64_t ns =
                step->kind == SEGMENT_WORK ? changed_work(play, task, player->at, &own_width) : step->ns;
            if (own_width != width && total)
                break;
            width = own_width;
            total += ns;
            if (play->spent)
                play->spent[player->at] = (float)ns;
        }
        player->finishes = player->at;
        player->at = step->next;
        const bool goes_on = !step->is_cause && width == 1;
        step = player->at && goes_on ? &play->steps[player->at] : NULL;
    } while (step && (step->type == STEP_SAMPLE || (step->type == STEP_SEGMENT && !step->takes_worker &&
                                                    (step->kind == SEGMENT_WORK || step->kind == SEGMENT_SCHEDULER))));
    run_on_core(play, task, total, width);
}

static void get_in_line(replay_t *play, uint32_t task)
{
    give_up_worker(play, &play->players[task]);
    push(&play->in_line, play->players[task].at, task);
}

/* Returns whether the task has to stop for it. */
static bool take_segment(replay_t *play, uint32_t task, const step_t *step)
{
    player_t *const player = &play->players[task];
    const bool lacks_worker = player->needs_worker && !player->has_worker;
    if (step->takes_worker && !player->is_dispatched) {
        player->needs_worker = player->is_dispatched = true;
        get_in_line(play, task);
    } else if (step->takes_worker) {
        player->is_dispatched = false;
        player->finishes = player->at;
        player->at = step->next;
        run_on_core(play, task, script_is_outside(play->script, step) ? 0 : play->script->dispatch_ns, 1);
    } else if (step->kind == SEGMENT_WORK && lacks_worker) {
        get_in_line(play, task);
    } else if (step->kind == SEGMENT_WORK || (step->kind == SEGMENT_SCHEDULER && player->has_worker)) {
        run_work(play, task);
    } else if ((step->kind == SEGMENT_BLOCKED && !step->is_polling) || step->kind == SEGMENT_SCHEDULER) {
        if (play->spent)
            play->spent[player->at] = (float)step->ns;
        player->finishes = player->at;
        player->at = step->next;
        sleep_for(play, task, step->ns);
    } else {
        return false;
    }
    return true;
}

static bool must_stop_at(replay_t *play, uint32_t task, const step_t *step)
{
    const script_t *const script = play->script;
    switch (step->type) {
    case STEP_SEGMENT:
        return take_segment(play, task, step);
    case STEP_BEGIN:
        if (script->start + play->now >= step->ts)
            return false;
        sleep_for(play, task, step->ts - script->start - play->now);
        return true;
    case STEP_EDGE:
    case STEP_ACQUIRE:
        if (!(step->type == STEP_EDGE ? waits_at_edge : waits_at_lock)(play, task, step))
            return false;
        give_up_worker(play, &play->players[task]);
        return true;
    case STEP_RELEASE:
        release_lock(play, step);
        return false;
    case STEP_SPAN_BEGIN:
    case STEP_SPAN_END:
        pass_span_edge(play, task, step);
        return false;
    case STEP_FINISH:
        if (!script->store->tasks.items[task].is_bystander) {
            play->outcome.wall_ns = play->now;
            play->last_finish = play->players[task].at;
        }
        return false;
    default:
        return false;
    }
}

static void go_on(replay_t *play, uint32_t task)
{
    player_t *const player = &play->players[task];
    if (player->finishes)
        pass(play, player->finishes);
    player->finishes = 0;
    while (player->at) {
        const uint32_t at = player->at;
        if (must_stop_at(play, task, &play->steps[at]))
            return;
        pass(play, at);
        player->at = play->steps[at].next;
    }
    give_up_worker(play, player);
}

/* In another order, a lock can be held across a wait for one who needs it. The earliest waiter then gets it too. */
static bool break_deadlock(replay_t *play)
{
    resource_t *chosen = NULL;
    for (size_t i = 0; i < play->locks.count; i++) {
        resource_t *const lock = &play->locks.items[i];
        if (lock->first && (!chosen || play->players[lock->first].at < play->players[chosen->first].at))
            chosen = lock;
    }
    if (!chosen)
        return false;
    player_t *const player = &play->players[chosen->first];
    const step_t *const step = &play->steps[player->at];
    wake_first(play, chosen);
    take_lock(play, chosen, step);
    player->finishes = player->at;
    player->at = step->next;
    return true;
}

static void advance_time(replay_t *play)
{
    const double slowness = play->load > play->cores ? (double)play->load / play->cores : 1;
    const uint64_t to_wake = play->asleep.count ? play->asleep.items[0].key - play->now : UINT64_MAX;
    const uint64_t left = play->on_core.count ? elapsed(play->progress, play->on_core.items[0].key) : 0;
    const uint64_t to_finish = play->on_core.count ? (uint64_t)((double)left * slowness) : UINT64_MAX;
    uint32_t task;
    if (to_finish <= to_wake) {
        play->now += to_finish;
        play->progress += left;
        task = pop(&play->on_core);
        play->load -= play->players[task].width;
    } else {
        play->now += to_wake;
        play->progress += (uint64_t)((double)to_wake / slowness + 0.5);
        task = pop(&play->asleep);
    }
    go_on(play, task);
}

static void simulate(replay_t *play)
{
    for (uint32_t task = 1; task < play->script->store->tasks.count; task++) {
        play->players[task].at = play->script->store->tasks.items[task].first;
        go_on(play, task);
    }
    for (;;) {
        if (play->runnable.count) {
            go_on(play, play->runnable.items[--play->runnable.count]);
        } else if (play->in_line.count && play->free_workers) {
            const uint32_t task = pop(&play->in_line);
            play->free_workers--;
            play->players[task].has_worker = true;
            go_on(play, task);
        } else if (play->on_core.count || play->asleep.count) {
            advance_time(play);
        } else if (!break_deadlock(play)) {
            return;
        }
    }
}

static void explain(replay_t *play)
{
    uint32_t task = play->last_finish ? play->steps[play->last_finish].task : 0;
    for (uint32_t at = play->last_finish; at > 0; at--) {
        const step_t *const step = &play->steps[at];
        const uint32_t label = script_label(play->script, at) & ~LABEL_PENDING;
        if (step->task != task || !(play->spent[at] > 0))
            continue;
        if (step->type == STEP_EDGE) {
            task = play->steps[step->cause].task;
            at = step->cause + 1;
        } else if (step->kind == SEGMENT_WORK) {
            *VECTOR_AT(&play->outcome.work_ns, label) += (uint64_t)play->spent[at];
        } else if (step->kind == SEGMENT_BLOCKED) {
            *VECTOR_AT(&play->outcome.sleep_ns, label) += (uint64_t)play->spent[at];
        }
    }
}

outcome_t replay(const script_t *script, const scenario_t *scenario)
{
    const store_t *const store = script->store;
    const bool is_as_recorded = !scenario->cores || scenario->cores == script->cores;
    replay_t play = {script,
                     scenario,
                     store->steps,
                     .cores = is_as_recorded ? script->cores : scenario->cores,
                     .free_workers =
                         is_as_recorded && script->workers ? script->workers : (uint32_t)max_u64(scenario->cores, 1),
                     .players = xcalloc(store->tasks.count, sizeof(player_t)),
                     .waiters = xcalloc((size_t)store->count + 1, sizeof(uint32_t)),
                     .spent = scenario->explains ? xcalloc((size_t)store->count + 1, sizeof(float)) : NULL};
    find_effects(&play);
    simulate(&play);
    if (play.spent)
        explain(&play);
    play.outcome.wall_ns += script->tail_ns;
    free(play.players);
    free(play.waiters);
    free(play.spent);
    free(play.open_spans);
    VECTOR_FREE(&play.effects);
    VECTOR_FREE(&play.locks);
    VECTOR_FREE(&play.runnable);
    VECTOR_FREE(&play.on_core);
    VECTOR_FREE(&play.asleep);
    VECTOR_FREE(&play.in_line);
    return play.outcome;
}

void outcome_free(outcome_t *outcome)
{
    VECTOR_FREE(&outcome->held_ns);
    VECTOR_FREE(&outcome->work_ns);
    VECTOR_FREE(&outcome->sleep_ns);
}
