#include "analysis/summary/tally.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"

#include <string.h>

enum { MOST_PAIRS = 1 << 18, LONG_SPAN_NS = 1000000, MOST_LOSS_PLACES = 16 };

static sums_t *sums_in(sums_t **slot)
{
    if (!*slot)
        *slot = xcalloc(1, sizeof **slot);
    return *slot;
}

static uint64_t or_zero(uint64_t ns)
{
    return ns == NOT_MEASURED ? 0 : ns;
}

static void add_counters(sums_t *sums, const deltas_t *deltas, uint64_t ns)
{
    for (uint32_t i = 0; deltas->measured >> i; i++) {
        if (deltas->measured >> i & 1) {
            sums->counters[i] += deltas->value[i];
            sums->counted_ns[i] += ns;
        }
    }
}

static void spread(tally_t *tally, spread_t which, uint64_t ns)
{
    if (ns != NOT_MEASURED)
        histogram_add(&tally->spreads[which], ns);
}

static void add_lane_share(tally_t *tally, uint32_t label, uint32_t lane, uint64_t ns)
{
    uint64_t *const share = tally->lane_shares.count < MOST_PAIRS ? map_get(&tally->lane_shares, label, lane)
                                                                  : map_find(&tally->lane_shares, label, lane);
    if (share)
        *share += ns;
}

static void on_unit(void *context, const unit_t *unit)
{
    tally_t *const tally = context;
    if (tally->options.model.on_unit)
        tally->options.model.on_unit(tally->options.model.context, unit);
    sums_t *const sums = unit->unfinished ? &tally->unfinished : sums_in(VECTOR_AT(&tally->sites, unit->label));
    sums->count++;
    sums->total_ns += unit->work_ns;
    sums->off_cpu_ns += or_zero(unit->off_cpu_ns);
    sums->handler_ns += or_zero(unit->handler_ns);
    sums->guard_ns += or_zero(unit->guard_ns);
    sums->alone_ns += min_u64(unit->alone_ns, unit->work_ns);
    if (model_totals(tally->model)->has_adapter && !model_totals(tally->model)->kernel)
        add_lane_share(tally, unit->label, unit->lane, unit->work_ns);
    add_counters(sums, &unit->counters, unit->work_ns);
    if (unit->clipped)
        return;
    spread(tally, SPREAD_DELAY, unit->ready_ns);
    spread(tally, SPREAD_HANDLER, unit->handler_ns);
    spread(tally, SPREAD_GUARD, unit->guard_ns);
    spread(tally, SPREAD_BETWEEN, unit->between_ns);
    if (!unit->unfinished) {
        spread(tally, SPREAD_UNIT, unit->work_ns);
        histogram_add(&sums->lengths, unit->work_ns);
    }
}

static void on_blocked(void *context, uint32_t label, uint64_t ns)
{
    tally_t *const tally = context;
    sums_t *const sums = sums_in(VECTOR_AT(&tally->sites, label));
    sums->blocks++;
    sums->blocked_ns += ns;
}

static void on_sample(void *context, const stack_sample_t *sample)
{
    tally_t *const tally = context;
    if (tally->options.model.on_sample)
        tally->options.model.on_sample(tally->options.model.context, sample);
    sampled_t *const sums = VECTOR_AT(&tally->samples, sample->label);
    if (sample->spins) {
        sums->spin_ns += sample->ns;
        return;
    }
    sums->ns += sample->ns;
    sums->weighted_ns += sample->ns / max_u64(1, sample->runnable);
    sums->alone_ns += sample->runnable <= 1 ? sample->ns : 0;
    add_lane_share(tally, sample->label, sample->lane->index, sample->ns);
}

static void on_lock(void *context, const lock_use_t *use)
{
    tally_t *const tally = context;
    if (tally->options.model.on_lock)
        tally->options.model.on_lock(tally->options.model.context, use);
    if (use->kind == LOCK_SAMPLE) {
        *(uint64_t *)map_get(&tally->lock_samples, use->lock, use->label) += use->ns;
        return;
    }
    use_sums_t *const sums = map_get(&tally->lock_uses, 2 * use->lock + (use->kind == LOCK_HOLD), use->label);
    sums->count++;
    sums->ns += use->ns;
}

static void pass_wait(void *context, const ended_wait_t *wait)
{
    const model_options_t *const options = &((const tally_t *)context)->options.model;
    options->on_wait(options->context, wait);
}

static void pass_delivery(void *context, const delivery_t *delivery)
{
    const model_options_t *const options = &((const tally_t *)context)->options.model;
    options->on_delivery(options->context, delivery);
}

static void on_mpi_wait(void *context, const mpi_wait_t *wait)
{
    tally_t *const tally = context;
    const uint64_t call = (uint64_t)wait->kind << 32 | wait->label, rank = (uint64_t)wait->cause_rank << 32;
    const bool has_room =
        tally->mpi_waits.count < 4 * MOST_PAIRS || map_find(&tally->mpi_waits, call, rank | wait->cause_label);
    use_sums_t *const sums = map_get(&tally->mpi_waits, call, rank | (has_room ? wait->cause_label : 0));
    sums->count += wait->is_largest;
    sums->ns += wait->ns;
}

static void on_message(void *context, uint32_t from, uint32_t to, uint64_t bytes)
{
    use_sums_t *const sums = map_get(&((tally_t *)context)->traffic, from, to);
    sums->count++;
    sums->ns += bytes;
}

static void add_mark(tally_t *tally, const event_t *event)
{
    if (tally->marks.count >= TALLY_MOST_NAMES && !map_find(&tally->marks, event->type, event->name)) {
        tally->untold++;
        return;
    }
    mark_sums_t *const sums = map_get(&tally->marks, event->type, event->name);
    if (!sums->count++)
        *sums = (mark_sums_t){1, event->ts, .least = event->arg, .site = event->site};
    sums->last_ts = event->ts;
    sums->least = min_u64(sums->least, event->arg);
    sums->most = max_u64(sums->most, event->arg);
    sums->last = event->arg;
    sums->total += (double)event->arg;
}

static void add_mpi(tally_t *tally, const span_t *span)
{
    run_sums_t *const run = &tally->runs.items[span->run->index];
    if (span->role == ROLE_MPI_INIT) {
        run->mpi_start = span->end;
    } else if (span->role == ROLE_MPI_FINALIZE) {
        run->mpi_end = span->start;
    } else {
        run->mpi_calls++;
    }
}

static void on_span(void *context, const span_t *span)
{
    tally_t *const tally = context;
    sums_t **const slot = VECTOR_AT(&tally->spans, span->name);
    if (!*slot && tally->span_names++ >= TALLY_MOST_NAMES) {
        tally->span_names = TALLY_MOST_NAMES;
        tally->untold++;
        return;
    }
    sums_t *const sums = sums_in(slot);
    const uint64_t ns = span->end - span->start;
    uint64_t *const site_ns = map_get(&tally->span_site_ns, span->name, span->site);
    *site_ns += ns;
    if (*site_ns >= sums->other_ns) {
        sums->other = span->site;
        sums->other_ns = *site_ns;
    }
    sums->count++;
    sums->total_ns += ns;
    sums->self_ns += ns > span->children_ns ? ns - span->children_ns : 0;
    sums->blocked_ns += or_zero(span->blocked_ns);
    sums->knows_blocked |= span->blocked_ns != NOT_MEASURED;
    add_counters(sums, &span->counters, ns);
    if (!span->clipped && ns > LONG_SPAN_NS && ns > sums->lengths.most) {
        sums->slowest = sums->slowest ? sums->slowest : xcalloc(1, sizeof *sums->slowest);
        *sums->slowest = (slowest_t){span->start, span->story};
    }
    if (!span->clipped)
        histogram_add(&sums->lengths, ns);
    if (role_is_mpi(span->role))
        add_mpi(tally, span);
    if (tally->options.model.on_span)
        tally->options.model.on_span(tally->options.model.context, span);
}

static void on_phase(void *context, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    tally_t *const tally = context;
    const uint32_t row = lane->index < TALLY_MOST_THREADS ? lane->index : TALLY_MOST_THREADS - 1;
    thread_sums_t *const thread = VECTOR_AT(&tally->threads, row);
    const bool schedules = thread->lane.schedules;
    thread->lane = *lane;
    thread->lane.schedules |= schedules;
    thread->ns[phase] += end - start;
    if (lane->program && phase == PHASE_WORK)
        *VECTOR_AT(&tally->program_ns, lane->program) += end - start;
    tally->lane_count = lane->index < tally->lane_count ? tally->lane_count : lane->index + 1;
    if (tally->options.model.on_phase)
        tally->options.model.on_phase(tally->options.model.context, lane, phase, start, end, site);
}

tally_t *tally_new(input_t *input, const tally_options_t *options)
{
    tally_t *const tally = xcalloc(1, sizeof *tally);
    tally->input = input;
    tally->options = *options;
    tally->options.model.window = input_window(input, options->model.window);
    tally->span_site_ns = tally->lane_shares = tally->lock_samples = MAP_OF(uint64_t);
    tally->lock_uses = tally->mpi_waits = tally->traffic = MAP_OF(use_sums_t);
    tally->marks = MAP_OF(mark_sums_t);
    tally->store.most_steps = options->most_steps;
    model_options_t own = options->model;
    own.path = tally->path = path_new(options->places_path);
    own.store = options->keeps_graph ? &tally->store : NULL;
    own.on_sample = on_sample;
    own.on_lock = on_lock;
    own.on_wait = own.on_wait ? pass_wait : NULL;
    own.on_delivery = own.on_delivery ? pass_delivery : NULL;
    own.on_mpi_wait = on_mpi_wait;
    own.on_message = on_message;
    own.context = tally;
    own.on_unit = on_unit;
    own.on_span = on_span;
    own.on_blocked = on_blocked;
    own.on_phase = on_phase;
    tally->model = model_new(input, &own);
    return tally;
}

static void free_sums(sums_t **all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (all[i]) {
            histogram_free(&all[i]->lengths);
            free(all[i]->slowest);
        }
        free(all[i]);
    }
    free(all);
}

void tally_free(tally_t *tally)
{
    model_free(tally->model);
    path_free(tally->path);
    free_sums(tally->sites.items, tally->sites.count);
    free_sums(tally->spans.items, tally->spans.count);
    for (size_t i = 0; i < SPREAD_COUNT; i++)
        histogram_free(&tally->spreads[i]);
    VECTOR_FREE(&tally->threads);
    VECTOR_FREE(&tally->runs);
    VECTOR_FREE(&tally->cores);
    map_free(&tally->span_site_ns);
    map_free(&tally->lane_shares);
    map_free(&tally->lock_uses);
    map_free(&tally->lock_samples);
    map_free(&tally->marks);
    map_free(&tally->mpi_waits);
    map_free(&tally->traffic);
    VECTOR_FREE(&tally->samples);
    VECTOR_FREE(&tally->loss_places);
    VECTOR_FREE(&tally->program_ns);
    store_free(&tally->store);
    free(tally);
}

static void note_loss(tally_t *tally, const event_t *event)
{
    const char *const named = input_name(tally->input, event->name);
    const bool is_kernel = strcmp(named, "ring") == 0 && input_run_now(tally->input, event->run).is_kernel;
    const char *const place = is_kernel ? "kernel" : named;
    for (size_t i = 0; i < tally->loss_places.count; i++)
        if (strcmp(tally->loss_places.items[i], place) == 0)
            return;
    if (tally->loss_places.count < MOST_LOSS_PLACES)
        VECTOR_PUSH(&tally->loss_places, place);
}

void tally_feed(tally_t *tally, const event_t *event)
{
    const uint32_t index = run_index(&tally->latest_run, event->run);
    run_sums_t *const run = VECTOR_AT(&tally->runs, index);
    const window_t window = tally->options.model.window;
    const uint64_t ts = event->ts < window.from ? window.from : event->ts > window.to ? window.to : event->ts;
    run->start = run->begun ? run->start : ts;
    run->end = ts > run->end ? ts : run->end;
    run->begun = run->events || !model_is_joining(tally->model, event);
    if (ts == event->ts && tt_type_is(event->type, TT_TRAIT_RECORDED)) {
        run->events++;
        bool *const core = VECTOR_AT(&tally->cores, event->core);
        tally->core_count += !*core;
        *core = true;
        cost_count(&run->cost, event);
        if (event->type == TT_WORK_END) {
            const role_t role = model_role(tally->model, event->name);
            run->cost.threads += role == ROLE_THREAD_EXIT || role == ROLE_PROCESS_EXIT;
        }
        if ((event->type == TT_MARK || event->type == TT_VALUE) &&
            !role_is_adapters_own(model_role(tally->model, event->name)))
            add_mark(tally, event);
    }
    if (event->type == TT_LOST && !model_is_joining(tally->model, event))
        note_loss(tally, event);
    model_feed(tally->model, event);
}

static void take_event(void *tally, const event_t *event)
{
    tally_feed(tally, event);
}

typedef struct {
    tally_t *tally;
    event_taker_t *also;
    void *context;
} takers_t;

static void feed_both(void *context, const event_t *event)
{
    const takers_t *const takers = context;
    tally_feed(takers->tally, event);
    takers->also(takers->context, event);
}

bool tally_read(tally_t *tally, event_taker_t *also, void *context)
{
    const input_status_t status = also ? relay_events(tally->input, feed_both, &(takers_t){tally, also, context})
                                       : relay_events(tally->input, take_event, tally);
    if (status == INPUT_ERROR)
        return false;
    model_finish(tally->model);
    const model_totals_t *const totals = model_totals(tally->model);
    if (totals->seen && tally->options.model.window.from && totals->start == totals->end && !totals->events) {
        if (totals->is_snapshot)
            message("nothing lies in the window. The snapshot starts %s into the run, and --from and --to count from "
                    "the run's start",
                    format_duration(input_window(tally->input, WINDOW_ALL).from).text);
        else
            message("nothing lies in the window: check --from and --to against the run's wall time");
        return false;
    }
    return true;
}

void sums_merge(sums_t *into, const sums_t *from)
{
    histogram_merge(&into->lengths, &from->lengths);
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->self_ns += from->self_ns;
    into->slowest = from->slowest;
    into->alone_ns += from->alone_ns;
    into->off_cpu_ns += from->off_cpu_ns;
    into->handler_ns += from->handler_ns;
    into->guard_ns += from->guard_ns;
    into->blocks += from->blocks;
    into->blocked_ns += from->blocked_ns;
    into->knows_blocked |= from->knows_blocked;
    into->other = into->other ? into->other : from->other;
    into->other_ns += from->other_ns;
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++) {
        into->counters[i] += from->counters[i];
        into->counted_ns[i] += from->counted_ns[i];
    }
}
