#include "daemon/server/status.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/run/describe.h"
#include "daemon/server/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_REMEMBERED 32

void status_init(status_t *status)
{
    *status = (status_t){.started_ns = tt_host_ns(), .ended = cJSON_CreateArray()};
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

cJSON *status_entry(const run_t *run)
{
    cJSON *const entry = cJSON_CreateObject();
    const bool is_done = run->phase == PHASE_DONE;
    if (*run->at->name)
        cJSON_AddStringToObject(entry, "run", run->at->name);
    cJSON_AddStringToObject(entry, "program", run->program->plain);
    describe_count(entry, "pid", (uint64_t)run->peer.pid);
    cJSON_AddNumberToObject(entry, "uid", run->peer.uid);
    if (run->runs->options->per_user)
        cJSON_AddStringToObject(entry, "user", run->user);
    cJSON_AddStringToObject(entry, "state",
                            run->phase == PHASE_WAITING ? "waiting"
                                                        : run_outcome_names[is_done ? run->state : RUN_RUNNING]);
    if (is_done && run->reason)
        cJSON_AddStringToObject(entry, "reason", run->reason);
    if (is_done && run_has_unknown_rest(run))
        cJSON_AddTrueToObject(entry, "unknown");
    cJSON_AddStringToObject(entry, "detail", tt_detail_names[source_detail(&run->source)]);
    cJSON_AddStringToObject(entry, "on_full", tt_on_full_names[run->source.identity.on_full]);
    describe_count(entry, "ring_bytes", run->source.identity.shape.ring_bytes);
    if (run->sink.folder >= 0) {
        char *const path = folder_path(run->runs->options, run->peer.uid, run->at->name);
        cJSON_AddStringToObject(entry, "folder", path);
        free(path);
    }
    if (tt_keeps(run->runs->options->keep))
        cJSON_AddItemToObject(entry, "triggers", rules_describe(run->watch.rules));
    if (run->sink.error)
        cJSON_AddStringToObject(entry, "sink_error", strerror(run->sink.error));
    totals_t totals = {0};
    add_up(&totals, run);
    add_totals(entry, &totals);
    if (!is_done)
        add_pressure(entry, run);
    return entry;
}

cJSON *status_entry_of_stored(const cJSON *document, const char *folder)
{
    static const char *const kept[] = {"run", "program", "pid", "uid", "state", "reason"};
    const cJSON *const stored = cJSON_GetObjectItem(document, "totals");
    cJSON *const entry = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        cJSON_AddItemToObject(entry, kept[i], cJSON_Duplicate(cJSON_GetObjectItem(document, kept[i]), false));
    cJSON_AddStringToObject(entry, "folder", folder);
    if (!stored || recovery_is_due(document) || cJSON_IsTrue(cJSON_GetObjectItem(stored, "unknown")))
        cJSON_AddTrueToObject(entry, "unknown");
    totals_t totals = {.events = document_count(stored, "emitted"),
                       .written = document_count(stored, "written"),
                       .wall_ns = document_count(stored, "wall_ns")};
    for (lost_place_t place = 0; place < LOST_READER; place++) {
        char key[32];
        snprintf(key, sizeof key, "lost_%s", lost_place_names[place]);
        totals.lost[place] = document_count(stored, key);
    }
    add_totals(entry, &totals);
    return entry;
}

/* Whether describe_count() made it, or the parser. */
static uint64_t count_in(const cJSON *entry, const char *key)
{
    const cJSON *const item = cJSON_GetObjectItem(entry, key);
    return cJSON_IsRaw(item) ? strtoull(item->valuestring, NULL, 10) : document_count(entry, key);
}

void status_remember(status_t *status, cJSON *entry)
{
    totals_t *const totals = &status->ended_totals;
    totals->runs++;
    totals->unknown_runs += cJSON_GetObjectItem(entry, "unknown") != NULL;
    totals->events += count_in(entry, "events");
    totals->written += count_in(entry, "written");
    totals->stall_ns += count_in(entry, "stall_ns");
    totals->wall_ns += count_in(entry, "wall_ns");
    for (lost_place_t place = 0; place < LOST_READER; place++)
        totals->lost[place] += count_in(cJSON_GetObjectItem(entry, "lost_to"), lost_place_names[place]);
    cJSON_AddItemToArray(status->ended, entry);
    if (cJSON_GetArraySize(status->ended) > MOST_REMEMBERED)
        cJSON_DeleteItemFromArray(status->ended, 0);
}

static void add_collector(cJSON *document, const server_t *server)
{
    cJSON_AddStringToObject(document, "version", TT_VERSION);
    describe_count(document, "pid", (uint64_t)getpid());
    describe_count(document, "uptime_ns", tt_host_ns() - server->status.started_ns);
    cJSON_AddStringToObject(document, "socket", server->listener.address.sun_path);
    if (server->options.formats)
        cJSON_AddStringToObject(document, "out", server->options.out);
    cJSON_AddStringToObject(document, "io_backend", server->io.backend->name);
    if (server->io.fallback_reason)
        cJSON_AddStringToObject(document, "io_uring_error", server->io.fallback_reason);
    describe_count(document, "threads", server->runs.helpers.crew.started);
    describe_count(document, "helped_events", server->runs.helpers.events);
    describe_count(document, "readers", server->runs.live.reader_count);
    describe_count(document, "missed_by_readers", server->runs.live.missed);
    describe_count(document, "refused", server->status.refusals);
}

static void add_disk(cJSON *document, const cap_t *cap)
{
    cJSON *const disk = cJSON_AddObjectToObject(document, "disk");
    describe_count(disk, "limit", cap->runs->options->max_disk);
    describe_count(disk, "used", cap_used(cap));
    describe_count(disk, "removed_runs", cap->removed.runs);
    describe_count(disk, "removed_parts", cap->removed.parts);
    describe_count(disk, "removed_bytes", cap->removed.bytes);
}

cJSON *status_document(const server_t *server, const peer_t *peer)
{
    const status_t *const status = &server->status;
    const store_t *const store = &server->runs.store;
    cJSON *const document = cJSON_CreateObject();
    add_collector(document, server);
    totals_t totals = status->ended_totals;
    bool healthy = true;
    cJSON *const open = cJSON_AddArrayToObject(document, "runs");
    for (const run_t *run = server->runs.first; run; run = run->next) {
        if (run->is_remembered)
            continue;
        add_up(&totals, run);
        healthy &= !run->sink.error;
        if (peer_may_see(peer, run->peer.uid))
            cJSON_InsertItemInArray(open, 0, status_entry(run));
    }
    const uint64_t cut = min_u64(server->snapshots.totals.cut_events, totals.written);
    totals.written -= cut;
    totals.lost[LOST_RETENTION] += cut;
    cJSON *const recent = cJSON_AddArrayToObject(document, "ended");
    for (const cJSON *entry = status->ended->child; entry; entry = entry->next)
        if (peer_may_see(peer, (uid_t)document_count(entry, "uid")))
            cJSON_AddItemToArray(recent, cJSON_Duplicate(entry, true));
    cJSON *const sink = cJSON_AddObjectToObject(document, "sink");
    cJSON_AddBoolToObject(sink, "healthy", healthy);
    describe_count(sink, "errors", store->errors);
    describe_count(sink, "bytes", store->written_bytes);
    describe_count(sink, "disturbed", store->disturbed);
    if (store->last_error)
        cJSON_AddStringToObject(sink, "last_error", strerror(store->last_error));
    if (store_is_full(store))
        cJSON_AddTrueToObject(sink, "reached_max_size");
    if (server->options.max_disk && server->options.formats)
        add_disk(document, &server->survey.cap);
    if (tt_keeps(server->options.keep))
        cJSON_AddItemToObject(document, "keep_last", snapshots_describe(&server->snapshots));
    cJSON_AddItemToObject(document, "spans", latencies_describe(&server->runs.watches.latencies, peer));
    cJSON *const sums = cJSON_AddObjectToObject(document, "totals");
    describe_count(sums, "runs", totals.runs);
    describe_count(sums, "unknown_runs", totals.unknown_runs + server->survey.unknown_runs);
    add_totals(sums, &totals);
    return document;
}
