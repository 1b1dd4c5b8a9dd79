/* The Trace Event Format, which Perfetto, Chrome and speedscope load.
 *
 * Slices on one track must nest, and a span can straddle its VP's units, so each run is shown as several processes.
 */
#include "base/alloc.h"
#include "base/format.h"
#include "base/map.h"
#include "base/message.h"
#include "cli/output/export/export.h"

#include <inttypes.h>
#include <stdlib.h>

typedef enum { VIEW_CORES, VIEW_VPS, VIEW_VP_SPANS, VIEW_THREAD_SPANS, VIEWS } view_t;

/* A viewer's thread ids are 31 bits and not 0; other ids are given numbers from here on. */
#define FIRST_SPARE_ID (UINT32_C(1) << 30)

/* Viewers struggle beyond this. */
#define MANY_EVENTS 5000000

typedef struct {
    const run_t *run;
    view_t view;
    uint64_t id; /* a VP or a thread */
} track_t;

typedef struct {
    uint32_t core;
    bool moved;
} seat_t;

typedef struct {
    export_t export;
    map_t processes;    /* (run, view) that have been named */
    map_t named_tracks; /* (process, VP) */
    map_t seats;        /* (run, tid) */
    map_t spare_ids;
    uint64_t events, links;
} chrome_t;

static void *start(const export_t *export)
{
    chrome_t *const chrome = xcalloc(1, sizeof *chrome);
    *chrome = (chrome_t){*export, MAP_OF(bool), MAP_OF(bool), MAP_OF(seat_t), .spare_ids = MAP_OF(uint32_t)};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", export->out);
    return chrome;
}

static uint32_t pid_of(track_t track)
{
    return track.run->index * VIEWS + track.view + 1;
}

static uint32_t tid_of(chrome_t *chrome, uint64_t id)
{
    if (id > 0 && id < FIRST_SPARE_ID)
        return (uint32_t)id;
    uint32_t *const spare = map_get(&chrome->spare_ids, id, 0);
    return *spare ? *spare : (*spare = FIRST_SPARE_ID + (uint32_t)chrome->spare_ids.count);
}

static void put_time(const chrome_t *chrome, const char *key, uint64_t ns)
{
    fprintf(chrome->export.out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

/* Leaves the object open. */
static void open_object(chrome_t *chrome, track_t track, char phase, const char *category, const char *name,
                        uint64_t ts)
{
    FILE *const out = chrome->export.out;
    fprintf(out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"cat\":\"%s\",\"name\":",
            chrome->events++ ? "," : "", phase, pid_of(track), tid_of(chrome, track.id), category);
    print_json_text(out, name);
    put_time(chrome, "ts", ts);
}

/* Takes over `name`. */
static void put_name(chrome_t *chrome, track_t track, const char *what, char *name)
{
    open_object(chrome, track, 'M', "__metadata", what, 0);
    fputs(",\"args\":{\"name\":", chrome->export.out);
    print_json_text(chrome->export.out, name);
    fputs("}}", chrome->export.out);
    free(name);
}

static bool is_new(map_t *seen, uint64_t a, uint64_t b)
{
    const size_t before = seen->count;
    map_get(seen, a, b);
    return seen->count > before;
}

static void open_event(chrome_t *chrome, track_t track, char phase, const char *category, const char *name, uint64_t ts)
{
    static const char *const views[VIEWS] = {"cores", "VPs", "spans in VPs", "spans"};
    const run_t *const run = track.run;
    if (is_new(&chrome->processes, run->index, track.view))
        put_name(chrome, track, "process_name",
                 run->rank >= 0 ? xprintf("%s, rank %" PRId32 ": %s", run->name, run->rank, views[track.view])
                                : xprintf("%s: %s", run->name, views[track.view]));
    /* Naming a track again is harmless, so this need not remember every VP of a long run. */
    if (chrome->named_tracks.count >= 1 << 16)
        map_free(&chrome->named_tracks);
    if (track.view != VIEW_CORES && is_new(&chrome->named_tracks, pid_of(track), track.id))
        put_name(chrome, track, "thread_name",
                 xprintf("%s %" PRIu64, track.view == VIEW_THREAD_SPANS ? "thread" : "VP", track.id));
    open_object(chrome, track, phase, category, name, ts);
}

static void open_slice(chrome_t *chrome, track_t track, const char *category, const char *name, uint64_t start,
                       uint64_t end)
{
    open_event(chrome, track, 'X', category, name, start);
    const uint64_t ns = end > start ? end - start : 0;
    /* DevTools drops a slice if, in doubles, the one before reaches into it. A tenth of a nanosecond less rounds back.
     */
    const bool overshoots = ns && (double)start / 1000 + (double)ns / 1000 > (double)end / 1000;
    put_time(chrome, "dur", ns - overshoots);
    if (overshoots)
        putc('9', chrome->export.out);
}

static void put_slice(chrome_t *chrome, track_t track, const char *category, const char *name, uint64_t start,
                      uint64_t end)
{
    open_slice(chrome, track, category, name, start, end);
    fputs(",\"args\":{}}", chrome->export.out);
}

static void put_text(const chrome_t *chrome, const char *key, const char *text)
{
    if (!*text)
        return;
    fprintf(chrome->export.out, ",\"%s\":", key);
    print_json_text(chrome->export.out, text);
}

static const char *label_of(const chrome_t *chrome, uint32_t site)
{
    return site ? input_site(chrome->export.input, site)->label : "";
}

static void put_deltas(const chrome_t *chrome, const deltas_t *deltas)
{
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++) {
        if (deltas->measured >> i & 1) {
            putc(',', chrome->export.out);
            print_json_text(chrome->export.out, input_counter_name(chrome->export.input, i));
            fprintf(chrome->export.out, ":%" PRIu64, deltas->value[i]);
        }
    }
}

static void put_gauge(chrome_t *chrome, track_t track, const char *name, uint64_t ts, uint64_t value)
{
    open_event(chrome, track, 'C', "counter", name, ts);
    fprintf(chrome->export.out, ",\"args\":{\"value\":%" PRIu64 "}}", value);
}

static void put_counter_tracks(chrome_t *chrome, const run_t *run, uint32_t tid, uint64_t ts, const deltas_t *deltas)
{
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++) {
        if (deltas->measured >> i & 1) {
            char name[128];
            snprintf(name, sizeof name, "%.80s per unit, thread %" PRIu32, input_counter_name(chrome->export.input, i),
                     tid);
            put_gauge(chrome, (track_t){run, VIEW_CORES, tid}, name, ts, deltas->value[i]);
        }
    }
}

static void put_waits(chrome_t *chrome, const unit_t *unit, track_t track)
{
    const uint64_t start = unit->points[POINT_WORK_START].ts;
    const uint64_t ready = unit->ready_ns <= start ? start - unit->ready_ns : start;
    if (unit->blocked_ns > 0 && unit->blocked_ns <= ready)
        put_slice(chrome, track, "wait", "blocked", ready - unit->blocked_ns, ready);
    if (ready < start)
        put_slice(chrome, track, "wait", "ready", ready, start);
}

static void put_unit(void *state, const unit_t *unit)
{
    chrome_t *const chrome = state;
    FILE *const out = chrome->export.out;
    const point_t *const start = &unit->points[POINT_WORK_START], *const end = &unit->points[POINT_WORK_END];
    const char *const request = input_name(chrome->export.input, unit->request);
    const char *const name = unit->site ? label_of(chrome, unit->site) : *request ? request : "work";
    const track_t tracks[] = {{unit->run, VIEW_CORES, unit->tid}, {unit->run, VIEW_VPS, unit->vp}};
    for (size_t i = 0; i < (unit->vp ? 2 : 1); i++) {
        open_slice(chrome, tracks[i], i ? "vp" : "unit", name, start->ts, end->ts);
        fprintf(out, ",\"args\":{\"vp\":%" PRIu64, unit->vp);
        if (unit->number != TT_NO_UNIT)
            fprintf(out, ",\"unit\":%" PRIu64, unit->number);
        if (start->has & HAS_CORE)
            fprintf(out, ",\"core\":%" PRIu32, start->core);
        put_text(chrome, "request", request);
        put_deltas(chrome, &unit->counters);
        fputs("}}", out);
    }
    if (unit->vp)
        put_waits(chrome, unit, tracks[1]);
    put_counter_tracks(chrome, unit->run, unit->tid, start->ts, &unit->counters);
}

static track_t span_track(const run_t *run, uint64_t vp, uint32_t tid)
{
    return vp ? (track_t){run, VIEW_VP_SPANS, vp} : (track_t){run, VIEW_THREAD_SPANS, tid};
}

static void put_span(void *state, const span_t *span)
{
    chrome_t *const chrome = state;
    FILE *const out = chrome->export.out;
    const track_t track = span_track(span->run, span->vp, span->tid);
    const char *const name = input_name(chrome->export.input, span->name);
    if (span->crosses) { /* it does not nest, so the viewer must find it a track */
        open_event(chrome, track, 'b', "span", name, span->start);
        fprintf(out, ",\"id\":%" PRIu64 ",\"args\":{}}", ++chrome->links);
        open_event(chrome, track, 'e', "span", name, span->end);
        fprintf(out, ",\"id\":%" PRIu64, chrome->links);
    } else {
        open_slice(chrome, track, "span", name, span->start, span->end);
    }
    fprintf(out, ",\"args\":{\"arg\":%" PRIu64 ",\"end_arg\":%" PRIu64, span->arg, span->end_arg);
    put_text(chrome, "site", label_of(chrome, span->site));
    put_deltas(chrome, &span->counters);
    fputs("}}", out);
}

static void put_phase(void *state, const lane_t *lane, phase_t phase, uint64_t start, uint64_t end, uint32_t site)
{
    static const char *const names[PHASE_COUNT] = {[PHASE_HANDLER] = "handler",
                                                   [PHASE_GUARD] = "guard wait",
                                                   [PHASE_ASSIGNER] = "assigner",
                                                   [PHASE_IDLE] = "idle",
                                                   [PHASE_STALL] = "tracing stall"};
    (void)site;
    if (names[phase] && end > start)
        put_slice(state, (track_t){lane->run, VIEW_CORES, lane->tid}, "scheduler", names[phase], start, end);
}

/* Each end of an arrow needs a slice of its own time and category to hold on to, so it gets an empty one. */
static void put_arrow(void *state, const unit_t *unit, const waker_t *waker)
{
    chrome_t *const chrome = state;
    const char *const deed = waker->kind == EDGE_CREATE ? "creates" : "wakes";
    const uint64_t start = unit->points[POINT_WORK_START].ts;
    const track_t from = {unit->run, VIEW_VPS, waker->vp}, to = {unit->run, VIEW_VPS, unit->vp};
    put_slice(chrome, from, "wake", deed, waker->ts, waker->ts);
    open_event(chrome, from, 's', "wake", deed, waker->ts);
    fprintf(chrome->export.out, ",\"id\":%" PRIu64 "}", ++chrome->links);
    put_slice(chrome, to, "wake", "runs", start, start);
    open_event(chrome, to, 'f', "wake", deed, start);
    fprintf(chrome->export.out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", chrome->links);
}

static void put_instant(chrome_t *chrome, track_t track, const char *name, const event_t *event)
{
    FILE *const out = chrome->export.out;
    open_event(chrome, track, 'I', tt_types[event->type].text, name, event->ts);
    fprintf(out, ",\"s\":\"%c\",\"args\":{\"arg\":%" PRIu64, event->has & HAS_TID ? 't' : 'p', event->arg);
    if (event->has & HAS_CORE)
        fprintf(out, ",\"core\":%" PRIu32, event->core);
    if (event->vp)
        fprintf(out, ",\"vp\":%" PRIu64, event->vp);
    put_text(chrome, "site", label_of(chrome, event->site));
    fputs("}}", out);
}

static void note_seat(chrome_t *chrome, const event_t *event)
{
    const bool is_first = is_new(&chrome->seats, event->run->index, event->tid);
    seat_t *const seat = map_get(&chrome->seats, event->run->index, event->tid);
    seat->moved |= !(event->has & HAS_CORE) || (!is_first && seat->core != event->core);
    seat->core = event->core;
}

static void put_event(void *state, const event_t *event)
{
    chrome_t *const chrome = state;
    const run_t *const run = event->run;
    const char *const name = input_name(chrome->export.input, event->name);
    const track_t core = {run, VIEW_CORES, event->tid};
    if (tt_type_is(event->type, TT_TRAIT_SCHEDULER) || event->type == TT_STALL)
        note_seat(chrome, event);
    switch (event->type) {
    case TT_MARK:
        put_instant(chrome, span_track(run, event->vp, event->tid), name, event);
        break;
    case TT_VALUE:
        put_gauge(chrome, core, name, event->ts, event->arg);
        break;
    case TT_STEAL:
    case TT_LOST:
    case TT_HOST_STEAL:
        put_instant(chrome, core, tt_types[event->type].text, event);
        break;
    default:
        break;
    }
}

/* Threads that share a core would overlap on its track, so the tracks are threads; a pinned one is named for its core.
 */
static void name_cores(chrome_t *chrome)
{
    for (const map_entry_t *entry = NULL; (entry = map_next(&chrome->seats, entry));) {
        const seat_t *const seat = entry->value;
        const track_t track = {input_run(chrome->export.input, entry->a), VIEW_CORES, entry->b};
        put_name(chrome, track, "thread_name",
                 seat->moved ? xprintf("thread %" PRIu64, track.id)
                             : xprintf("core %" PRIu32 " (thread %" PRIu64 ")", seat->core, track.id));
    }
}

static void finish(void *state, bool complete)
{
    chrome_t *const chrome = state;
    if (complete) {
        name_cores(chrome);
        fputs("\n]}\n", chrome->export.out);
        if (chrome->events > MANY_EVENTS)
            message("%s trace events may be more than a viewer can load; --from and --to pick a window",
                    format_count(chrome->events).text);
    }
    map_free(&chrome->processes);
    map_free(&chrome->named_tracks);
    map_free(&chrome->seats);
    map_free(&chrome->spare_ids);
    free(chrome);
}

const format_t chrome_format = {"chrome", "trace",  "json",    start,     put_event,
                                put_unit, put_span, put_phase, put_arrow, .finish = finish};
