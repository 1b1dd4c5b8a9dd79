#include "daemon/status.h"

#include "daemon/describe.h"
#include "daemon/keep/cap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_REMEMBERED 32

typedef struct {
    uint64_t runs, events, written, stall_ns, wall_ns;
    uint64_t lost[LOST_READER];
} totals_t;

static const char *socket_path;
static uint64_t started_ns, refusals;
static totals_t ended_totals;
static cJSON *ended;

void status_init(const char *socket)
{
    socket_path = socket;
    started_ns = tt_host_ns();
    ended = cJSON_CreateArray();
}

void status_count_refusal(void)
{
    refusals++;
}

static void add_up(totals_t *totals, const run_t *run)
{
    totals->runs += *run->at->name != '\0';
    totals->events += run_emitted(run);
    totals->written += run->at->filed.written;
    totals->stall_ns += atomic_load(&run->source.header->stall_ns);
    totals->wall_ns += run->phase >= PHASE_CLOSING ? run->end_ts : run->at->last_ts;
    for (lost_place_t place = 0; place < LOST_READER; place++)
        totals->lost[place] += run_lost(run, place);
}

static void add_totals(cJSON *object, const totals_t *totals)
{
    describe_count(object, "events", totals->events);
    describe_count(object, "written", totals->written);
    describe_count(object, "lost", totals->events - totals->written);
    cJSON *const places = cJSON_AddObjectToObject(object, "lost_to");
    for (lost_place_t place = 0; place < LOST_READER; place++)
        describe_count(places, lost_place_names[place], totals->lost[place]);
    describe_count(object, "stall_ns", totals->stall_ns);
    describe_count(object, "wall_ns", totals->wall_ns);
}

static void add_pressure(cJSON *entry, const run_t *run)
{
    const tt_shape_t *const shape = &run->source.identity.shape;
    uint64_t fullest = 0;
    for (uint32_t i = 0; i < shape->ring_count; i++) {
        const uint64_t used = atomic_load(&run->source.rings[i].head) - run->sink.safe->cursors[i].tail;
        fullest = used > fullest && used <= shape->ring_bytes ? used : fullest;
    }
    const uint64_t thousandths = fullest * 1000 / shape->ring_bytes;
    describe_count(entry, "rate", run->rate);
    cJSON_AddNumberToObject(entry, "ring_fill", (double)thousandths / 1000);
    describe_count(entry, "lag_ns", drain_lag_ns(&run->drain));
}

static cJSON *entry_of(const run_t *run)
{
    cJSON *const entry = cJSON_CreateObject();
    const bool is_done = run->phase == PHASE_DONE;
    if (*run->at->name)
        cJSON_AddStringToObject(entry, "run", run->at->name);
    cJSON_AddStringToObject(entry, "program", run->program->plain);
    describe_count(entry, "pid", (uint64_t)run->peer.pid);
    cJSON_AddNumberToObject(entry, "uid", run->peer.uid);
    if (options.per_user)
        cJSON_AddStringToObject(entry, "user", run->user);
    cJSON_AddStringToObject(
        entry, "state", run->phase == PHASE_WAITING ? "waiting" : run_state_names[is_done ? run->state : RUN_RUNNING]);
    if (is_done && run->reason)
        cJSON_AddStringToObject(entry, "reason", run->reason);
    cJSON_AddStringToObject(entry, "detail", tt_detail_names[source_detail(&run->source)]);
    cJSON_AddStringToObject(entry, "on_full", tt_on_full_names[run->source.identity.on_full]);
    describe_count(entry, "ring_bytes", run->source.identity.shape.ring_bytes);
    if (run->sink.folder >= 0) {
        char *const path = folder_path(run->peer.uid, run->at->name);
        cJSON_AddStringToObject(entry, "folder", path);
        free(path);
    }
    if (run->sink.error)
        cJSON_AddStringToObject(entry, "sink_error", strerror(run->sink.error));
    totals_t totals = {0};
    add_up(&totals, run);
    add_totals(entry, &totals);
    if (!is_done)
        add_pressure(entry, run);
    return entry;
}

void status_remember(run_t *run)
{
    if (!*run->at->name)
        return;
    add_up(&ended_totals, run);
    cJSON_AddItemToArray(ended, entry_of(run));
    if (cJSON_GetArraySize(ended) > MOST_REMEMBERED)
        cJSON_DeleteItemFromArray(ended, 0);
}

static void add_collector(cJSON *document)
{
    cJSON_AddStringToObject(document, "version", TT_VERSION);
    describe_count(document, "pid", (uint64_t)getpid());
    describe_count(document, "uptime_ns", tt_host_ns() - started_ns);
    cJSON_AddStringToObject(document, "socket", socket_path);
    if (options.formats)
        cJSON_AddStringToObject(document, "out", options.out);
    cJSON_AddStringToObject(document, "io_backend", io_backend_name());
    if (io_fallback_reason())
        cJSON_AddStringToObject(document, "io_uring_error", io_fallback_reason());
    describe_count(document, "readers", live_totals.readers);
    describe_count(document, "missed_by_readers", live_totals.missed);
    describe_count(document, "refused", refusals);
}

static void add_disk(cJSON *document)
{
    cJSON *const disk = cJSON_AddObjectToObject(document, "disk");
    describe_count(disk, "limit", options.max_disk);
    describe_count(disk, "used", cap_used());
    describe_count(disk, "removed_runs", cap_removed.runs);
    describe_count(disk, "removed_parts", cap_removed.parts);
    describe_count(disk, "removed_bytes", cap_removed.bytes);
}

cJSON *status_document(const peer_t *peer, run_t *runs)
{
    cJSON *const document = cJSON_CreateObject();
    add_collector(document);
    totals_t totals = ended_totals;
    bool healthy = true;
    cJSON *const open = cJSON_AddArrayToObject(document, "runs");
    for (const run_t *run = runs; run; run = run->next) {
        if (run->is_remembered)
            continue;
        add_up(&totals, run);
        healthy &= !run->sink.error;
        if (peer_may_see(peer, run->peer.uid))
            cJSON_InsertItemInArray(open, 0, entry_of(run));
    }
    cJSON *const recent = cJSON_AddArrayToObject(document, "ended");
    for (const cJSON *entry = ended->child; entry; entry = entry->next)
        if (peer_may_see(peer, (uid_t)cJSON_GetNumberValue(cJSON_GetObjectItem(entry, "uid"))))
            cJSON_AddItemToArray(recent, cJSON_Duplicate(entry, true));
    cJSON *const sink = cJSON_AddObjectToObject(document, "sink");
    cJSON_AddBoolToObject(sink, "healthy", healthy);
    describe_count(sink, "errors", sink_totals.errors);
    describe_count(sink, "bytes", sink_totals.bytes);
    if (sink_totals.last_error)
        cJSON_AddStringToObject(sink, "last_error", strerror(sink_totals.last_error));
    if (sink_capture_is_full())
        cJSON_AddTrueToObject(sink, "reached_max_size");
    if (options.max_disk && options.formats)
        add_disk(document);
    cJSON *const sums = cJSON_AddObjectToObject(document, "totals");
    describe_count(sums, "runs", totals.runs);
    add_totals(sums, &totals);
    return document;
}
