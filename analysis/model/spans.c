/* Pairs `begin` with `end`. */
#include "analysis/model/state.h"

#include "base/alloc.h"

/* Deeper than this, the begins are taken never to end, and the older half is given up. */
enum { MOST_OPEN_SPANS = 1 << 14 };

static open_span_t *outer_of(const open_span_t *open)
{
    return (open_span_t *)open->span.parent;
}

open_span_t *span_new(model_t *model)
{
    return model->spare_spans.count ? model->spare_spans.items[--model->spare_spans.count]
                                    : xcalloc(1, sizeof(open_span_t));
}

void span_release(model_t *model, open_span_t *open)
{
    VECTOR_PUSH(&model->spare_spans, open);
}

static void discard_from(model_t *model, open_span_t *open)
{
    for (; open; open = outer_of(open)) {
        model->totals.unpaired_spans += open->span.start != NOT_MEASURED && !model->is_cutting;
        model->open_counts.items[open->span.name]--;
        span_release(model, open);
    }
}

void spans_abandon(model_t *model, owner_t *owner)
{
    discard_from(model, owner->top);
    if (owner->fragment)
        span_release(model, owner->fragment);
    free(owner->meter);
    *owner = (owner_t){0};
}

static void discard_older_half(model_t *model, owner_t *owner)
{
    open_span_t *last = owner->top;
    owner->count /= 2;
    for (uint32_t i = 1; i < owner->count; i++)
        last = outer_of(last);
    discard_from(model, outer_of(last));
    last->span.parent = NULL;
}

static uint32_t core_of(const event_t *event)
{
    return event->has & HAS_CORE ? event->core : NO_CORE;
}

static void keep_edge(run_state_t *run, thread_t *thread, step_type_t type, const event_t *event)
{
    model_t *const model = run->model;
    if (!model->options.keeps_spans || role_is_mpi(role_of(model, event->name)))
        return;
    if (thread->vp)
        vp_split(model, thread->vp);
    else if (thread->is_rank && !thread->os)
        mpi_split(run, thread, event);
    const uint32_t task = thread_task(model, thread);
    if (task)
        task_note(model, task, type, labels_add(&model->labels, (label_t){LABEL_SPAN, .name = event->name}));
}

void span_begin(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    const role_t role = role_of(model, event->name);
    /* A series of polls is its thread's, and can end in another VP. */
    vp_t *const vp = event->vp && role != ROLE_MPI_POLL ? vp_get(run, event->vp) : NULL;
    owner_t *const owner = vp ? &vp->owner : &thread->owner;
    if (owner->count == MOST_OPEN_SPANS)
        discard_older_half(model, owner);
    open_span_t *const open = span_new(model);
    span_t *const span = &open->span;
    span->run = run->run;
    span->vp = event->vp;
    span->tid = event->tid;
    span->name = event->name;
    span->site = event->site;
    span->arg = event->arg;
    span->start = model->late ? NOT_MEASURED : model->now;
    span->began = event->ts;
    span->unfinished = false;
    span->core = core_of(event);
    span->children_ns = 0;
    span->story = (story_t){0};
    ++*VECTOR_AT(&model->open_counts, event->name);
    keep_edge(run, thread, STEP_SPAN_BEGIN, event);
    span->parent = owner->top ? &owner->top->span : NULL;
    span->role = role;
    if (role_is_mpi(role)) {
        mpi_begin_call(run, thread, event);
        mpi_end_fragment(run, thread, event->vp ? &vp_get(run, event->vp)->owner : owner, event);
    }
    meter_read(run, thread, owner->meter, event, &open->start);
    open->blocked_ns = vp ? vp->blocked_ns : 0;
    open->early = model->early;
    owner->top = open;
    owner->count++;
}

static open_span_t *take_latest(owner_t *owner, uint32_t name)
{
    open_span_t *inner = NULL, *open = owner->top;
    while (open && open->span.name != name) {
        inner = open;
        open = outer_of(open);
    }
    if (!open)
        return NULL;
    if (inner)
        inner->span.parent = open->span.parent;
    else
        owner->top = outer_of(open);
    owner->count--;
    open->span.crosses = inner != NULL;
    return open;
}

static bool lost_since(const run_state_t *run, uint32_t core, uint64_t position)
{
    return run->loss_anywhere > position ||
           (core < run->loss_position.count && run->loss_position.items[core] > position);
}

static void report_span(run_state_t *run, open_span_t *open, const vp_t *vp, const event_t *event)
{
    model_t *const model = run->model;
    span_t *const span = &open->span;
    span->end = max_u64(model->now, span->start);
    span->end_core = event ? core_of(event) : NO_CORE;
    span->end_arg = event ? event->arg : 0;
    if (lost_since(run, span->core, open->start.position) || lost_since(run, span->end_core, open->start.position)) {
        model->totals.broken_spans++;
        return;
    }
    span->clipped = open->early || model->late || span->unfinished;
    const uint64_t waiting_ns =
        vp && !vp->thread && span->unfinished ? elapsed(vp->blocked_at, min_u64(vp->unblocked_at, model->now)) : 0;
    span->blocked_ns = vp && records_waits(run) ? vp->blocked_ns + waiting_ns - open->blocked_ns : NOT_MEASURED;
    meter_since(vp ? vp->owner.meter : NULL, &open->start, span->clipped ? NULL : event, &span->counters);
    if (outer_of(open)) {
        outer_of(open)->span.children_ns += span->end - span->start;
        span_saw_inner(model, &outer_of(open)->span, span);
    }
    if (model->options.on_span)
        model->options.on_span(model->options.context, span);
}

static void report_unfinished(run_state_t *run, const vp_t *vp, const thread_t *thread, uint32_t task)
{
    for (open_span_t *open = vp ? vp->owner.top : thread->owner.top; open; open = outer_of(open)) {
        const thread_t *const host = thread ? thread : map_find(&run->threads, open->span.tid, 0);
        open->span.unfinished = true;
        open->span.task = task;
        open->span.lane = host ? &host->lane : NULL;
        if (host && !run->model->early && open->span.start != NOT_MEASURED)
            report_span(run, open, vp, NULL);
    }
}

void spans_report_unfinished(run_state_t *run)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->vps, entry));) {
        const vp_t *const vp = entry->value;
        report_unfinished(run, vp, vp->thread, vp->task);
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&run->threads, entry));) {
        const thread_t *const thread = entry->value;
        report_unfinished(run, NULL, thread, thread->last_task ? thread->last_task : thread_task(run->model, thread));
    }
}

void span_end(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    vp_t *vp = event->vp ? map_find(&run->vps, event->vp, 0) : NULL;
    owner_t *const current = vp ? &vp->owner : &thread->owner;
    if (thread->call && role_is_mpi(role_of(model, event->name)))
        mpi_end_call(run, thread, event);
    uint32_t *const open_count = VECTOR_AT(&model->open_counts, event->name);
    open_span_t *open = vp && *open_count ? take_latest(&vp->owner, event->name) : NULL;
    if (!open && *open_count) {
        vp = NULL;
        open = take_latest(&thread->owner, event->name);
    }
    if (!open) {
        model->totals.unpaired_spans += is_within(model);
        return;
    }
    --*open_count;
    keep_edge(run, thread, STEP_SPAN_END, event);
    open->span.lane = &thread->lane;
    open->span.task = model->options.on_step ? thread_task(model, thread) : 0;
    if (!model->early && open->span.start != NOT_MEASURED)
        report_span(run, open, vp, event);
    owner_t *const owner = vp ? &vp->owner : &thread->owner;
    const span_t *const span = &open->span;
    if (model->options.on_piece)
        piece_report(run, thread, owner->meter, &open->start, event,
                     &(piece_t){PIECE_SPAN, .from_site = span->site, .arg = span->arg ? span->arg : event->arg,
                                .is_mpi_call = role_is_mpi(span->role)});
    if (role_is_mpi(span->role))
        mpi_start_fragment(run, thread, current, event);
    span_release(model, open);
}
