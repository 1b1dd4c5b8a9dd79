/* Pairs `begin` with `end`. */
#include "analysis/model/state.h"

#include "base/alloc.h"

/* Deeper than this, the begins are taken never to end, and the older half is given up. */
enum { MOST_OPEN_SPANS = 1 << 14 };

static open_span_t *outer_of(const open_span_t *open)
{
    return (open_span_t *)open->span.parent;
}

static void discard_from(model_t *model, open_span_t *open)
{
    for (; open; open = outer_of(open)) {
        model->totals.unpaired_spans += open->span.start != NOT_MEASURED;
        VECTOR_PUSH(&model->spare_spans, open);
    }
}

void spans_abandon(model_t *model, span_stack_t *spans)
{
    discard_from(model, spans->top);
    *spans = (span_stack_t){0};
}

static void discard_older_half(model_t *model, span_stack_t *spans)
{
    open_span_t *last = spans->top;
    spans->count /= 2;
    for (uint32_t i = 1; i < spans->count; i++)
        last = outer_of(last);
    discard_from(model, outer_of(last));
    last->span.parent = NULL;
}

static uint32_t core_of(const event_t *event)
{
    return event->has & HAS_CORE ? event->core : NO_CORE;
}

void span_begin(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    vp_t *const vp = event->vp ? vp_get(run, event->vp) : NULL;
    span_stack_t *const spans = vp ? &vp->spans : &thread->spans;
    if (spans->count == MOST_OPEN_SPANS)
        discard_older_half(model, spans);
    open_span_t *const open =
        model->spare_spans.count ? model->spare_spans.items[--model->spare_spans.count] : xcalloc(1, sizeof *open);
    span_t *const span = &open->span;
    span->run = run->run;
    span->vp = event->vp;
    span->tid = event->tid;
    span->name = event->name;
    span->site = event->site;
    span->arg = event->arg;
    span->start = model->late ? NOT_MEASURED : model->now;
    span->core = core_of(event);
    span->children_ns = 0;
    span->parent = spans->top ? &spans->top->span : NULL;
    meter_start(&open->meter, &span->counters, event);
    open->position = run->position;
    open->blocked_ns = vp ? vp->blocked_ns : 0;
    open->early = model->early;
    spans->top = open;
    spans->count++;
}

static open_span_t *take_latest(span_stack_t *spans, uint32_t name)
{
    open_span_t *inner = NULL, *open = spans->top;
    while (open && open->span.name != name) {
        inner = open;
        open = outer_of(open);
    }
    if (!open)
        return NULL;
    if (inner)
        inner->span.parent = open->span.parent;
    else
        spans->top = outer_of(open);
    spans->count--;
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
    span->end_core = core_of(event);
    span->end_arg = event->arg;
    if (lost_since(run, span->core, open->position) || lost_since(run, span->end_core, open->position)) {
        model->totals.broken_spans++;
        return;
    }
    span->clipped = open->early || model->late;
    span->blocked_ns = vp && records_waits(run) ? vp->blocked_ns - open->blocked_ns : NOT_MEASURED;
    meter_pause(&open->meter, &span->counters, span->clipped ? NULL : event);
    if (outer_of(open))
        outer_of(open)->span.children_ns += span->end - span->start;
    if (model->options.on_span)
        model->options.on_span(model->options.context, span);
}

void span_end(run_state_t *run, thread_t *thread, const event_t *event)
{
    model_t *const model = run->model;
    vp_t *vp = event->vp ? map_find(&run->vps, event->vp, 0) : NULL;
    open_span_t *open = vp ? take_latest(&vp->spans, event->name) : NULL;
    if (!open) {
        vp = NULL;
        open = take_latest(&thread->spans, event->name);
    }
    if (!open) {
        model->totals.unpaired_spans += is_within(model);
        return;
    }
    open->span.lane = &thread->lane;
    if (!model->early && open->span.start != NOT_MEASURED)
        report_span(run, open, vp, event);
    VECTOR_PUSH(&model->spare_spans, open);
}

void spans_pause(span_stack_t *spans, const event_t *event)
{
    for (open_span_t *open = spans->top; open; open = outer_of(open))
        meter_pause(&open->meter, &open->span.counters, event);
}

void spans_resume(span_stack_t *spans, const event_t *event)
{
    for (open_span_t *open = spans->top; open; open = outer_of(open))
        meter_resume(&open->meter, &open->span.counters, event);
}
