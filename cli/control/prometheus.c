#include "cli/control/prometheus.h"

#include "cli/control/client.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#define NS 1e-9

/* No series is labelled by run: every run would be a new one, and the file is readable by all. */
typedef struct {
    const char *name, *help;
    const char *section, *key; /* in the document; of "runs", the greatest */
    double scale;
} metric_t;

static const metric_t metrics[] = {
    {"uptime_seconds", "Time since the collector started.", NULL, "uptime_ns", NS},
    {"runs_total", "Runs begun or continued.", "totals", "runs", 1},
    {"events_total", "Events that programs recorded or dropped.", "totals", "events", 1},
    {"unknown_runs_total", "Ended runs that may have lost more events than were counted.", "totals", "unknown_runs", 1},
    {"stall_seconds_total", "Time that programs in block mode waited for room.", "totals", "stall_ns", NS},
    {"ring_fill_ratio", "How full the fullest ring of any open run is.", "runs", "ring_fill", 1},
    {"lag_seconds", "Age of the oldest event that still waits in a ring.", "runs", "lag_ns", NS},
    {"sink_healthy", "Whether every open run's files can be written.", "sink", "healthy", 1},
    {"sink_errors_total", "Failed writes.", "sink", "errors", 1},
    {"sink_bytes_total", "Bytes written to event files.", "sink", "bytes", 1},
    {"disk_used_bytes", "Size of the output that counts towards --max-disk.", "disk", "used", 1},
    {"disk_limit_bytes", "The value of --max-disk.", "disk", "limit", 1},
    {"disk_removed_bytes_total", "Old output removed to stay under --max-disk.", "disk", "removed_bytes", 1},
    {"window_bytes", "Memory that the flight recorder holds.", "keep_last", "used", 1},
    {"window_dropped_bytes_total", "Dropped from windows early, to stay under --max-kept.", "keep_last",
     "dropped_bytes", 1},
    {"triggers_total", "Triggers that fired.", "keep_last", "fired", 1},
    {"triggers_skipped_total", "Triggers that the rate limit gave no snapshot.", "keep_last", "skipped", 1},
    {"snapshots_total", "Snapshots written.", "keep_last", "snapshots", 1},
    {"snapshots_failed_total", "Snapshots that could not be written.", "keep_last", "failed", 1},
    {"readers", "Live readers.", NULL, "readers", 1},
    {"reader_missed_events_total", "Events that slow live readers missed.", NULL, "missed_by_readers", 1},
    {"refused_total", "Programs and readers that were turned away.", NULL, "refused", 1},
};

static void print_heading(FILE *out, const char *name, const char *help)
{
    const char *const last_word = strrchr(name, '_');
    const bool is_counter = last_word && !strcmp(last_word, "_total");
    fprintf(out, "# HELP ticktrail_%s %s\n# TYPE ticktrail_%s %s\n", name, help, name,
            is_counter ? "counter" : "gauge");
}

static void print_metric(FILE *out, const char *name, const char *help, double value)
{
    print_heading(out, name, help);
    fprintf(out, "ticktrail_%s %.16g\n", name, value);
}

static double value_of(const cJSON *section, const char *key)
{
    const cJSON *const item = cJSON_GetObjectItem(section, key);
    return cJSON_IsNumber(item) ? item->valuedouble : cJSON_IsTrue(item);
}

static double greatest(const cJSON *entries, const char *key)
{
    double most = 0;
    for (const cJSON *entry = entries->child; entry; entry = entry->next)
        most = value_of(entry, key) > most ? value_of(entry, key) : most;
    return most;
}

/* Names have no control bytes. The empty one gathers those past the collector's bound. */
static void print_series(FILE *out, const char *suffix, const char *name)
{
    fprintf(out, "ticktrail_span_seconds_%s{%s=\"", suffix, *name ? "name" : "overflow");
    for (const char *letter = *name ? name : "true"; *letter; letter++)
        fprintf(out, "%s%c", *letter == '"' || *letter == '\\' ? "\\" : "", *letter);
    fputc('"', out);
}

static void print_histogram(FILE *out, const cJSON *entry, const cJSON *bound)
{
    const char *const name = json_text(entry, "name");
    const cJSON *bucket = NULL;
    double count = 0;
    cJSON_ArrayForEach(bucket, cJSON_GetObjectItem(entry, "counts"))
    {
        count += bucket->valuedouble;
        print_series(out, "bucket", name);
        if (bound)
            fprintf(out, ",le=\"%g\"} %.0f\n", bound->valuedouble * NS, count);
        else
            fprintf(out, ",le=\"+Inf\"} %.0f\n", count);
        bound = bound ? bound->next : NULL;
    }
    print_series(out, "sum", name);
    fprintf(out, "} %.9f\n", value_of(entry, "sum_ns") * NS);
    print_series(out, "count", name);
    fprintf(out, "} %.0f\n", count);
}

static void print_spans(FILE *out, const cJSON *spans)
{
    const cJSON *const names = cJSON_GetObjectItem(spans, "names"), *const bounds =
                                                                        cJSON_GetObjectItem(spans, "bounds_ns");
    if (!cJSON_GetArraySize(names) || !bounds)
        return;
    fputs("# HELP ticktrail_span_seconds Lengths of the spans that have ended.\n"
          "# TYPE ticktrail_span_seconds histogram\n",
          out);
    for (const cJSON *entry = names->child; entry; entry = entry->next)
        print_histogram(out, entry, bounds->child);
}

void prometheus_print(FILE *out, const cJSON *status)
{
    print_metric(out, "up", "Whether the collector answered.", status != NULL);
    if (!status)
        return;
    print_metric(out, "open_runs", "Runs going on.", cJSON_GetArraySize(cJSON_GetObjectItem(status, "runs")));
    for (const metric_t *metric = metrics; metric < metrics + sizeof metrics / sizeof metrics[0]; metric++) {
        const cJSON *const section = metric->section ? cJSON_GetObjectItem(status, metric->section) : status;
        if (section)
            print_metric(out, metric->name, metric->help,
                         metric->scale * (cJSON_IsArray(section) ? greatest : value_of)(section, metric->key));
    }
    print_heading(out, "lost_events_total", "Events that never reached the files, by where they went.");
    const cJSON *const places = cJSON_GetObjectItem(cJSON_GetObjectItem(status, "totals"), "lost_to");
    for (const cJSON *place = places ? places->child : NULL; place; place = place->next)
        fprintf(out, "ticktrail_lost_events_total{place=\"%s\"} %" PRIu64 "\n", place->string,
                json_count(places, place->string));
    print_spans(out, cJSON_GetObjectItem(status, "spans"));
}
