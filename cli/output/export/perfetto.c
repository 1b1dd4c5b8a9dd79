/* Perfetto's own format: tracks, and the slices, arrows and counters on them. */
#include "cli/output/export/perfetto.h"

#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"

#include <inttypes.h>
#include <string.h>

/* The fields of each message. */
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_SORT_INDEX = 3, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5 };
enum {
    EVENT_CATEGORY = 3,
    EVENT_ARGUMENT = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_VALUE = 30,
    EVENT_DOUBLE_VALUE = 44,
    EVENT_STARTS_FLOW = 47,
    EVENT_ENDS_FLOW = 48,
};
enum { ARGUMENT_KEY = 1, ARGUMENT_NUMBER = 3, ARGUMENT_TEXT = 17 };

typedef enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER } event_type_t;

/* A process's tracks that are no view's. */
enum { OF_PROCESS = VIEWS, OF_VPS, OF_EVENTS, OF_COUNTER, TRACK_KINDS };

/* Each slice counts once. A browser struggles beyond this. */
#define MANY_PACKETS 10000000

/* Where a track's uuid is kept; 0 until it has been described. */
static uint64_t *uuid_of(perfetto_t *perfetto, uint32_t owner, uint32_t kind, uint64_t number)
{
    return map_get(&perfetto->described, (uint64_t)owner * TRACK_KINDS + kind, number);
}

static uint64_t new_track(perfetto_t *perfetto, uint64_t parent, const char *name, bool is_counter)
{
    proto_t *const track = &perfetto->content;
    proto_number(track, TRACK_UUID, ++perfetto->uuids);
    proto_text(track, TRACK_NAME, name);
    if (parent)
        proto_number(track, TRACK_PARENT, parent);
    if (is_counter)
        proto_close(track, proto_open(track, TRACK_COUNTER));
    packets_put(&perfetto->packets, PACKET_TRACK, NO_TIME, track);
    return perfetto->uuids;
}

static uint64_t named_track(perfetto_t *perfetto, uint64_t *uuid, uint64_t parent, const char *name)
{
    return *uuid ? *uuid : (*uuid = new_track(perfetto, parent, name, false));
}

/* Perfetto keeps a process's first name, so it gets none until its last is known. */
static void describe_process(perfetto_t *perfetto, const shown_process_t *process, uint64_t uuid, bool is_final)
{
    proto_t *const track = &perfetto->content;
    char *const title = roster_process_title(&perfetto->tracks->roster, process);
    proto_number(track, TRACK_UUID, uuid);
    const size_t opened = proto_open(track, TRACK_PROCESS);
    proto_number(track, PROCESS_PID, process->id);
    proto_number(track, PROCESS_SORT_INDEX, roster_position(process));
    if (is_final)
        proto_text(track, PROCESS_NAME, title);
    proto_close(track, opened);
    packets_put(&perfetto->packets, PACKET_TRACK, is_final ? NO_TIME : 0, track);
    free(title);
}

static void describe_thread(perfetto_t *perfetto, const shown_thread_t *thread, uint64_t uuid, bool is_final)
{
    proto_t *const track = &perfetto->content;
    char *const title = roster_thread_title(&perfetto->tracks->roster, thread);
    proto_number(track, TRACK_UUID, uuid);
    const size_t opened = proto_open(track, TRACK_THREAD);
    proto_number(track, THREAD_PID, thread->process->id);
    proto_number(track, THREAD_TID, thread->id);
    proto_text(track, THREAD_NAME, title);
    proto_close(track, opened);
    packets_put(&perfetto->packets, PACKET_TRACK, is_final ? NO_TIME : 0, track);
    free(title);
}

static uint64_t process_uuid(perfetto_t *perfetto, const shown_process_t *process)
{
    uint64_t *const uuid = uuid_of(perfetto, process->index, OF_PROCESS, 0);
    if (!*uuid)
        describe_process(perfetto, process, *uuid = ++perfetto->uuids, false);
    return *uuid;
}

uint64_t perfetto_thread(perfetto_t *perfetto, const shown_thread_t *thread)
{
    uint64_t *const uuid = uuid_of(perfetto, thread->index, VIEW_THREADS, 0);
    if (!*uuid) {
        process_uuid(perfetto, thread->process);
        describe_thread(perfetto, thread, *uuid = ++perfetto->uuids, false);
    }
    return *uuid;
}

static uint64_t vp_uuid(perfetto_t *perfetto, track_t track)
{
    uint64_t *const uuid = uuid_of(perfetto, track.process->index, track.view, track.number);
    if (*uuid)
        return *uuid;
    char name[64];
    snprintf(name, sizeof name, "VP %" PRIu64 "%s", track.number, track.view == VIEW_VP_SPANS ? " spans" : "");
    const uint64_t process = process_uuid(perfetto, track.process);
    const uint64_t group = named_track(perfetto, uuid_of(perfetto, track.process->index, OF_VPS, 0), process, "VPs");
    return named_track(perfetto, uuid, group, name);
}

static uint64_t track_uuid(perfetto_t *perfetto, track_t track)
{
    if (track.view == VIEW_PATH)
        return named_track(perfetto, uuid_of(perfetto, 0, VIEW_PATH, track.number),
                           named_track(perfetto, uuid_of(perfetto, 0, VIEW_PATH, 0), 0, "critical path"),
                           path_titles[track.number]);
    if (track.number)
        return vp_uuid(perfetto, track);
    if (!track.thread)
        return named_track(perfetto, uuid_of(perfetto, track.process->index, OF_EVENTS, 0),
                           process_uuid(perfetto, track.process), "lost and stolen");
    const uint64_t thread = perfetto_thread(perfetto, track.thread);
    return track.view == VIEW_THREADS ? thread
                                      : named_track(perfetto, uuid_of(perfetto, track.thread->index, track.view, 0),
                                                    thread, track.view == VIEW_STATES ? "waits" : "spans");
}

static void start_event(perfetto_t *perfetto, event_type_t type, uint64_t track)
{
    proto_number(&perfetto->content, EVENT_TYPE, type);
    proto_number(&perfetto->content, EVENT_TRACK, track);
}

static void add_details(perfetto_t *perfetto, const slice_t *slice)
{
    proto_t *const event = &perfetto->content;
    packets_t *const packets = &perfetto->packets;
    proto_number(event, EVENT_CATEGORY, packets_text(packets, TEXT_CATEGORY, slice->category));
    proto_number(event, EVENT_NAME, packets_text(packets, TEXT_EVENT_NAME, slice->name));
    for (size_t i = 0; slice->arguments && i < slice->arguments->count; i++) {
        const argument_t *const argument = &slice->arguments->items[i];
        const size_t opened = proto_open(event, EVENT_ARGUMENT);
        proto_number(event, ARGUMENT_KEY, packets_text(packets, TEXT_ARGUMENT_KEY, argument->key));
        if (argument->text)
            proto_number(event, ARGUMENT_TEXT, packets_text(packets, TEXT_ARGUMENT, argument->text));
        else
            proto_number(event, ARGUMENT_NUMBER, argument->number);
        proto_close(event, opened);
    }
}

/* `flow_field` is 0 unless it is one end of the latest arrow. */
static void put_instant(perfetto_t *perfetto, const slice_t *slice, uint32_t flow_field)
{
    start_event(perfetto, TYPE_INSTANT, track_uuid(perfetto, slice->track));
    add_details(perfetto, slice);
    if (flow_field)
        proto_fixed64(&perfetto->content, flow_field, perfetto->flows);
    packets_put(&perfetto->packets, PACKET_TRACK_EVENT, slice->start, &perfetto->content);
}

static void put_slice(void *writer, const slice_t *slice)
{
    perfetto_t *const perfetto = writer;
    if (slice->end <= slice->start) {
        put_instant(perfetto, slice, 0);
        return;
    }
    /* Perfetto packs the tracks of one name into few rows. */
    const uint64_t track =
        slice->crosses ? new_track(perfetto, process_uuid(perfetto, slice->track.process), "overlapping spans", false)
                       : track_uuid(perfetto, slice->track);
    start_event(perfetto, TYPE_BEGIN, track);
    add_details(perfetto, slice);
    packets_hold(&perfetto->packets, PACKET_TRACK_EVENT, slice->start, &perfetto->content);
    start_event(perfetto, TYPE_END, track);
    packets_put(&perfetto->packets, PACKET_TRACK_EVENT, slice->end, &perfetto->content);
}

static void put_arrow(void *writer, const arrow_t *arrow)
{
    perfetto_t *const perfetto = writer;
    perfetto->flows++;
    put_instant(perfetto, &arrow->from, EVENT_STARTS_FLOW);
    put_instant(perfetto, &arrow->to, EVENT_ENDS_FLOW);
}

static void put_counter(void *writer, const shown_process_t *process, const char *name, uint64_t ts, uint64_t value)
{
    perfetto_t *const perfetto = writer;
    uint64_t *const uuid =
        uuid_of(perfetto, process->index, OF_COUNTER, intern(&perfetto->counter_names, name, strlen(name)));
    if (!*uuid)
        *uuid = new_track(perfetto, process_uuid(perfetto, process), name, true);
    start_event(perfetto, TYPE_COUNTER, *uuid);
    if (value <= INT64_MAX) {
        proto_number(&perfetto->content, EVENT_VALUE, value);
    } else {
        uint64_t bits;
        memcpy(&bits, &(const double){(double)value}, sizeof bits);
        proto_fixed64(&perfetto->content, EVENT_DOUBLE_VALUE, bits);
    }
    packets_put(&perfetto->packets, PACKET_TRACK_EVENT, ts, &perfetto->content);
}

/* Only now is it known which threads stayed on one core, and what each process ran last. */
static void describe_again(perfetto_t *perfetto)
{
    const roster_t *const roster = &perfetto->tracks->roster;
    for (size_t i = 0; i < roster->processes.count; i++) {
        const uint64_t uuid = *uuid_of(perfetto, (uint32_t)i, OF_PROCESS, 0);
        if (uuid)
            describe_process(perfetto, roster->processes.items[i], uuid, true);
    }
    for (size_t i = 0; i < roster->threads.count; i++) {
        const uint64_t uuid = *uuid_of(perfetto, (uint32_t)i, VIEW_THREADS, 0);
        perfetto_end_stays(perfetto, roster->threads.items[i]);
        if (uuid)
            describe_thread(perfetto, roster->threads.items[i], uuid, true);
    }
}

static void finish(void *writer, bool complete)
{
    perfetto_t *const perfetto = writer;
    describe_again(perfetto);
    if (complete && perfetto->packets.count > MANY_PACKETS)
        message("%s trace events may be more than Perfetto can load in a browser; --from and --to pick a window",
                format_count(perfetto->packets.count).text);
    packets_finish(&perfetto->packets);
    VECTOR_FREE(&perfetto->content);
    VECTOR_FREE(&perfetto->has_stacks);
    VECTOR_FREE(&perfetto->sampled_ns);
    intern_free(&perfetto->counter_names);
    map_free(&perfetto->described);
    map_free(&perfetto->modules);
    map_free(&perfetto->frames);
    free(perfetto);
}

static void *start(const export_t *export, model_options_t *options)
{
    static const viewer_t viewer = {put_slice, put_arrow, put_counter, perfetto_put_stay, perfetto_put_sample, finish};
    perfetto_t *const perfetto = xcalloc(1, sizeof *perfetto);
    *perfetto = (perfetto_t){tracks_new(export, options, &viewer, perfetto), .described = MAP_OF(uint64_t),
                             .modules = MAP_OF(uint32_t), .frames = MAP_OF(uint32_t)};
    packets_start(&perfetto->packets, export->out);
    return perfetto->tracks;
}

const format_t perfetto_format = {"perfetto",        "trace",       "pftrace",        start,
                                  tracks_take_event, tracks_finish, .is_binary = true};
