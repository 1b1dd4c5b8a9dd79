#include "daemon/snapshot/snapshots.h"

#include "base/alloc.h"
#include "base/minmax.h"
#include "daemon/io/log.h"
#include "daemon/run/blame.h"
#include "daemon/run/describe.h"
#include "daemon/snapshot/causes.h"
#include "daemon/snapshot/trim.h"
#include "daemon/snapshot/writer.h"

#include <errno.h>

#define AFTER_NS (100 * TT_NS_PER_MS)
#define MERGE_NS (300 * TT_NS_PER_MS) /* from a trigger, or from the end of its span */
#define AWAIT_END_NS TT_NS_PER_S
#define AWAIT_DRAIN_NS (2 * TT_NS_PER_S)
#define DRAIN_POLL_NS (8 * TT_NS_PER_MS)
#define MOST_UNWRITTEN 8 /* of one program */
#define SHARES_IN_DISK 5 /* a snapshot must not push all the others out of --max-disk */

/* Times are the host's. */
struct snapshot {
    snapshot_t *next;
    uint64_t number;
    run_t *run; /* whose trigger came first; it is held until the snapshot is freed */
    causes_t causes;
    uint64_t skipped;
    uint64_t first_ns, last_ns; /* of its triggers */
    uint64_t opened_ns;         /* far later than those, if we lag */
    uint64_t merge_until_ns;
    uint64_t open_spans; /* whose ends it waits for */
    VECTOR(snapshot_order_t *) orders;

    bool is_sealed;
    VECTOR(writer_t *) writers;
    size_t next_writer;
    cJSON *folders;
    int error;
};

static uint64_t start_of(const run_t *run)
{
    return run->source.identity.start.ns;
}

static bool covers(const snapshot_t *snapshot, const run_t *run)
{
    return run == snapshot->run || (run->runs->options->is_private && watch_keeps(&run->watch));
}

static uint64_t end_of(const snapshot_t *snapshot)
{
    return (snapshot->open_spans ? snapshot->merge_until_ns : snapshot->last_ns) + AFTER_NS;
}

static snapshot_t *find_gathering(const snapshots_t *snapshots, const run_t *run, uint64_t ns, uint64_t ticket)
{
    snapshot_t *found = NULL;
    for (snapshot_t *snapshot = snapshots->first; snapshot; snapshot = snapshot->next)
        if (!snapshot->is_sealed && covers(snapshot, run) &&
            ns <= min_u64(snapshot->merge_until_ns, end_of(snapshot)) && (!found || snapshot->number == ticket))
            found = snapshot;
    return found;
}

static bool is_backed_up(const snapshots_t *snapshots, const run_t *run)
{
    uint32_t count = 0;
    for (const snapshot_t *snapshot = snapshots->first; snapshot; snapshot = snapshot->next)
        count += covers(snapshot, run);
    return count >= MOST_UNWRITTEN || store_is_full(&snapshots->runs->store);
}

static snapshot_t *open_snapshot(snapshots_t *snapshots, run_t *run, uint64_t ns)
{
    snapshot_t **link = &snapshots->first;
    while (*link)
        link = &(*link)->next;
    snapshot_t *const snapshot = *link = xcalloc(1, sizeof *snapshot);
    *snapshot = (snapshot_t){.number = ++snapshots->last_number,
                             .run = run,
                             .first_ns = ns,
                             .opened_ns = tt_host_ns(),
                             .merge_until_ns = ns + AWAIT_END_NS};
    run->holders++;
    return snapshot;
}

/* The snapshot that has it, or NULL if it is skipped. */
static snapshot_t *take(snapshots_t *snapshots, run_t *run, const firing_t *firing)
{
    const uint64_t ns = start_of(run) + firing->ts, now_ns = snapshots->now_ns;
    account_t *const account =
        limiter_account(&snapshots->limiter, run->peer.uid, firing->kind, run->program->plain, now_ns);
    snapshot_t *snapshot = find_gathering(snapshots, run, ns, firing->ticket);
    const bool is_awaited = snapshot && snapshot->number == firing->ticket;
    const uint64_t count = is_awaited ? 0 : 1 + firing->repeats;
    snapshots->totals.triggers += count;
    if (snapshot) {
        account_charge_merged(account, count, now_ns);
    } else if (is_backed_up(snapshots, run) ||
               (firing->kind != TT_TRIGGER_COMMAND && !account_has_credit(account, now_ns))) {
        snapshots->totals.skipped += count;
        account->skipped += count;
        return NULL;
    } else {
        snapshot = open_snapshot(snapshots, run, ns);
        account_charge_snapshot(account, now_ns);
        account_charge_merged(account, firing->repeats, now_ns);
    }
    snapshot->skipped += account->skipped;
    account->skipped = 0;
    snapshot->causes.merged += count;
    causes_add(&snapshot->causes, run, firing);
    snapshot->open_spans += (uint64_t)firing->is_open - is_awaited;
    snapshot->first_ns = min_u64(snapshot->first_ns, ns);
    snapshot->last_ns = max_u64(snapshot->last_ns, ns);
    if (!firing->is_open)
        snapshot->merge_until_ns = min_u64(snapshot->merge_until_ns, max_u64(ns + MERGE_NS, snapshot->last_ns));
    return snapshot;
}

static uint64_t fire(void *owner, watch_t *watch, const firing_t *firing)
{
    const snapshot_t *const snapshot = take(owner, (run_t *)((char *)watch - offsetof(run_t, watch)), firing);
    return snapshot ? snapshot->number : TICKET_SKIPPED;
}

void snapshots_init(snapshots_t *snapshots, runs_t *runs)
{
    *snapshots = (snapshots_t){.runs = runs, .limiter.accounts = MAP_OF(account_t), .now_ns = tt_host_ns()};
    runs->watches.fire = fire;
    runs->watches.owner = snapshots;
}

snapshot_order_t *snapshot_order_new(void)
{
    snapshot_order_t *const order = xcalloc(1, sizeof *order);
    *order = (snapshot_order_t){.holders = 1, .folders = cJSON_CreateArray()};
    return order;
}

void snapshot_order_release(snapshot_order_t *order)
{
    if (--order->holders)
        return;
    cJSON_Delete(order->folders);
    free(order);
}

bool snapshots_take(snapshots_t *snapshots, run_t *run, snapshot_order_t *order)
{
    snapshot_t *const snapshot =
        take(snapshots, run, &(firing_t){.kind = TT_TRIGGER_COMMAND, .ts = tt_host_ns() - start_of(run)});
    if (snapshot) {
        order->holders++;
        VECTOR_PUSH(&snapshot->orders, order);
    }
    return snapshot != NULL;
}

static bool has_ended(const run_t *run)
{
    return run->phase >= PHASE_CLOSING;
}

/* Returns when to ask again, or 0 once it can be sealed. */
static uint64_t gather(const snapshots_t *snapshots, const snapshot_t *snapshot, uint64_t now_ns)
{
    const uint64_t to_ns = end_of(snapshot);
    bool is_drained = true, is_short_of_memory = false;
    for (run_t *run = snapshots->runs->first; run; run = run->next) {
        if (!covers(snapshot, run) || has_ended(run))
            continue;
        is_short_of_memory |= quota_is_spent(run->watch.window.quota) && trim_would_reach(run, snapshot->first_ns);
        if (start_of(run) + run->watch.horizon_ts >= to_ns)
            continue;
        is_drained = false;
        if (now_ns >= to_ns) {
            run->watch.wanted_ts = max_u64(run->watch.wanted_ts, to_ns - start_of(run));
            run->due_ns = min_u64(run->due_ns, now_ns + DRAIN_POLL_NS);
        }
    }
    if (is_drained || is_short_of_memory || now_ns >= max_u64(to_ns, snapshot->opened_ns) + AWAIT_DRAIN_NS)
        return 0;
    return max_u64(to_ns, now_ns + (now_ns >= to_ns ? DRAIN_POLL_NS : 1));
}

/* For each folder. Only a private collector has --max-size, and there every run may get one. */
static uint64_t most_events(const runs_t *runs)
{
    const options_t *const options = runs->options;
    uint64_t bytes = options->max_disk ? options->max_disk / SHARES_IN_DISK : UINT64_MAX, folders = 0;
    for (const run_t *run = runs->first; options->capture_bytes && run; run = run->next)
        bytes = store_room(&runs->store) / ++folders;
    static const uint64_t usual_bytes[TT_FORMAT_COUNT] = {
        [TT_FORMAT_CSV] = 96, [TT_FORMAT_JSONL] = 160, [TT_FORMAT_PARQUET] = 16};
    uint64_t each = 0;
    EACH_FORMAT_IN(options->formats, format)
    {
        each += usual_bytes[format];
    }
    return bytes / max_u64(each, 1);
}

/* Readers take the runs that share a job's id as one, so each snapshot is a job. */
static cJSON *new_job(const runs_t *runs)
{
    char id[RUN_ID_BYTES];
    writer_new_id(id);
    cJSON *const job = runs->job ? cJSON_Parse(runs->job) : cJSON_CreateObject();
    cJSON_DeleteItemFromObject(job, "id");
    cJSON_AddStringToObject(job, "id", id);
    return job;
}

static void add_writer(snapshot_t *snapshot, run_t *run, const cJSON *job)
{
    const watch_t *const watch = &run->watch;
    const options_t *const options = run->runs->options;
    const uint64_t start_ns = start_of(run), keep_ns = options->keep.ns;
    const uint64_t to_ns =
        min_u64(end_of(snapshot), options->capture_until_ns ? options->capture_until_ns : UINT64_MAX);
    const uint64_t first_ts = elapsed(start_ns, snapshot->first_ns);
    const uint64_t to_ts = min_u64(elapsed(start_ns, to_ns), has_ended(run) ? run->end_ts : watch->horizon_ts);
    if (run != snapshot->run && (!to_ts || (has_ended(run) && !trim_is_recent(run, snapshot->first_ns))))
        return;
    const uint64_t needed_ts = min_u64(first_ts, to_ts), from_ts = keep_ns ? elapsed(keep_ns, needed_ts) : 0;
    const excerpt_t excerpt = watch_excerpt(watch, from_ts, needed_ts, to_ts, most_events(run->runs));
    cJSON *const about = cJSON_CreateObject();
    cJSON_AddStringToObject(about, "of", run->at->name);
    describe_count(about, "from_ns",
                   max_u64(excerpt.from_ts, min_u64(elapsed(start_ns, options->capture_from_ns), to_ts)));
    describe_count(about, "to_ns", excerpt.to_ts);
    describe_count(about, "merged", snapshot->causes.merged);
    describe_count(about, "skipped", snapshot->skipped);
    if (watch_has_forgotten(watch))
        cJSON_AddTrueToObject(about, "forgot_state");
    cJSON_AddItemToObject(about, "triggers", causes_describe(&snapshot->causes, start_ns));
    VECTOR_PUSH(&snapshot->writers, writer_new(run, excerpt, about, cJSON_Duplicate(job, true)));
}

static void seal(const snapshots_t *snapshots, snapshot_t *snapshot)
{
    cJSON *const job = new_job(snapshots->runs);
    add_writer(snapshot, snapshot->run, job);
    for (run_t *run = snapshots->runs->first; run; run = run->next)
        if (run != snapshot->run && covers(snapshot, run))
            add_writer(snapshot, run, job);
    cJSON_Delete(job);
    snapshot->is_sealed = true;
    snapshot->folders = cJSON_CreateArray();
}

/* Returns whether all its writers are through. */
static bool write_some(snapshots_t *snapshots, snapshot_t *snapshot, uint64_t now_ns, uint64_t *due_ns)
{
    writer_t *const writer = snapshot->writers.items[snapshot->next_writer];
    blame_set(&writer->run->source);
    const writer_outcome_t outcome = writer_step(writer, now_ns, due_ns);
    blame_set(NULL);
    if (outcome == WRITER_GOES_ON)
        return false;
    if (outcome == WRITER_IS_DONE) {
        char *const path = folder_path(writer->run->runs->options, writer->run->peer.uid, writer->at->name);
        cJSON_AddItemToArray(snapshot->folders, cJSON_CreateString(path));
        free(path);
        snapshots->totals.cut_events += writer->at->filed.lost[LOST_RETENTION];
    } else {
        snapshot->error = writer->error;
    }
    writer_free(writer);
    *due_ns = 0;
    return ++snapshot->next_writer == snapshot->writers.count;
}

static void conclude(snapshots_t *snapshots, snapshot_t *snapshot)
{
    char *const reason = causes_explain(&snapshot->causes);
    if (snapshot->error)
        log_warning("a snapshot of %s (%s) is lost%s: %s", snapshot->run->at->name, reason,
                    snapshot->folders->child ? " in part" : "", strerror(snapshot->error));
    else /* a private collector's notes are not shown */
        (snapshots->runs->options->is_private ? log_warning : log_note)("snapshot %s: %s",
                                                                        snapshot->folders->child->valuestring, reason);
    free(reason);
    snapshots->totals.written += !snapshot->error;
    snapshots->totals.failed += snapshot->error != 0;
    for (size_t i = 0; i < snapshot->orders.count; i++) {
        snapshot_order_t *const order = snapshot->orders.items[i];
        for (const cJSON *folder = snapshot->folders->child; folder; folder = folder->next)
            cJSON_AddItemToArray(order->folders, cJSON_Duplicate(folder, false));
        order->error = snapshot->error ? snapshot->error : order->error;
        snapshot_order_release(order);
    }
    snapshot->run->holders--;
    causes_free(&snapshot->causes);
    cJSON_Delete(snapshot->folders);
    VECTOR_FREE(&snapshot->orders);
    VECTOR_FREE(&snapshot->writers);
    free(snapshot);
}

/* The job's first run may not have begun yet. */
static void take_death(snapshots_t *snapshots)
{
    for (run_t *run = snapshots->runs->first; run && snapshots->death_ns; run = run->next) {
        if (!watch_keeps(&run->watch))
            continue;
        watch_death(&run->watch, elapsed(start_of(run), snapshots->death_ns));
        snapshots->death_ns = 0;
    }
}

uint64_t snapshots_step(snapshots_t *snapshots, uint64_t now_ns)
{
    if (!tt_keeps(snapshots->runs->options->keep))
        return UINT64_MAX;
    snapshots->now_ns = now_ns;
    take_death(snapshots);
    uint64_t due_ns = UINT64_MAX;
    for (snapshot_t **link = &snapshots->first; *link;) {
        snapshot_t *const snapshot = *link;
        const uint64_t again_ns = snapshot->is_sealed ? 0 : gather(snapshots, snapshot, now_ns);
        if (again_ns)
            due_ns = min_u64(due_ns, again_ns);
        else if (!snapshot->is_sealed)
            seal(snapshots, snapshot);
        if (snapshot->is_sealed && write_some(snapshots, snapshot, now_ns, &due_ns)) {
            *link = snapshot->next;
            conclude(snapshots, snapshot);
        } else {
            link = &snapshot->next;
        }
    }
    for (run_t *run = snapshots->runs->first; run; run = run->next) {
        run->needed_ns = UINT64_MAX;
        for (const snapshot_t *snapshot = snapshots->first; snapshot; snapshot = snapshot->next)
            if (!snapshot->is_sealed && covers(snapshot, run))
                run->needed_ns = min_u64(run->needed_ns, snapshot->first_ns);
    }
    snapshots->totals.dropped_bytes += trim_windows(snapshots->runs, now_ns);
    return due_ns;
}

cJSON *rules_describe(const rules_t *rules)
{
    cJSON *const list = cJSON_CreateArray();
    for (uint32_t i = 0; i < rules->triggers.count; i++) {
        const tt_trigger_t *const trigger = &rules->triggers.items[i];
        char *const rule = text_printable(trigger->rule, strlen(trigger->rule));
        cJSON *const entry = cJSON_CreateObject();
        cJSON_AddItemToArray(list, entry);
        cJSON_AddStringToObject(entry, "rule", rule);
        cJSON_AddStringToObject(entry, "kind", tt_trigger_kind_names[trigger->kind]);
        cJSON_AddBoolToObject(entry, "seen", rules->is_seen[i]);
        free(rule);
    }
    return list;
}

cJSON *snapshots_describe(const snapshots_t *snapshots)
{
    const watches_t *const watches = &snapshots->runs->watches;
    cJSON *const about = cJSON_CreateObject();
    describe_count(about, watches->keep.ns ? "ns" : "bytes", watches->keep.ns + watches->keep.bytes);
    cJSON_AddItemToObject(about, "triggers", rules_describe(watches->rules));
    describe_count(about, "used", watches->quotas.used);
    describe_count(about, "limit", watches->quotas.limit.in_all);
    describe_count(about, "dropped_bytes", snapshots->totals.dropped_bytes);
    describe_count(about, "fired", snapshots->totals.triggers);
    describe_count(about, "skipped", snapshots->totals.skipped);
    describe_count(about, "snapshots", snapshots->totals.written);
    describe_count(about, "failed", snapshots->totals.failed);
    return about;
}
