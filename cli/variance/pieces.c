#include "cli/variance/pieces.h"

#include <string.h>

enum {
    MOST_STRANDS = 1 << 16,
    DEEPEST = 64,
    /* CPU time is read again after 100 us. An event much later than that without it was not meant to have it. */
    CPU_READING_LASTS_NS = 1000000,
};

/* Running totals. The last three count the steps that were not measured, so a piece is measured if they stood still. */
typedef struct {
    uint64_t ns, instructions, off_ns;
    uint64_t seen_ns, claimed_ns; /* in finished pieces; in those with a workload */
    uint32_t no_instructions, no_cpu_time, breaks;
} totals_t;

typedef struct {
    totals_t totals;
    uint64_t lost, arg;
    uint32_t name, site;
    bool open;
} start_t;

/* A thread, or a VP, whose totals advance only while it runs. */
typedef struct {
    totals_t totals;
    uint64_t ts; /* of its latest event */
    start_t unit, fragment;
    VECTOR(start_t) spans;
    uint32_t last_site;
    bool scheduled; /* a VP whose units are recorded */

    /* Of a thread. */
    VECTOR(uint64_t) running; /* VPs, innermost last */
    uint64_t instructions, cpu_ns, cpu_ts;
    bool has_instructions, has_cpu_time, after_stall;
} strand_t;

pieces_t pieces_new(const input_t *input, const variance_options_t *options)
{
    return (pieces_t){input, options->window, .strands = MAP_OF(strand_t), .instructions = -1, .cpu_time = -1};
}

static uint64_t owner(const run_t *run, bool is_vp)
{
    return (uint64_t)run->index << 1 | is_vp;
}

static void forget(pieces_t *pieces, uint64_t a, uint64_t b)
{
    strand_t *const strand = map_find(&pieces->strands, a, b);
    if (!strand)
        return;
    VECTOR_FREE(&strand->spans);
    VECTOR_FREE(&strand->running);
    map_remove(&pieces->strands, a, b);
}

static void forget_until(pieces_t *pieces, uint64_t ts)
{
    VECTOR(map_entry_t) old = {0};
    for (const map_entry_t *entry = NULL; (entry = map_next(&pieces->strands, entry));)
        if (((const strand_t *)entry->value)->ts <= ts)
            VECTOR_PUSH(&old, *entry);
    for (size_t i = 0; i < old.count; i++)
        forget(pieces, old.items[i].a, old.items[i].b);
    VECTOR_FREE(&old);
}

/* Threads have no exit event, and a scheduler need not record its VPs'. */
static void forget_the_silent(pieces_t *pieces)
{
    unsigned __int128 sum = 0;
    for (const map_entry_t *entry = NULL; (entry = map_next(&pieces->strands, entry));)
        sum += ((const strand_t *)entry->value)->ts;
    forget_until(pieces, (uint64_t)(sum / pieces->strands.count));
}

void pieces_free(pieces_t *pieces)
{
    forget_until(pieces, UINT64_MAX);
    map_free(&pieces->strands);
    VECTOR_FREE(&pieces->lost);
    VECTOR_FREE(&pieces->name_kind);
}

static bool has_counter(const event_t *event, int counter)
{
    return counter >= 0 && event->has & HAS_COUNTER(counter);
}

/* Between two close readings the thread can only have run, so time off the CPU belongs just before a reading. */
static void step_cpu_time(const pieces_t *pieces, strand_t *thread, const event_t *event, totals_t *step)
{
    const uint64_t elapsed = event->ts - thread->cpu_ts;
    if (has_counter(event, pieces->cpu_time) && !thread->after_stall) {
        const uint64_t reading = event->counters[pieces->cpu_time], used = reading - thread->cpu_ns;
        step->no_cpu_time = !thread->has_cpu_time || reading < thread->cpu_ns;
        if (!step->no_cpu_time && elapsed > used)
            step->off_ns = elapsed - used < step->ns ? elapsed - used : step->ns;
        thread->cpu_ns = reading;
        thread->cpu_ts = event->ts;
        thread->has_cpu_time = true;
    } else {
        thread->has_cpu_time &= elapsed <= CPU_READING_LASTS_NS && !thread->after_stall;
        step->no_cpu_time = !thread->has_cpu_time;
    }
    /* The event after a stall took its reading before it. */
    thread->after_stall = event->type == TT_STALL;
}

static totals_t step_to(const pieces_t *pieces, strand_t *thread, const event_t *event)
{
    const bool is_late = event->ts < thread->ts;
    totals_t step = {.ns = is_late ? 0 : event->ts - thread->ts, .breaks = is_late || event->type == TT_STALL};
    const bool counted = has_counter(event, pieces->instructions);
    const uint64_t instructions = counted ? event->counters[pieces->instructions] : 0;
    step.no_instructions = !counted || !thread->has_instructions || instructions < thread->instructions;
    step.instructions = instructions - thread->instructions;
    thread->instructions = instructions;
    thread->has_instructions = counted;
    step_cpu_time(pieces, thread, event, &step);
    return step;
}

static void advance(strand_t *strand, const totals_t *step)
{
    totals_t *const totals = &strand->totals;
    totals->ns += step->ns;
    totals->instructions += step->instructions;
    totals->off_ns += step->off_ns;
    totals->no_instructions += step->no_instructions;
    totals->no_cpu_time += step->no_cpu_time;
    totals->breaks += step->breaks;
}

static uint64_t less(uint64_t amount, uint64_t part)
{
    return amount > part ? amount - part : 0;
}

/* An event, and whose it is. */
typedef struct {
    pieces_t *pieces;
    const event_t *event;
    strand_t *thread, *strand;
    piece_t *piece;
} scene_t;

static uint64_t *lost_in(pieces_t *pieces, const run_t *run)
{
    return VECTOR_AT(&pieces->lost, run->index);
}

static start_t start_here(const scene_t *scene, uint32_t site)
{
    const event_t *const event = scene->event;
    const uint64_t lost = *lost_in(scene->pieces, event->run);
    return (start_t){scene->strand->totals, lost, event->arg, event->name, site, .open = true};
}

static bool is_call(const scene_t *scene)
{
    enum { UNSEEN, CALL, OTHER };
    pieces_t *const pieces = scene->pieces;
    uint8_t *const kind = VECTOR_AT(&pieces->name_kind, scene->event->name);
    if (*kind == UNSEEN) {
        *kind = strncmp(input_name(pieces->input, scene->event->name), "MPI_", 4) == 0 ? CALL : OTHER;
    }
    return *kind == CALL;
}

static void choose_workload(piece_t *piece, const totals_t *from, const totals_t *to, uint64_t arg)
{
    if (to->no_instructions == from->no_instructions && to->instructions > from->instructions) {
        piece->workload = WORKLOAD_INSTRUCTIONS;
        piece->size = to->instructions - from->instructions;
    } else if (arg) {
        piece->workload = WORKLOAD_ARG;
        piece->size = arg;
    } else if (to->no_cpu_time == from->no_cpu_time) {
        piece->workload = WORKLOAD_CPU_TIME;
        piece->size = piece->ns - piece->off_ns;
    }
}

static void add_finished(strand_t *strand, uint64_t seen_ns, uint64_t claimed_ns)
{
    strand->totals.seen_ns += seen_ns;
    strand->totals.claimed_ns += claimed_ns;
}

static bool end_piece(const scene_t *scene, start_t *start, piece_kind_t kind)
{
    if (!start->open)
        return false;
    start->open = false;
    const event_t *const event = scene->event;
    const totals_t *const from = &start->totals, *const to = &scene->strand->totals;
    piece_t *const piece = scene->piece;
    *piece = (piece_t){event->run,
                       event->core,
                       {kind, event->name, start->site, event->site},
                       WORKLOAD_NONE,
                       .end = event->ts,
                       .ns = to->ns - from->ns,
                       .off_ns = to->off_ns - from->off_ns};
    const bool is_sound =
        to->breaks == from->breaks && start->lost == *lost_in(scene->pieces, event->run) && piece->ns <= event->ts;
    /* How long a call takes depends on the other ranks, so it would put the blame on the one that waits. */
    if (is_sound && piece->ns > 0 && !(kind == PIECE_SPAN && is_call(scene)))
        choose_workload(piece, from, to, kind != PIECE_SPAN ? 0 : start->arg ? start->arg : event->arg);
    if (piece->workload != WORKLOAD_NONE)
        piece->own_ns = less(piece->ns, to->claimed_ns - from->claimed_ns);
    const uint64_t seen_ns = less(piece->ns, to->seen_ns - from->seen_ns);
    add_finished(scene->strand, seen_ns, piece->own_ns);
    if (scene->strand != scene->thread)
        add_finished(scene->thread, seen_ns, piece->own_ns);
    if (piece_is_within(piece, scene->pieces->window)) {
        scene->pieces->observed_ns += seen_ns;
        scene->pieces->discarded += !is_sound;
    }
    return piece->own_ns > 0;
}

static void start_unit(const scene_t *scene)
{
    strand_t *const strand = scene->strand, *const thread = scene->thread;
    strand->totals.breaks += !strand->scheduled;
    strand->scheduled = true;
    strand->unit = start_here(scene, strand->last_site);
    if (thread->running.count == DEEPEST)
        thread->running.count = 0;
    VECTOR_PUSH(&thread->running, scene->event->vp);
}

static bool end_unit(const scene_t *scene)
{
    strand_t *const thread = scene->thread;
    const bool is_innermost = thread->running.count && *VECTOR_LAST(&thread->running) == scene->event->vp;
    thread->running.count = is_innermost ? thread->running.count - 1 : 0;
    scene->strand->totals.breaks += !is_innermost;
    scene->strand->last_site = scene->event->site;
    return end_piece(scene, &scene->strand->unit, PIECE_UNIT);
}

static bool start_span(const scene_t *scene)
{
    strand_t *const strand = scene->strand;
    const bool ended = strand->fragment.open && is_call(scene) && end_piece(scene, &strand->fragment, PIECE_FRAGMENT);
    if (strand->spans.count == DEEPEST)
        memmove(strand->spans.items, strand->spans.items + 1, --strand->spans.count * sizeof(start_t));
    VECTOR_PUSH(&strand->spans, start_here(scene, scene->event->site));
    return ended;
}

static bool take_span(strand_t *strand, uint32_t name, start_t *start)
{
    for (size_t at = strand->spans.count; at-- > 0;) {
        start_t *const span = &strand->spans.items[at];
        if (span->name == name) {
            *start = *span;
            memmove(span, span + 1, (--strand->spans.count - at) * sizeof *span);
            return true;
        }
    }
    return false;
}

static bool end_span(scene_t *scene)
{
    start_t start = {0};
    if (!take_span(scene->strand, scene->event->name, &start) && take_span(scene->thread, scene->event->name, &start))
        scene->strand = scene->thread;
    const bool ended = end_piece(scene, &start, PIECE_SPAN);
    if (is_call(scene))
        scene->strand->fragment = start_here(scene, scene->event->site);
    return ended;
}

static bool is_boundary(tt_event_type_t type)
{
    return type == TT_WORK_START || type == TT_WORK_END || type == TT_BEGIN || type == TT_END;
}

static scene_t move_to(pieces_t *pieces, const event_t *event, piece_t *piece)
{
    strand_t *const thread = map_get(&pieces->strands, owner(event->run, false), event->tid);
    const totals_t step = step_to(pieces, thread, event);
    advance(thread, &step);
    thread->ts += step.ns;
    strand_t *const running = thread->running.count
                                  ? map_find(&pieces->strands, owner(event->run, true), *VECTOR_LAST(&thread->running))
                                  : NULL;
    if (running && running->unit.open)
        advance(running, &step);
    if (!event->vp || !is_boundary(event->type))
        return (scene_t){pieces, event, thread, thread, piece};
    strand_t *const vp = map_get(&pieces->strands, owner(event->run, true), event->vp);
    if (!vp->scheduled) /* all that is known is the wall time */
        advance(vp, &(totals_t){
                        .ns = less(event->ts, vp->ts), .no_instructions = 1, .no_cpu_time = 1, .breaks = step.breaks});
    vp->ts = event->ts;
    return (scene_t){pieces, event, thread, vp, piece};
}

bool pieces_add(pieces_t *pieces, const event_t *event, piece_t *piece)
{
    if (event->has >= HAS_COUNTER(pieces->known_counters)) {
        pieces->known_counters = input_counter_count(pieces->input);
        pieces->instructions = input_counter(pieces->input, "instructions");
        pieces->cpu_time = input_counter(pieces->input, "task-clock");
    }
    if (event->type == TT_LOST)
        *lost_in(pieces, event->run) += event->arg;
    if (event->type == TT_VP_EXIT)
        forget(pieces, owner(event->run, true), event->vp);
    if (!is_boundary(event->type) && event->type != TT_STALL && !has_counter(event, pieces->cpu_time))
        return false;
    if (pieces->strands.count >= MOST_STRANDS)
        forget_the_silent(pieces);
    scene_t scene = move_to(pieces, event, piece);
    if (event->type == TT_WORK_START)
        start_unit(&scene);
    return event->type == TT_WORK_END ? end_unit(&scene)
           : event->type == TT_BEGIN  ? start_span(&scene)
                                      : event->type == TT_END && end_span(&scene);
}
