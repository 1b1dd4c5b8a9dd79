#include "cli/output/json/report.h"

#include "analysis/read/snapshot.h"
#include "base/alloc.h"

static void add_quantiles(cJSON *object, const histogram_t *histogram)
{
    json_add_if(object, "p50_ns", histogram->count, histogram_quantile(histogram, 0.5));
    json_add_if(object, "p99_ns", histogram->count, histogram_quantile(histogram, 0.99));
    json_add_if(object, "max_ns", histogram->count, histogram->most);
}

static void add_phases(cJSON *object, const summary_t *summary, const uint64_t *ns)
{
    cJSON *const phases = cJSON_AddObjectToObject(object, "time_ns");
    for (size_t phase = 0; phase < SHOWN_PHASES; phase++)
        json_add_if(phases, phase_names[phase].key, summary->measured[phase], ns[phase]);
}

static void add_threads(cJSON *root, const summary_t *summary, size_t most)
{
    cJSON *const list = cJSON_AddArrayToObject(root, "threads");
    for (size_t i = 0; i < summary->rows.count && i < most; i++) {
        const thread_row_t *const row = &summary->rows.items[i];
        cJSON *const item = json_add_item(list);
        json_add_text(item, "label", row->label);
        json_add_text(item, "run", row->lane.run->name);
        json_add_text(item, "name", row->name);
        json_add_if(item, "pid", row->pid, row->pid);
        json_add_if(item, "tid", row->lane.tid, row->lane.tid);
        json_add_if(item, "core", row->is_core, row->lane.core);
        add_phases(item, summary, row->ns);
    }
}

static void add_histograms(cJSON *root, const summary_t *summary)
{
    cJSON *const all = cJSON_AddObjectToObject(root, "histograms");
    for (size_t which = 0; which < SPREAD_BETWEEN; which++) {
        const histogram_t *const histogram = &summary->tally->spreads[which];
        if (!histogram->count)
            continue;
        cJSON *const one = cJSON_AddObjectToObject(all, spread_names[which].key);
        json_add_integer(one, "count", histogram->count);
        json_add_integer(one, "total_ns", histogram->total);
        add_quantiles(one, histogram);
        cJSON *const buckets = cJSON_AddArrayToObject(one, "buckets");
        for (uint32_t octave = octave_of(histogram->least); octave <= octave_of(histogram->most); octave++) {
            cJSON *const bucket = json_add_item(buckets);
            json_add_integer(bucket, "from_ns", octave ? UINT64_C(1) << octave : 0);
            json_add_integer(bucket, "count", histogram_octave(histogram, octave));
        }
    }
}

static void add_measures(cJSON *item, const summary_t *summary, const entry_t *entry)
{
    add_quantiles(item, &entry->sums.lengths);
    json_add_if(item, "blocked_ns", entry->sums.knows_blocked, entry->sums.blocked_ns);
    cJSON *counters = NULL;
    for (int i = 0; i < (int)input_counter_count(summary->tally->input); i++) {
        if (!sums_have_counter(&entry->sums, i))
            continue;
        counters = counters ? counters : cJSON_AddObjectToObject(item, "counters");
        json_add_integer(counters, input_counter_name(summary->tally->input, (size_t)i), entry->sums.counters[i]);
    }
    if (entry_ipc(summary, entry) > 0)
        json_add_ratio(item, "ipc", entry_ipc(summary, entry));
}

static void add_sites(cJSON *root, const summary_t *summary, size_t most)
{
    cJSON *const list = cJSON_AddArrayToObject(root, "sites");
    for (size_t i = 0; i < summary->sites.count && i < most; i++) {
        const entry_t *const entry = &summary->sites.items[i];
        if (!entry_has_figures(entry))
            continue;
        cJSON *const item = json_add_item(list);
        json_add_text(item, "label", entry->label);
        json_add_site(item, entry->site);
        json_add_text(item, "request", entry->request);
        json_add_integer(item, "count", entry->sums.count);
        json_add_integer(item, "work_ns", entry->sums.total_ns);
        json_add_if(item, "off_cpu_ns", summary->measured[PHASE_OFF_CPU], entry->sums.off_cpu_ns);
        json_add_if(item, "handler_ns", summary->measured[PHASE_HANDLER], entry->sums.handler_ns);
        json_add_if(item, "guard_ns", summary->measured[PHASE_GUARD], entry->sums.guard_ns);
        json_add_if(item, "blocks", entry->sums.knows_blocked, entry->sums.blocks);
        add_measures(item, summary, entry);
    }
}

static void add_spans(cJSON *root, const summary_t *summary, size_t most)
{
    cJSON *const list = cJSON_AddArrayToObject(root, "spans");
    for (size_t i = 0; i < summary->spans.count && i < most; i++) {
        const entry_t *const entry = &summary->spans.items[i];
        cJSON *const item = json_add_item(list);
        cJSON_AddStringToObject(item, "name", entry->label);
        json_add_integer(item, "count", entry->sums.count);
        json_add_integer(item, "total_ns", entry->sums.total_ns);
        json_add_integer(item, "self_ns", entry->sums.self_ns);
        json_add_text(item, "label", *entry->site->raw ? entry->site->label : NULL);
        json_add_site(item, entry->site);
        add_measures(item, summary, entry);
    }
}

static void add_path(cJSON *root, const summary_t *summary, size_t most)
{
    cJSON *const path = cJSON_AddObjectToObject(root, "critical_path");
    if (summary->path) {
        json_add_integer(path, "total_ns", summary->path->end - summary->path->start);
        cJSON *const kinds = cJSON_AddObjectToObject(path, "time_ns");
        for (size_t kind = 0; kind < SEGMENT_KIND_COUNT; kind++)
            json_add_if(kinds, segment_names[kind].key, summary->path->ns[kind], summary->path->ns[kind]);
    }
    cJSON *const list = cJSON_AddArrayToObject(path, "sites");
    for (size_t i = 0; i < summary->path_sites.count && i < most; i++) {
        const entry_t *const entry = summary->path_sites.items[i];
        cJSON *const item = json_add_item(list);
        json_add_text(item, "label", entry->label);
        json_add_site(item, entry->site);
        json_add_text(item, "request", entry->request);
        json_add_integer(item, "work_ns", entry->path_work_ns);
        json_add_integer(item, "wait_ns", entry->path_wait_ns);
    }
    json_add_profile(root, path, summary, most);
    if (summary->parallelism > 0) {
        cJSON *const parallelism = cJSON_AddObjectToObject(root, "parallelism");
        json_add_ratio(parallelism, "bound", summary->parallelism);
        json_add_ratio(parallelism, "achieved", share_of(summary->ns[PHASE_WORK], summary->wall_ns));
        json_add_integer(parallelism, "longest_chain_ns", summary->longest_ns);
    }
}

static void add_marks(cJSON *root, const mark_rows_t *rows, bool are_gauges, size_t most)
{
    cJSON *const list = cJSON_AddArrayToObject(root, are_gauges ? "gauges" : "marks");
    for (size_t i = 0; i < rows->count && i < most; i++) {
        const mark_sums_t *const sums = rows->items[i].sums;
        cJSON *const item = json_add_item(list);
        cJSON_AddStringToObject(item, "name", rows->items[i].name);
        json_add_place(item, sums->site ? rows->items[i].site : NULL);
        json_add_integer(item, "count", sums->count);
        json_add_integer(item, "first_ns", sums->first_ts);
        json_add_integer(item, "last_ns", sums->last_ts);
        if (!are_gauges)
            continue;
        json_add_value(item, "min", sums->least);
        json_add_ratio(item, "mean", sums->total / (double)sums->count);
        json_add_value(item, "max", sums->most);
        json_add_value(item, "last", sums->last);
    }
}

static void add_conclusions(cJSON *root, const summary_t *summary)
{
    cJSON *const findings = cJSON_AddArrayToObject(root, "findings");
    for (size_t i = 0; i < summary->findings.count; i++) {
        cJSON *const item = json_add_item(findings);
        json_add_text(item, "kind", summary->findings.items[i].kind);
        json_add_text(item, "text", summary->findings.items[i].text);
    }
    json_add_texts(root, "notes", summary->notes.items, summary->notes.count);
    json_add_texts(root, "contradictions", summary->violations.items, summary->violations.count);
}

/* Its times are moved to the input's axis. */
static void add_snapshot(cJSON *root, const summary_t *summary)
{
    const run_t *const run = summary_snapshot_run(summary);
    if (!run)
        return;
    const cJSON *const stored = snapshot_in(run->info);
    cJSON *const snapshot = cJSON_AddObjectToObject(root, "snapshot");
    json_add_text(snapshot, "of", run_text(run, "snapshot.of", NULL));
    json_add_integer(snapshot, "merged", snapshot_trigger_count(stored));
    json_add_integer(snapshot, "skipped", snapshot_number(stored, "skipped"));
    cJSON *const list = cJSON_AddArrayToObject(snapshot, "triggers");
    for (const cJSON *trigger = snapshot_triggers(stored); trigger; trigger = trigger->next) {
        static const char *const keys[] = {"kind", "rule", "name", "run"};
        cJSON *const item = json_add_item(list);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            json_add_text(item, keys[i], run_text(&(run_t){.info = trigger}, keys[i], NULL));
        json_add_integer(item, "at_ns", snapshot_number(trigger, "ts") + (uint64_t)run->offset_ns);
    }
}

cJSON *summary_json(const summary_t *summary, size_t most)
{
    const model_totals_t *const totals = summary->totals;
    cJSON *const root = xchecked(cJSON_CreateObject());
    json_add_integer(root, "runs", input_run_count(summary->tally->input));
    json_add_integer(root, "events", totals->events);
    json_add_integer(root, "lost", totals->lost);
    json_add_integer(root, "unpaired", totals->unpaired_units + totals->unpaired_spans + totals->broken_spans);
    json_add_integer(root, "start_ns", totals->start);
    json_add_integer(root, "wall_ns", summary->wall_ns);
    json_add_integer(root, "cores", summary->cores);
    json_add_text(root, "kernel", !totals->kernel ? "none" : totals->kernel == KERNEL_FULL ? "full" : "user");
    add_snapshot(root, summary);
    add_phases(root, summary, summary->ns);
    json_add_integer(root, "units", summary->units);
    json_add_if(root, "steals", model_saw(totals, TT_STEAL) || summary->measured[PHASE_ASSIGNER], totals->steals);
    json_add_if(root, "idle_while_ready_ns", summary->knows_ready, totals->idle_ready_ns);
    json_add_integer(root, "overhead_per_request_ns", summary->overhead_ns);
    json_add_integer(root, "tracing_estimate_ns", summary->tracing_ns);
    json_add_integer(root, "collector_cpu_ns", summary->collector_ns);
    json_add_if(root, "host_steal_ns", model_saw(totals, TT_HOST_STEAL), totals->host_steal_ns);
    add_threads(root, summary, most);
    add_histograms(root, summary);
    add_sites(root, summary, most);
    add_spans(root, summary, most);
    add_path(root, summary, most);
    json_add_mpi(root, summary, most);
    json_add_openmp(root, summary, most);
    json_add_locks(root, summary, most);
    add_marks(root, &summary->marks, false, most);
    add_marks(root, &summary->gauges, true, most);
    json_add_outlook(root, summary);
    add_conclusions(root, summary);
    return root;
}
