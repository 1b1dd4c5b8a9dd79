/* Units, spans, phases, messages and events. */
#include "cli/output/export/tracks.h"

#include "base/alloc.h"

#include <inttypes.h>

static track_t vp_track(tracks_t *tracks, view_t view, const run_t *run, uint64_t vp)
{
    return (track_t){view, roster_process(&tracks->roster, run), NULL, vp};
}

static track_t span_track(tracks_t *tracks, const run_t *run, uint64_t vp, uint32_t tid)
{
    return vp ? vp_track(tracks, VIEW_VP_SPANS, run, vp)
              : thread_track(VIEW_THREAD_SPANS, roster_thread(&tracks->roster, run, tid));
}

static const char *label_of(const tracks_t *tracks, uint32_t site)
{
    return site ? input_site(tracks->export->input, site)->label : "";
}

static void add_deltas(const tracks_t *tracks, const deltas_t *deltas, arguments_t *arguments)
{
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++)
        if (deltas->measured >> i & 1)
            add_number(arguments, input_counter_name(tracks->export->input, i), deltas->value[i]);
}

static void put_counters(const tracks_t *tracks, const shown_thread_t *thread, uint64_t ts, const deltas_t *deltas)
{
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++) {
        if (deltas->measured >> i & 1) {
            char name[128];
            snprintf(name, sizeof name, "%.80s per unit, thread %" PRIu32, input_counter_name(tracks->export->input, i),
                     thread->own_id);
            tracks->viewer->counter(tracks->writer, thread->process, name, ts, deltas->value[i]);
        }
    }
}

static void put_waits(const tracks_t *tracks, const unit_t *unit, track_t track)
{
    const uint64_t start = unit->points[POINT_WORK_START].ts;
    const uint64_t ready = unit->ready_ns <= start ? start - unit->ready_ns : start;
    if (unit->blocked_ns > 0 && unit->blocked_ns <= ready)
        tracks_put(tracks, &(slice_t){track, "wait", "blocked", ready - unit->blocked_ns, .end = ready});
    if (ready < start)
        tracks_put(tracks, &(slice_t){track, "wait", "ready", ready, .end = start});
}

static void put_unit(void *state, const unit_t *unit)
{
    tracks_t *const tracks = state;
    const point_t *const start = &unit->points[POINT_WORK_START], *const end = &unit->points[POINT_WORK_END];
    const char *const request = input_name(tracks->export->input, unit->request);
    const char *const name = unit->site ? label_of(tracks, unit->site) : *request ? request : "work";
    const shown_thread_t *const thread = roster_thread(&tracks->roster, unit->run, unit->tid);
    arguments_t arguments = {0};
    add_number(&arguments, "vp", unit->vp);
    if (unit->number != TT_NO_UNIT)
        add_number(&arguments, "unit", unit->number);
    if (start->has & HAS_CORE)
        add_number(&arguments, "core", start->core);
    add_text(&arguments, "request", request);
    if (unit->off_cpu_ns && unit->off_cpu_ns != NOT_MEASURED)
        add_number(&arguments, "off_cpu_ns", unit->off_cpu_ns);
    add_deltas(tracks, &unit->counters, &arguments);
    slice_t slice = {thread_track(VIEW_THREADS, thread),     "unit", name, start->ts, end->ts, &arguments,
                     .may_tie = unit->depth && unit->clipped};
    tracks_put(tracks, &slice);
    if (unit->vp) {
        slice.track = vp_track(tracks, VIEW_VPS, unit->run, unit->vp);
        slice.category = "vp";
        tracks_put(tracks, &slice);
        put_waits(tracks, unit, slice.track);
    }
    put_counters(tracks, thread, start->ts, &unit->counters);
}

static void put_span(void *state, const span_t *span)
{
    tracks_t *const tracks = state;
    /* A series of polls is its thread's, and can end in another VP. */
    const track_t track = span_track(tracks, span->run, span->role == ROLE_MPI_POLL ? 0 : span->vp, span->tid);
    arguments_t arguments = {0};
    add_number(&arguments, "arg", span->arg);
    add_number(&arguments, "end_arg", span->end_arg);
    add_text(&arguments, "site", label_of(tracks, span->site));
    add_deltas(tracks, &span->counters, &arguments);
    tracks_put(tracks, &(slice_t){track, "span", input_name(tracks->export->input, span->name), span->start, span->end,
                                  &arguments, .crosses = span->crosses,
                                  .may_tie = span->parent && span->parent->start == span->start});
}

/* Units show the work, except a rank's. The kernel's states show all but what a scheduler does. */
static bool is_shown(const tracks_t *tracks, const lane_t *lane, phase_t phase)
{
    const model_t *const model = tracks->export->model;
    if (phase == PHASE_WORK || phase == PHASE_OFF_CPU)
        return model_rank(model, lane->run) && !model_saw(model_totals(model), TT_WORK_START);
    return !lane->pid || (lane->is_worker && phase != PHASE_SPIN);
}

static void put_phase(void *state, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_WORK] = "work",         [PHASE_OFF_CPU] = "off-CPU",    [PHASE_HANDLER] = "handler",
        [PHASE_GUARD] = "guard wait",  [PHASE_SPIN] = "spinning",      [PHASE_IDLE] = "idle",
        [PHASE_ASSIGNER] = "assigner", [PHASE_STALL] = "tracing stall"};
    tracks_t *const tracks = state;
    (void)site;
    if (names[phase] && end > start && is_shown(tracks, lane, phase))
        tracks_put(tracks, &(slice_t){thread_track(VIEW_THREADS, roster_lane(&tracks->roster, lane)), "scheduler",
                                      names[phase], start, .end = end});
}

static void put_wake(void *state, const unit_t *unit, const waker_t *waker)
{
    tracks_t *const tracks = state;
    const uint64_t start = unit->points[POINT_WORK_START].ts;
    const arrow_t arrow = {{vp_track(tracks, VIEW_VPS, unit->run, waker->vp), "wake",
                            waker->kind == EDGE_CREATE ? "creates" : "wakes", waker->ts, .end = waker->ts},
                           {vp_track(tracks, VIEW_VPS, unit->run, unit->vp), "wake", "runs", start, .end = start}};
    tracks->viewer->arrow(tracks->writer, &arrow);
}

static void put_message(void *state, const delivery_t *delivery)
{
    const tracks_t *const tracks = state;
    arguments_t arguments = {0};
    add_number(&arguments, "bytes", delivery->bytes);
    add_number(&arguments, "tag", delivery->tag);
    const arrow_t arrow = {{thread_track(VIEW_THREAD_SPANS, roster_find_lane(&tracks->roster, delivery->from_lane)),
                            "message", "sends", delivery->sent, delivery->sent, .arguments = &arguments},
                           {thread_track(VIEW_THREAD_SPANS, roster_find_lane(&tracks->roster, delivery->to_lane)),
                            "message", "receives", delivery->received, delivery->received, .arguments = &arguments}};
    tracks->viewer->arrow(tracks->writer, &arrow);
}

static void note_lane(void *state, const lane_t *lane)
{
    tracks_t *const tracks = state;
    roster_process(&tracks->roster, lane->run);
    roster_lane(&tracks->roster, lane);
}

tracks_t *tracks_new(const export_t *export, model_options_t *options, const viewer_t *viewer, void *writer)
{
    tracks_t *const tracks = xcalloc(1, sizeof *tracks);
    *tracks = (tracks_t){export, viewer, writer, roster_new(export->input), path_new_exact(), options->window.from};
    options->path = tracks->path;
    options->on_unit = put_unit;
    options->on_span = put_span;
    options->on_phase = put_phase;
    options->on_wake = put_wake;
    options->on_delivery = put_message;
    options->on_lane = note_lane;
    options->on_state = tracks_take_state;
    options->on_sample = tracks_take_sample;
    return tracks;
}

static void put_instant(const tracks_t *tracks, track_t track, const char *name, const event_t *event)
{
    arguments_t arguments = {0};
    add_number(&arguments, "arg", event->arg);
    if (event->has & HAS_CORE)
        add_number(&arguments, "core", event->core);
    if (event->vp)
        add_number(&arguments, "vp", event->vp);
    add_text(&arguments, "site", label_of(tracks, event->site));
    tracks_put(tracks, &(slice_t){track, tt_types[event->type].text, name, event->ts, event->ts, &arguments,
                                  .is_instant = true});
}

/* Threads that share a core would overlap on its track, so the tracks are threads; a pinned one is named for its core.
 */
static void note_core(shown_thread_t *thread, const event_t *event)
{
    thread->has_moved |= !(event->has & HAS_CORE) || (thread->has_core && thread->core != event->core);
    thread->has_core = true;
    thread->core = event->core;
}

void tracks_take_event(void *state, const event_t *event)
{
    tracks_t *const tracks = state;
    roster_t *const roster = &tracks->roster;
    const run_t *const run = event->run;
    const char *const name = input_name(tracks->export->input, event->name);
    const char *const type = tt_types[event->type].text;
    if (tt_type_is(event->type, TT_TRAIT_SCHEDULER) || event->type == TT_STALL)
        note_core(roster_thread(roster, run, event->tid), event);
    if (event->type == TT_MARK)
        put_instant(tracks, span_track(tracks, run, event->vp, event->tid), name, event);
    else if (event->type == TT_VALUE)
        tracks->viewer->counter(tracks->writer, roster_process(roster, run), name, event->ts, event->arg);
    else if (event->type == TT_STEAL)
        put_instant(tracks, thread_track(VIEW_THREADS, roster_thread(roster, run, event->tid)), type, event);
    else if (event->type == TT_LOST || event->type == TT_HOST_STEAL)
        put_instant(tracks, (track_t){VIEW_THREADS, .process = roster_process(roster, run)}, type, event);
}

void tracks_finish(void *state, bool complete)
{
    tracks_t *const tracks = state;
    if (complete)
        tracks_put_path(tracks);
    tracks->viewer->finish(tracks->writer, complete);
    roster_free(&tracks->roster);
    path_free(tracks->path);
    free(tracks);
}
