/* The Trace Event Format, which Perfetto, Chrome and speedscope load.
 *
 * It has one track for each thread, so each view of a process is written as a process of its own, a group.
 */
#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"
#include "cli/output/export/tracks.h"

#include <inttypes.h>

/* Viewers struggle beyond this. */
#define MANY_EVENTS 5000000

typedef struct {
    uint32_t pid, tid;
} place_t;

typedef struct {
    tracks_t *tracks;
    FILE *out;
    map_t groups;        /* (process, view) -> its pid */
    map_t thread_tracks; /* (thread, view) */
    map_t named_tracks;  /* (pid, number) */
    map_t spare_tids;    /* (number) */
    VECTOR(char *) tied; /* slices, each of which must come after those around it */
    uint64_t events, links, names;
    bool has_begun;
} chrome_t;

static void put_time(FILE *out, const char *key, uint64_t ns)
{
    fprintf(out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static void open_event(chrome_t *chrome, place_t place, char phase, const char *category, const char *name, uint64_t ts)
{
    fprintf(chrome->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"cat\":\"%s\",\"name\":",
            chrome->has_begun ? "," : "", phase, place.pid, place.tid, category);
    chrome->has_begun = true;
    chrome->events++;
    print_json_text(chrome->out, name);
    put_time(chrome->out, "ts", ts);
}

static void close_event(const chrome_t *chrome, const arguments_t *arguments)
{
    FILE *const out = chrome->out;
    fputs(",\"args\":{", out);
    for (size_t i = 0; arguments && i < arguments->count; i++) {
        const argument_t *const argument = &arguments->items[i];
        fputs(i ? "," : "", out);
        print_json_text(out, argument->key);
        putc(':', out);
        if (argument->text)
            print_json_text(out, argument->text);
        else
            fprintf(out, "%" PRIu64, argument->number);
    }
    fputs("}}", out);
}

static void put_metadata(chrome_t *chrome, place_t place, const char *what, uint64_t ts, argument_t argument)
{
    open_event(chrome, place, 'M', "__metadata", what, ts);
    close_event(chrome, &(arguments_t){1, {argument}});
}

/* Perfetto puts the id after a track's name, and DevTools does not. So there are two names: the one without the id is
 * the later by time, which Perfetto goes by, and the other the later in the file. Each pair has times of its own, since
 * Perfetto gives a name to the last thread that it has met with that id, in any process. Takes over `title`. */
static void name_track(chrome_t *chrome, place_t place, char *title)
{
    const uint64_t ts = 2 * chrome->names++;
    char *const whole = xprintf("%s %" PRIu32, title, place.tid);
    put_metadata(chrome, place, "thread_name", ts + 1, (argument_t){"name", .text = title});
    put_metadata(chrome, place, "thread_name", ts, (argument_t){"name", .text = whole});
    free(whole);
    free(title);
}

/* Only real threads are under a real pid, since a track whose id is its group's is taken for a main thread. */
static uint32_t pid_of(chrome_t *chrome, const shown_process_t *process, view_t view)
{
    uint32_t *const pid = map_get(&chrome->groups, (uintptr_t)process, view);
    if (!*pid)
        *pid = view == VIEW_THREADS ? process->id : roster_spare_id(&chrome->tracks->roster);
    return *pid;
}

/* Of a VP, or of one of the path's tracks. A viewer's ids are 31 bits. */
static uint32_t tid_of(chrome_t *chrome, uint32_t pid, track_t track)
{
    if (track.view == VIEW_PATH)
        return pid + (uint32_t)track.number;
    if (track.number <= INT32_MAX / 2 && track.number != pid)
        return (uint32_t)track.number;
    uint32_t *const spare = map_get(&chrome->spare_tids, track.number, 0);
    return *spare ? *spare : (*spare = INT32_MAX / 2 + (uint32_t)chrome->spare_tids.count);
}

static place_t place_of(chrome_t *chrome, track_t track)
{
    const uint32_t pid = pid_of(chrome, track.process, track.view);
    if (track.thread)
        map_get(&chrome->thread_tracks, (uintptr_t)track.thread, track.view);
    if (!track.number)
        return (place_t){pid, track.thread ? track.thread->id : pid};
    const place_t place = {pid, tid_of(chrome, pid, track)};
    if (map_find(&chrome->named_tracks, pid, track.number))
        return place;
    /* Naming a track again is harmless, so this need not remember every VP of a long run. */
    if (chrome->named_tracks.count >= 1 << 16)
        map_free(&chrome->named_tracks);
    map_get(&chrome->named_tracks, pid, track.number);
    name_track(chrome, place,
               track.view == VIEW_PATH     ? xstrdup(path_titles[track.number])
               : place.tid == track.number ? xstrdup("VP")
                                           : xprintf("VP %" PRIu64 ", shown as", track.number));
    return place;
}

static void put_whole_slice(chrome_t *chrome, place_t place, const slice_t *slice)
{
    const uint64_t ns = elapsed(slice->start, slice->end);
    open_event(chrome, place, 'X', slice->category, slice->name, slice->start);
    /* DevTools drops a slice if, in doubles, the one before reaches into it. A tenth of a nanosecond less rounds back.
     */
    const bool overshoots = ns && (double)slice->start / 1000 + (double)ns / 1000 > (double)slice->end / 1000;
    put_time(chrome->out, "dur", ns - overshoots);
    if (overshoots)
        putc('9', chrome->out);
    close_event(chrome, slice->arguments);
}

/* Of slices with one start, Perfetto takes the first in the file for the outermost. */
static void hold_back(chrome_t *chrome, place_t place, const slice_t *slice)
{
    FILE *const out = chrome->out;
    const bool had_begun = chrome->has_begun;
    char *text;
    size_t size;
    chrome->out = xchecked(open_memstream(&text, &size));
    chrome->has_begun = true;
    put_whole_slice(chrome, place, slice);
    fclose(chrome->out);
    chrome->out = out;
    chrome->has_begun = had_begun;
    VECTOR_PUSH(&chrome->tied, xchecked(text));
}

static void put_slice(void *writer, const slice_t *slice)
{
    chrome_t *const chrome = writer;
    const place_t place = place_of(chrome, slice->track);
    if (slice->is_instant) {
        open_event(chrome, place, 'I', slice->category, slice->name, slice->start);
        fprintf(chrome->out, ",\"s\":\"%c\"", slice->track.thread || slice->track.number ? 't' : 'p');
        close_event(chrome, slice->arguments);
    } else if (slice->crosses) { /* the viewer must find it a track */
        open_event(chrome, place, 'b', slice->category, slice->name, slice->start);
        fprintf(chrome->out, ",\"id\":%" PRIu64, ++chrome->links);
        close_event(chrome, NULL);
        open_event(chrome, place, 'e', slice->category, slice->name, slice->end);
        fprintf(chrome->out, ",\"id\":%" PRIu64, chrome->links);
        close_event(chrome, slice->arguments);
    } else {
        (slice->may_tie ? hold_back : put_whole_slice)(chrome, place, slice);
    }
}

/* Each end of an arrow needs a slice of its own time and category to hold on to, so it gets an empty one. */
static void put_arrow(void *writer, const arrow_t *arrow)
{
    chrome_t *const chrome = writer;
    const slice_t *const from = &arrow->from, *const to = &arrow->to;
    put_slice(chrome, from);
    open_event(chrome, place_of(chrome, from->track), 's', from->category, from->name, from->start);
    fprintf(chrome->out, ",\"id\":%" PRIu64 "}", ++chrome->links);
    put_slice(chrome, to);
    open_event(chrome, place_of(chrome, to->track), 'f', from->category, from->name, to->start);
    fprintf(chrome->out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", chrome->links);
}

static void put_counter(void *writer, const shown_process_t *process, const char *name, uint64_t ts, uint64_t value)
{
    chrome_t *const chrome = writer;
    open_event(chrome, place_of(chrome, (track_t){VIEW_THREADS, .process = process}), 'C', "counter", name, ts);
    fprintf(chrome->out, ",\"args\":{\"value\":%" PRIu64 "}}", value);
}

/* Takes over `title`. */
static void name_group(chrome_t *chrome, uint32_t pid, uint64_t position, char *title)
{
    put_metadata(chrome, (place_t){pid, pid}, "process_name", 0, (argument_t){"name", .text = title});
    put_metadata(chrome, (place_t){pid, pid}, "process_sort_index", 0, (argument_t){"sort_index", .number = position});
    free(title);
}

/* Only now is it known which threads stayed on one core, and what each process ran last. */
static void name_processes(chrome_t *chrome)
{
    static const char *const views[VIEWS] = {[VIEW_THREADS] = "threads", "states", "spans", "VPs", "spans in VPs"};
    const roster_t *const roster = &chrome->tracks->roster;
    const uint32_t *pid = map_find(&chrome->groups, 0, VIEW_PATH);
    if (pid)
        name_group(chrome, *pid, 0, xstrdup("critical path"));
    for (size_t i = 0; i < roster->processes.count; i++) {
        const shown_process_t *const process = roster->processes.items[i];
        char *const title = roster_process_title(roster, process);
        for (view_t view = VIEW_THREADS; view < VIEWS; view++)
            if ((pid = map_find(&chrome->groups, (uintptr_t)process, view)))
                name_group(chrome, *pid, roster_position(process) * VIEWS + view,
                           xprintf("%s: %s", title, views[view]));
        free(title);
    }
    chrome->names = 0;
    for (size_t i = 0; i < roster->threads.count; i++) {
        const shown_thread_t *const thread = roster->threads.items[i];
        for (view_t view = VIEW_THREADS; view < VIEWS; view++)
            if (map_find(&chrome->thread_tracks, (uintptr_t)thread, view))
                name_track(chrome, (place_t){pid_of(chrome, thread->process, view), thread->id},
                           roster_thread_title(roster, thread));
    }
}

static void finish(void *writer, bool complete)
{
    chrome_t *const chrome = writer;
    name_processes(chrome);
    while (chrome->tied.count) {
        char *const text = chrome->tied.items[--chrome->tied.count];
        fputs(text, chrome->out);
        free(text);
    }
    if (complete) {
        fputs("\n]}\n", chrome->out);
        if (chrome->events > MANY_EVENTS)
            message("%s trace events may be more than a viewer can load; --format perfetto is smaller, and --from and "
                    "--to pick a window",
                    format_count(chrome->events).text);
    }
    VECTOR_FREE(&chrome->tied);
    map_free(&chrome->groups);
    map_free(&chrome->thread_tracks);
    map_free(&chrome->named_tracks);
    map_free(&chrome->spare_tids);
    free(chrome);
}

static void *start(const export_t *export, model_options_t *options)
{
    static const viewer_t viewer = {put_slice, put_arrow, put_counter, .finish = finish};
    chrome_t *const chrome = xcalloc(1, sizeof *chrome);
    *chrome = (chrome_t){tracks_new(export, options, &viewer, chrome),
                         export->out,
                         MAP_OF(uint32_t),
                         MAP_OF(bool),
                         MAP_OF(bool),
                         .spare_tids = MAP_OF(uint32_t)};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", export->out);
    return chrome->tracks;
}

const format_t chrome_format = {"chrome", "trace", "json", start, tracks_take_event, .finish = tracks_finish};
