#include "daemon/run/run.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/io/log.h"
#include "daemon/io/process.h"
#include "daemon/run/blame.h"
#include "daemon/run/describe.h"
#include "daemon/run/flow.h"
#include "daemon/run/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DOCUMENTS_INTERVAL_NS (250 * TT_NS_PER_MS)
#define VERIFY_INTERVAL_NS (400 * TT_NS_PER_MS)
#define NAME_QUIET_RUN_AFTER_NS (50 * TT_NS_PER_MS)

/* How long an ended run waits for a disk that refuses. Meanwhile it counts against --max-runs. */
#define CLOSING_PATIENCE_NS (600 * TT_NS_PER_S)
#define CAP_PATIENCE_NS (5 * TT_NS_PER_S)

static uint32_t ring_count(const run_t *run)
{
    return run->source.identity.shape.ring_count;
}

static uint64_t ticks_now(const run_t *run)
{
    return tt_clock_read_ordered((tt_clock_t)run->source.identity.clock);
}

uint64_t run_emitted(const run_t *run)
{
    uint64_t events = 0;
    for (uint32_t i = 0; i < ring_count(run); i++)
        events += run->at->cursors[i].seq;
    return events;
}

uint64_t run_lost(const run_t *run, lost_place_t place)
{
    const filed_t *const filed = &run->at->filed;
    const lost_place_t untold_place = run->sink.is_cut_off && !run->sink.error ? LOST_RETENTION : LOST_DISK;
    return filed->lost[place] + (place == untold_place ? run_emitted(run) - filed->written - filed_lost(filed) : 0);
}

static char *describe_for_feed(void *owner)
{
    cJSON *const document = describe_run(owner);
    cJSON_DeleteItemFromObject(document, "run"); /* the feed adds the name that its reader uses */
    return describe_print(document, false);
}

run_t *run_new(runs_t *runs, int segment, const peer_t *peer, int connection, uint64_t most_bytes, const char **problem)
{
    run_t *const run = xcalloc(1, sizeof *run);
    *problem = source_open(&run->source, segment, most_bytes);
    *problem = *problem ? *problem : blame_verdict(&run->source);
    if (*problem) {
        source_close(&run->source);
        free(run);
        return NULL;
    }
    blame_set(&run->source);
    run->runs = runs;
    run->peer = *peer;
    run->process_start = process_read(peer->pid).start;
    if (runs->options->per_user)
        folder_user_name(peer->uid, run->user);
    snprintf(run->id, sizeof run->id, RUN_ID_FORMAT, run->source.identity.id);
    char *const program = source_text(&run->source, run->source.identity.program);
    run->program = label_new("name", program ? program : "program");
    free(program);
    run->at = checkpoint_load(&run->source);
    if (*run->at->name && run->at->filed.formats) { /* a predecessor's, which must count before any new one begins */
        run->overhead_bytes = store_overhead(&runs->store, 1, 1);
        runs->store.captured_bytes += run->overhead_bytes + run->at->filed.bytes;
    }
    run->until_ticks = run->needed_ns = UINT64_MAX;
    run->interval_ns = WATCHED_INTERVAL_NS;
    steal_refresh(&runs->steal, tt_host_ns());
    drain_init(&run->drain, &run->source, run->at, &runs->steal);
    sink_init(&run->sink, &runs->store, &run->source, run->at, &run->columns, run->program);
    run->feed = (feed_t){.live = &runs->live,
                         .uid = peer->uid,
                         .user = run->user,
                         .program = run->program,
                         .identity = &run->source.identity,
                         .at = run->at,
                         .columns = &run->columns,
                         .describe = describe_for_feed,
                         .owner = run};
    run->warmth = xcalloc(ring_count(run), sizeof *run->warmth);
    watch_init(&run->watch, &runs->watches);
    atomic_store(&run->source.header->keeps_window, tt_keeps(runs->options->keep));
    life_watch(&run->life, runs->io, peer->pid, connection);
    blame_set(NULL);
    return run;
}

bool run_free(run_t *run)
{
    if (!life_release(&run->life) || run->holders || run->lingers)
        return false;
    helpers_forget(&run->runs->helpers, run);
    watch_free(&run->watch);
    sink_free(&run->sink);
    drain_free(&run->drain);
    source_close(&run->source);
    free(run->warmth);
    free(run->at);
    free(run->program);
    free(run);
    return true;
}

static uint64_t size_of(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? (uint64_t)status.st_size : 0;
}

/* The first run of a capture is charged only its bytes, so that the least --max-size still holds some events. */
static void charge_overhead(run_t *run)
{
    store_t *const store = &run->runs->store;
    const uint64_t info = size_of(run->sink.folder, "run.json"), schema = size_of(run->sink.folder, "schema.sql");
    if (!run->overhead_bytes) {
        run->is_first = !store->captured_bytes;
        store->overhead_bytes += store_overhead(store, info, schema);
    }
    const uint64_t more =
        elapsed(run->overhead_bytes, run->is_first ? info + schema : store_overhead(store, info, schema));
    run->overhead_bytes += more;
    store->captured_bytes += more;
}

static bool has_room_to_begin(const run_t *run)
{
    const store_t *const store = &run->runs->store;
    const uint64_t info = FILE_BLOCK + (run->runs->job ? strlen(run->runs->job) : 0);
    return !store->captured_bytes || store_room(store) > store_overhead(store, info, 1);
}

void run_shut_out(run_t *run)
{
    source_let_go(&run->source);
    run->is_shut_out = true;
    run->phase = PHASE_DONE;
}

static void announce_folder(const run_t *run)
{
    if (run->sink.folder >= 0)
        runs_announce_folder(run->runs, run->peer.uid, run->at->name);
}

static void write_documents(run_t *run, uint64_t now_ns)
{
    sink_t *const sink = &run->sink;
    run->documents_due_ns = now_ns + DOCUMENTS_INTERVAL_NS;
    runs_share_cpu_time(run->runs);
    if (run->at->filed.formats && sink->folder < 0) {
        sink->folder = folder_create_late(&run->runs->store.folders, run->peer.uid, run->program->plain, run->at->name);
        announce_folder(run);
    }
    if (sink->folder >= 0)
        flock(sink->folder, LOCK_SH | LOCK_NB); /* tells other collectors that it is not abandoned */
    const int error = !run->at->filed.formats ? 0 : sink->folder < 0 ? errno : describe_into(run, sink->folder);
    if (error)
        sink_fail(sink, error);
    else if (sink->folder >= 0)
        charge_overhead(run);
    run->documents_are_stale = error != 0;
    run->described_part = run->at->filed.part;
}

/* A flight recorder's runs have no files: its snapshots do. */
static uint32_t formats_of(const options_t *options)
{
    return tt_keeps(options->keep) ? 0 : options->formats;
}

/* Whether the files that a predecessor left can be continued. */
static bool resume(run_t *run)
{
    const options_t *const options = run->runs->options;
    sink_t *const sink = &run->sink;
    if (!run->at->filed.formats || !formats_of(options))
        return run->at->filed.formats == formats_of(options) && folder_name_is_safe(run->at->name);
    sink->folder = folder_reopen(options, run->peer.uid, run->at->name, run->id);
    if (sink->folder >= 0 && (run->at->filed.state != RUN_RUNNING || sink_open_files(sink) == 0))
        return true;
    log_warning("cannot continue the earlier files of %s (pid %d): starting a new folder", run->program->plain,
                (int)run->peer.pid);
    return false;
}

static void begin(run_t *run, uint64_t now_ns)
{
    const options_t *const options = run->runs->options;
    if (!*run->at->name && formats_of(options) && !has_room_to_begin(run)) {
        run_shut_out(run);
        return;
    }
    run->columns = source_fix_columns(&run->source);
    run->revision = atomic_load(&run->source.header->revision);
    run->phase = PHASE_FLOWING;
    if (!options->is_private || tt_keeps(options->keep)) /* nobody scrapes a private collector's metrics */
        watch_start(&run->watch, &run->drain, run->peer.uid, run->columns.count);
    if (*run->at->name && resume(run)) {
        log_note("%s continues", run->at->name);
        sink_recall_removed(&run->sink);
        checkpoint_commit(&run->source, run->at); /* the predecessor may have gone before it freed the room */
    } else {
        sink_start_over(&run->sink, formats_of(options));
        run->sink.folder = folder_create(&run->runs->store.folders, run->peer.uid, run->program->plain,
                                         formats_of(options) != 0, run->at->name);
        sink_commit(&run->sink);
        log_note("%s begins (pid %d)", run->at->name, (int)run->peer.pid);
    }
    announce_folder(run);
    run->rate_since_ns = now_ns;
    run->rate_since_events = run_emitted(run);
    if (run->at->filed.state != RUN_RUNNING) {
        run->state = (run_outcome_t)run->at->filed.state;
        run->reason = run->state == RUN_INCOMPLETE ? "its segment was overwritten, and it was cut short" : NULL;
        run->end_ts = run->at->last_ts;
        run->phase = PHASE_CLOSING;
        run->closing_since_ns = now_ns;
        return;
    }
    write_documents(run, now_ns);
    feed_open(&run->feed);
}

/* One that records little gets a name without an event, so that `ticktrail set` can turn it up. */
static bool should_begin(const run_t *run, uint64_t now_ns)
{
    const tt_identity_t *const identity = &run->source.identity;
    const bool is_quiet = identity->detail != TT_DETAIL_FULL && now_ns - identity->start.ns > NAME_QUIET_RUN_AFTER_NS;
    return *run->at->name || drain_backlog(&run->drain) || atomic_load(&run->source.header->snapshot_calls) ||
           (is_quiet && !run->runs->options->is_private && run->state == RUN_RUNNING);
}

static void measure_rate(run_t *run, uint64_t now_ns)
{
    const uint64_t interval = now_ns - run->rate_since_ns;
    if (interval < TT_NS_PER_S / 2)
        return;
    const uint64_t events = run_emitted(run);
    run->rate = (uint64_t)((unsigned __int128)(events - run->rate_since_events) * TT_NS_PER_S / interval);
    run->rate_since_ns = now_ns;
    run->rate_since_events = events;
}

static void end_as(run_t *run, run_outcome_t state, const char *reason)
{
    run->state = state;
    run->reason = reason;
    run->until_ticks = ticks_now(run);
    if (run->phase == PHASE_WAITING && should_begin(run, tt_host_ns()))
        begin(run, tt_host_ns());
    if (run->phase == PHASE_WAITING)
        run->phase = PHASE_DONE;
    else if (run->phase == PHASE_FLOWING)
        run->phase = PHASE_DRAINING;
    run_wake(run);
}

static event_t last_line(const run_t *run)
{
    return (event_t){
        .type = TT_RUN_END, .core = EVENT_NO_CORE, .ts = run->end_ts, .name = &run_outcome_labels[run->state]};
}

static void finish_draining(run_t *run)
{
    if (!run->drain.fault && !run->resumable && drain_backlog(&run->drain))
        run->drain.fault = "an event lies after its end: its ring was overwritten, or the clock ran backwards";
    if (run->drain.fault) {
        run->state = RUN_INCOMPLETE;
        run->reason = run->drain.fault;
        run->resumable = false;
        source_set_detail(&run->source, TT_DETAIL_OFF);
        log_warning("%s is cut short: %s", run->at->name, run->reason);
    }
    run->end_ts = flow_last_known_ts(run);
    run->phase = PHASE_CLOSING;
    run->closing_since_ns = tt_host_ns();
    if (run->state == RUN_DIED)
        watch_death(&run->watch, max_u64(run->end_ts, elapsed(run->source.identity.start.ns, run->life.gone_since_ns)));
    const event_t last = last_line(run);
    feed_revise(&run->feed);
    feed_close(&run->feed, run->resumable ? NULL : &last);
}

static void renew_lease(run_t *run)
{
    /* Seldom, because every event reads this cache line. */
    const uint64_t moment = tt_clock_moment((tt_clock_t)run->source.identity.clock), now = ticks_now(run);
    if (atomic_load_explicit(&run->source.header->lease, memory_order_relaxed) < now + moment * 3 / 2)
        atomic_store_explicit(&run->source.header->lease, now + 2 * moment, memory_order_relaxed);
}

/* Whoever removes what we write must not make us write on into nothing. */
static void verify_files(run_t *run, uint64_t now_ns)
{
    sink_t *const sink = &run->sink;
    if (now_ns >= run->verify_due_ns && !sink->writes_pending && sink->folder >= 0) {
        run->verify_due_ns = now_ns + VERIFY_INTERVAL_NS;
        sink_verify(sink);
        run->documents_are_stale |= !size_of(sink->folder, "run.json");
    }
    if (sink->is_disturbed)
        write_documents(run, now_ns);
    sink->is_disturbed = false;
}

/* Writing must resume even if the program records nothing more. */
static void mend_files(run_t *run, uint64_t now_ns)
{
    sink_t *const sink = &run->sink;
    if ((sink->error || sink->owes_files) && sink_is_idle(sink) && !run->documents_are_stale)
        sink_room(sink, now_ns, false); /* when a retry is due, this opens a batch with the `lost` lines */
}

static uint64_t step_open(run_t *run, uint64_t now_ns)
{
    verify_files(run, now_ns);
    const uint64_t backlog = drain_backlog(&run->drain);
    const bool is_ending = run->phase == PHASE_DRAINING;
    const bool is_due = backlog || is_ending || watch_is_due(&run->watch, now_ns);
    const flow_t outcome = is_due ? flow_turn(run, now_ns, backlog) : FLOW_CAUGHT_UP;
    flow_notice_revision(run);
    sink_flush(&run->sink, now_ns, is_ending && outcome == FLOW_CAUGHT_UP);
    if (run->drain.fault || (is_ending && outcome == FLOW_CAUGHT_UP)) {
        finish_draining(run);
        return 0;
    }
    mend_files(run, now_ns);
    if ((run->documents_are_stale || run->described_part != run->at->filed.part) && now_ns >= run->documents_due_ns)
        write_documents(run, now_ns);
    measure_rate(run, now_ns);
    if (outcome != FLOW_CAUGHT_UP)
        return outcome == FLOW_HAS_MORE ? 0 : now_ns + IDLE_INTERVAL_NS;
    return min_u64(flow_next_poll(run, now_ns, backlog > 0), sink_deadline(&run->sink));
}

/* Once it has its last line, the cap can take it only whole. */
static bool awaits_cap(const run_t *run, uint64_t now_ns)
{
    return run->runs->is_near_cap && sink_has_closed_parts(&run->sink) &&
           now_ns < run->closing_since_ns + CAP_PATIENCE_NS;
}

/* While the disk refuses, the run waits here, so that its files are made whole when there is room again. */
static uint64_t step_closing(run_t *run, uint64_t now_ns)
{
    sink_t *const sink = &run->sink;
    sink_flush(sink, now_ns, true);
    if (!sink_is_idle(sink))
        return now_ns + IDLE_INTERVAL_NS;
    if (run->state != RUN_INCOMPLETE)
        source_discard_rings(&run->source);
    const bool has_last_line = sink->safe->filed.state != RUN_RUNNING;
    if (!has_last_line && awaits_cap(run, now_ns))
        return now_ns + UNWATCHED_INTERVAL_NS;
    if (!has_last_line) {
        run->verify_due_ns = 0;
        verify_files(run, now_ns);
    }
    const bool is_last_try =
        run->stopping || now_ns >= run->closing_since_ns + CLOSING_PATIENCE_NS || folder_is_removed(sink->folder);
    const bool gives_up = is_last_try && run->tried_last_line;
    if (!has_last_line && !gives_up) {
        if (sink->error && now_ns < sink->retry_ns && !is_last_try)
            return sink->retry_ns;
        run->tried_last_line = is_last_try;
        if (run->documents_are_stale && sink->folder < 0)
            write_documents(run, now_ns);
        if (sink->folder >= 0 || !run->at->filed.formats)
            sink_end(sink, last_line(run), run->state, run->resumable);
        return 0;
    }
    if (!has_last_line) {
        run->state = RUN_INCOMPLETE;
        run->reason = "its last lines could not be written";
    }
    run->phase = PHASE_DONE;
    write_documents(run, now_ns);
    if (run->documents_are_stale && !is_last_try) {
        run->phase = PHASE_CLOSING;
        return sink->retry_ns;
    }
    log_note("%s ends (%s): %" PRIu64 " events written, %" PRIu64 " lost", run->at->name, run_outcome_names[run->state],
             run->at->filed.written, run_emitted(run) - run->at->filed.written);
    return 0;
}

uint64_t run_step(run_t *run, uint64_t now_ns)
{
    blame_set(&run->source);
    const bool is_live = run->phase <= PHASE_FLOWING;
    const run_outcome_t state = is_live ? life_check(&run->life, &run->source, now_ns, false) : RUN_RUNNING;
    if (state != RUN_RUNNING)
        end_as(run, state, NULL);
    if (now_ns >= run->due_ns || run->sink.changed) {
        run->sink.changed = false;
        if (run->phase <= PHASE_FLOWING)
            renew_lease(run);
        if (run->phase == PHASE_WAITING && should_begin(run, now_ns))
            begin(run, now_ns);
        if (run->phase == PHASE_WAITING)
            run->due_ns = flow_next_poll(run, now_ns, false);
        else if (run->phase == PHASE_CLOSING)
            run->due_ns = step_closing(run, now_ns);
        else if (run->phase != PHASE_DONE)
            run->due_ns = step_open(run, now_ns);
    }
    blame_set(NULL);
    return run->phase <= PHASE_FLOWING ? min_u64(run->life.due_ns, run->due_ns) : run->due_ns;
}

void run_stop(run_t *run)
{
    if (run->stopping)
        return;
    run->stopping = true;
    run_wake(run);
    if (run->phase > PHASE_FLOWING)
        return;
    const run_outcome_t state = life_check(&run->life, &run->source, tt_host_ns(), true);
    run->resumable = state == RUN_RUNNING;
    if (run->resumable)
        atomic_store(&run->source.header->lease, 0); /* its next event looks for our successor */
    end_as(run, run->resumable ? RUN_INCOMPLETE : state, run->resumable ? "the collector stopped before it did" : NULL);
}
