/* Takes what the model finds. */
#include "cli/output/html/gather.h"

#include "base/alloc.h"

#include <string.h>

static void book(html_t *html, book_t book, uint64_t subject, uint64_t start, uint64_t end, uint64_t ns)
{
    if (ns && ns != NOT_MEASURED)
        ledger_add(&html->ledger,
                   &(ledger_entry_t){start, max_u64(start, end), ns, ledger_account(&html->ledger, book, subject)});
}

static void add_to_series(html_t *html, uint32_t owner, uint32_t kind, uint64_t start, uint64_t end)
{
    bins_add(&html->bins, owner * SERIES_KINDS + kind, start, end);
}

static void close_phase(html_t *html, uint32_t lane)
{
    const lane_state_t *const state = &html->lanes.items[lane];
    if (state->end <= state->start)
        return;
    add_to_series(html, lane, state->phase, state->start, state->end);
    items_add(&html->items,
              &(item_t){state->start, state->end, lane, .kind = ITEM_PHASE, .detail = (uint8_t)state->phase});
}

static void on_phase(void *context, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    (void)site;
    html_t *const html = context;
    html->now = max_u64(html->now, end);
    if (lane->pid && phase == PHASE_OFF_CPU)
        book(html, BOOK_RUNNABLE, lane->program, start, end, end - start);
    if (lane->index >= TALLY_MOST_THREADS)
        return;
    lane_state_t *const state = VECTOR_AT(&html->lanes, lane->index);
    if (phase == PHASE_WORK) {
        state->work_start = state->work_ns ? state->work_start : start;
        state->work_ns += end - start;
    }
    if (lane->index >= MOST_LANES)
        return;
    if (phase != state->phase || start != state->end) {
        close_phase(html, lane->index);
        state->start = start;
        state->phase = phase;
    }
    state->end = end;
}

static void on_unit(void *context, const unit_t *unit)
{
    html_t *const html = context;
    const uint64_t start = unit->points[POINT_WORK_START].ts, end = max_u64(start, unit->points[POINT_WORK_END].ts);
    html->has_units = true;
    if (!html->has_kernel) {
        book(html, BOOK_UNIT, unit->label, start, end, unit->work_ns);
        book(html, BOOK_UNIT_OFF_CPU, unit->label, start, end, unit->off_cpu_ns);
    }
    if (unit->lane < MOST_LANES)
        items_add(&html->items,
                  &(item_t){start, end, unit->lane, unit->label, ITEM_UNIT,
                            (uint8_t)((unit->clipped ? IS_CUT : 0) | (unit->unfinished ? IS_UNFINISHED : 0)),
                            .unit = {unit->vp, unit->number, unit->work_ns, unit->off_cpu_ns, unit->ready_ns}});
}

static void on_span(void *context, const span_t *span)
{
    html_t *const html = context;
    const uint32_t lane = span->lane->index;
    const bool is_mpi = role_is_mpi(span->role);
    const bool is_set_up = span->role == ROLE_MPI_INIT || span->role == ROLE_MPI_FINALIZE;
    const bool is_named = html->span && strcmp(html->span, input_name(html->input, span->name)) == 0;
    if (is_mpi && !html->has_kernel && !html->has_units && lane < html->lanes.count) {
        lane_state_t *const state = &html->lanes.items[lane];
        book(html, BOOK_BEFORE_CALL, (uint64_t)span->name << 32 | span->site, state->work_start,
             max_u64(span->start, state->work_start + state->work_ns), state->work_ns);
        state->work_ns = 0;
    }
    if (lane >= MOST_LANES)
        return;
    if (!span->children_ns)
        add_to_series(html, lane, is_mpi ? SERIES_MPI : SERIES_SPAN, span->start, span->end);
    items_add(&html->items, &(item_t){span->start, span->end, lane, span->name, ITEM_SPAN,
                                      (uint8_t)((span->clipped ? IS_CUT : 0) | (is_mpi ? IS_MPI : 0) |
                                                (is_named    ? IS_NAMED
                                                 : is_set_up ? IS_SET_UP
                                                             : 0)),
                                      .span = {span->vp, span->arg, elapsed(span->children_ns, span->end - span->start),
                                               span->blocked_ns, span->site}});
}

static void on_wait(void *context, const ended_wait_t *wait)
{
    html_t *const html = context;
    if (wait->waiter == WAITER_KERNEL || !html->has_kernel)
        book(html, wait->waiter == WAITER_KERNEL ? BOOK_KERNEL_WAIT : BOOK_WAIT, wait->label, wait->start, wait->end,
             wait->end - wait->start);
    if (wait->lock && wait->lock < MOST_DRAWN_LOCKS)
        add_to_series(html, wait->lock, SERIES_WANTED, wait->start, wait->end);
    if (wait->lane < MOST_LANES)
        items_add(&html->items, &(item_t){wait->start, wait->end, wait->lane, wait->label, ITEM_WAIT,
                                          (uint8_t)wait->waiter, .wait = {wait->vp, wait->waker, wait->lock}});
}

static void on_lock(void *context, const lock_use_t *use)
{
    html_t *const html = context;
    if (use->kind != LOCK_HOLD || use->lock >= MOST_DRAWN_LOCKS)
        return;
    add_to_series(html, use->lock, SERIES_HELD, use->end - use->ns, use->end);
    items_add(&html->items,
              &(item_t){use->end - use->ns, use->end, use->lane, use->label, ITEM_HOLD, .hold = {use->lock}});
}

static void on_delivery(void *context, const delivery_t *message)
{
    if (message->from_lane < MOST_LANES && message->to_lane < MOST_LANES)
        items_add(&((html_t *)context)->items,
                  &(item_t){message->sent, max_u64(message->sent, message->received), message->from_lane,
                            .kind = ITEM_MESSAGE, .message = {message->bytes, message->tag, message->to_lane}});
}

/* Its thread's phases have just been brought up to it. */
static void on_sample(void *context, const stack_sample_t *sample)
{
    html_t *const html = context;
    book(html, sample->spins ? BOOK_SPIN : BOOK_SAMPLE, sample->label, html->now, html->now, sample->ns);
}

static void take_mark(html_t *html, const event_t *event)
{
    mark_name_t *const name = VECTOR_AT(&html->names, event->name);
    if (!name->count && role_is_adapters_own(role_named(input_name(html->input, event->name))))
        return;
    name->count++;
    if (event->type == TT_VALUE) {
        gauges_add(&html->gauges, event);
        return;
    }
    if (!name->number && html->drawn_marks.count < MOST_DRAWN_MARKS) {
        VECTOR_PUSH(&html->drawn_marks, event->name);
        name->number = (uint32_t)html->drawn_marks.count;
    }
    if (!name->number)
        return;
    add_to_series(html, name->number - 1, SERIES_MARKS, event->ts, event->ts + 1);
    items_add(&html->items, &(item_t){event->ts, event->ts, name->number - 1, event->site, ITEM_MARK,
                                      .mark = {event->arg, name->count, event->tid}});
}

html_t *html_new(input_t *input, model_options_t *options, const char *span)
{
    html_t *const html = xcalloc(1, sizeof *html);
    html->input = input;
    html->span = span;
    html->window = input_window(input, options->window);
    variance_options_t variance = VARIANCE_DEFAULTS;
    variance.window = options->window;
    html->variance = variance_new(input, &variance);
    options->context = html;
    options->on_phase = on_phase;
    options->on_unit = on_unit;
    options->on_span = on_span;
    options->on_wait = on_wait;
    options->on_lock = on_lock;
    options->on_delivery = on_delivery;
    options->on_sample = on_sample;
    return html;
}

void html_feed(void *context, const event_t *event)
{
    html_t *const html = context;
    html->has_kernel |= tt_type_is(event->type, TT_TRAIT_KERNEL);
    if ((event->type == TT_MARK || event->type == TT_VALUE) && window_holds(html->window, event->ts))
        take_mark(html, event);
    variance_add(html->variance, event);
}

void gather_finish(html_t *html)
{
    for (uint32_t lane = 0; lane < html->lanes.count; lane++)
        close_phase(html, lane);
    items_finish(&html->items);
    variance_finish(html->variance);
}

void html_free(html_t *html)
{
    VECTOR_FREE(&html->lanes);
    VECTOR_FREE(&html->names);
    VECTOR_FREE(&html->drawn_marks);
    items_free(&html->items);
    bins_free(&html->bins);
    ledger_free(&html->ledger);
    gauges_free(&html->gauges);
    variance_free(html->variance);
    free(html);
}
