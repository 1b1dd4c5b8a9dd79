#include "daemon/snapshot/writer.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/run/describe.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#define TURN_EVENTS 8192
#define RETRY_NS TT_NS_PER_S
#define PATIENCE_NS (30 * TT_NS_PER_S)
#define WAIT_NS (20 * TT_NS_PER_MS)

void writer_new_id(char id[RUN_ID_BYTES])
{
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = tt_posix_ns(CLOCK_REALTIME);
    snprintf(id, RUN_ID_BYTES, RUN_ID_FORMAT, number);
}

static void put(cJSON *document, const char *key, cJSON *item)
{
    if (!cJSON_ReplaceItemInObjectCaseSensitive(document, key, item))
        cJSON_AddItemToObject(document, key, item);
}

writer_t *writer_new(run_t *run, excerpt_t excerpt, cJSON *snapshot, cJSON *job)
{
    writer_t *const writer = xcalloc(1, sizeof *writer);
    const bool shows_death = run->state == RUN_DIED && run->phase >= PHASE_CLOSING && excerpt.to_ts >= run->end_ts;
    *writer = (writer_t){
        .run = run, .excerpt = excerpt, .document = describe_run(run), .state = shows_death ? RUN_DIED : RUN_EXITED};
    run->holders++;
    char id[RUN_ID_BYTES];
    writer_new_id(id);
    put(writer->document, "id", cJSON_CreateString(id));
    put(writer->document, "job", job);
    put(writer->document, "formats", describe_formats(run->runs->options->formats));
    put(writer->document, "snapshot", snapshot);
    cJSON_DeleteItemFromObject(writer->document, "reason");
    cJSON_DeleteItemFromObject(writer->document, "resumable");
    return writer;
}

static void close_folder(writer_t *writer)
{
    if (!writer->at)
        return;
    sink_free(&writer->sink);
    labels_free(&writer->labels);
    free(writer->at);
    writer->at = NULL;
}

void writer_free(writer_t *writer)
{
    close_folder(writer);
    excerpt_free(&writer->excerpt);
    cJSON_Delete(writer->document);
    writer->run->holders--;
    free(writer);
}

static int save_documents(writer_t *writer, run_outcome_t state)
{
    put(writer->document, "run", cJSON_CreateString(writer->at->name));
    put(writer->document, "state", cJSON_CreateString(run_outcome_names[state]));
    cJSON_DeleteItemFromObject(writer->document, "totals");
    describe_totals(writer->document, &writer->at->filed, writer->excerpt.to_ts);
    return describe_save(writer->sink.folder, writer->document, writer->at->filed.formats, &writer->run->columns);
}

static int open_folder(writer_t *writer)
{
    run_t *const run = writer->run;
    runs_t *const runs = run->runs;
    writer->at = xcalloc(1, TT_CHECKPOINT_BYTES(run->source.identity.shape.ring_count));
    writer->has_all_events = false;
    excerpt_rewind(&writer->excerpt);
    labels_init(&writer->labels, &run->source);
    sink_init(&writer->sink, &runs->store, &run->source, writer->at, &run->columns, run->program);
    writer->sink.is_suspending = true; /* the segment's checkpoint is the recorded run's */
    sink_start_over(&writer->sink, runs->options->formats);
    writer->sink.folder =
        folder_create(&runs->store.folders, run->peer.uid, run->program->plain, true, writer->at->name);
    if (writer->sink.folder < 0)
        return errno;
    flock(writer->sink.folder, LOCK_SH | LOCK_NB); /* tells a survey that it is not abandoned */
    runs_announce_folder(runs, run->peer.uid, writer->at->name);
    return save_documents(writer, RUN_RUNNING);
}

static void remove_folder(writer_t *writer)
{
    if (writer->sink.folder >= 0 && parts_empty_folder(writer->sink.folder)) {
        char *const path = folder_path(writer->run->runs->options, writer->run->peer.uid, writer->at->name);
        rmdir(path);
        free(path);
    }
    store_t *const store = &writer->run->runs->store;
    store->captured_bytes -= min_u64(writer->at->filed.bytes, store->captured_bytes);
    close_folder(writer);
}

/* Gives it the next number on its core. Returns the most bytes that its line can take. */
static size_t restore(writer_t *writer, const kept_t *kept, event_t *event)
{
    cursor_t *const cursor = &writer->at->cursors[kept->core];
    cursor->last_ts = kept->ts;
    if (kept->type == TT_LOST) {
        *event = event_lost(LOST_RING, kept->core, cursor->seq, kept->arg, kept->ts);
        cursor->seq += kept->arg;
        return EVENT_FIXED_BYTES;
    }
    const label_t *const name = labels_name(&writer->labels, kept->name);
    const label_t *const site = labels_site(&writer->labels, kept->site);
    *event = (event_t){kept->type, kept->measured, kept->core, kept->tid, cursor->seq, kept->ts,
                       kept->vp,   kept->unit,     kept->arg,  name,      site,        {0}};
    if (kept->measured)
        memcpy(event->counters, kept->counters, writer->excerpt.stride - KEPT_FIXED_BYTES);
    cursor->seq += event_has_seq(event);
    return EVENT_FIXED_BYTES + (name ? name->json_length : 0) + (site ? site->json_length : 0);
}

/* Returns false if it must wait for the disk. */
static bool write_events(writer_t *writer, uint64_t now_ns)
{
    const runs_t *const runs = writer->run->runs;
    const uint64_t until = runs->store.captured_bytes + runs->allowance;
    for (size_t taken = 0; taken < TURN_EVENTS && !writer->has_all_events; taken += EVENT_CHUNK) {
        if (runs->store.captured_bytes >= until) {
            sink_flush(&writer->sink, now_ns, true);
            return runs->allowance > 0;
        }
        size_t room = sink_room(&writer->sink, now_ns, true), count = 0;
        if (!room || writer->sink.error)
            return false;
        event_t events[EVENT_CHUNK];
        labels_trim(&writer->labels);
        while (count < EVENT_CHUNK && room >= EVENT_MOST_BYTES && !writer->has_all_events) {
            const kept_t *const kept = excerpt_next(&writer->excerpt);
            room -= kept ? restore(writer, kept, &events[count++]) : 0;
            writer->has_all_events = !kept;
        }
        sink_write(&writer->sink, events, count, NULL);
    }
    return true;
}

/* Returns whether the files are complete. */
static bool write_end(writer_t *writer, uint64_t now_ns)
{
    sink_t *const sink = &writer->sink;
    sink_flush(sink, now_ns, true);
    if (!sink_is_idle(sink) || sink->error)
        return false;
    if (sink->safe->filed.state != RUN_RUNNING)
        return true;
    const event_t last = {.type = TT_RUN_END,
                          .core = EVENT_NO_CORE,
                          .ts = writer->excerpt.to_ts,
                          .name = &run_outcome_labels[writer->state]};
    sink_end(sink, last, writer->state, true);
    return false;
}

static writer_outcome_t start_again(writer_t *writer, uint64_t now_ns, uint64_t *due_ns)
{
    remove_folder(writer);
    writer->give_up_ns = writer->give_up_ns ? writer->give_up_ns : now_ns + PATIENCE_NS;
    writer->retry_ns = now_ns + RETRY_NS;
    *due_ns = min_u64(*due_ns, writer->retry_ns);
    return now_ns >= writer->give_up_ns || writer->run->runs->is_stopping ? WRITER_HAS_FAILED : WRITER_GOES_ON;
}

writer_outcome_t writer_step(writer_t *writer, uint64_t now_ns, uint64_t *due_ns)
{
    if (now_ns < writer->retry_ns) {
        *due_ns = min_u64(*due_ns, writer->retry_ns);
        return WRITER_GOES_ON;
    }
    store_t *const store = &writer->run->runs->store;
    sink_t *const sink = &writer->sink;
    if (!writer->at && (writer->error = open_folder(writer)))
        return start_again(writer, now_ns, due_ns);
    if (sink->error && !sink->writes_pending) {
        writer->error = sink->error;
        return start_again(writer, now_ns, due_ns);
    }
    const bool goes_on = !writer->has_all_events && !sink->error && write_events(writer, now_ns);
    if (!writer->has_all_events || !write_end(writer, now_ns)) {
        const bool waits = !goes_on && (sink->writes_pending || !writer->run->runs->allowance);
        *due_ns = min_u64(*due_ns, waits ? now_ns + WAIT_NS : 0);
        return WRITER_GOES_ON;
    }
    if ((writer->error = save_documents(writer, writer->state)))
        return start_again(writer, now_ns, due_ns);
    const uint64_t overhead = store_overhead(store, FILE_BLOCK, FILE_BLOCK);
    store->overhead_bytes += overhead;
    store->captured_bytes += overhead;
    return WRITER_IS_DONE;
}
