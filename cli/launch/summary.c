#include "cli/launch/summary.h"

#include "base/format.h"
#include "base/message.h"
#include "cli/control/client.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define RUNS_SHOWN 8
#define LESS_DETAIL "record less with TICKTRAIL_DETAIL=work, or write less with --format csv"

static bool is_over_one_percent(uint64_t part, uint64_t whole)
{
    return part > whole / 100;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 100;
}

static void print_remedies(const cJSON *totals, const cJSON *sink)
{
    const cJSON *const lost_to = cJSON_GetObjectItem(totals, "lost_to");
    const uint64_t events = json_count(totals, "events"), dropped = json_count(lost_to, "ring");
    const uint64_t stall = json_count(totals, "stall_ns"), wall = json_count(totals, "wall_ns");
    const uint64_t unwritten = json_count(lost_to, "disk");
    if (json_count(sink, "errors") && (unwritten || !cJSON_IsTrue(cJSON_GetObjectItem(sink, "healthy"))))
        message("make room on the disk, or choose another with --out: writing failed (%s), which lost %s events.",
                json_text(sink, "last_error"), format_count(unwritten).text);
    else if (json_count(sink, "disturbed"))
        message("leave a run's files alone until it has ended: some were removed or replaced, which lost %s events.",
                format_count(unwritten).text);
    else if (unwritten) /* only an earlier collector knew why */
        message("%s events were lost to files that could not be written, or were removed.",
                format_count(unwritten).text);
    if (is_over_one_percent(dropped, events))
        message("raise TICKTRAIL_RING_SIZE, set TICKTRAIL_ON_FULL=block, " LESS_DETAIL
                ": full rings dropped %s events (%.1f%%).",
                format_count(dropped).text, percent(dropped, events));
    if (is_over_one_percent(stall, wall))
        message("raise TICKTRAIL_RING_SIZE, " LESS_DETAIL
                ": tracing stalled the program's threads for %s in a run of %s, which distorts its timing.",
                format_duration(stall).text, format_duration(wall).text);
    if (cJSON_IsTrue(cJSON_GetObjectItem(sink, "reached_max_size")))
        message("the capture stopped at --max-size; %s events that were already recorded are counted as lost.",
                format_count(json_count(lost_to, "retention")).text);
}

static const char *from_here(const char *path)
{
    char here[4096];
    const size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;
    return length > 1 && strncmp(path, here, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

/* `doubt` is the key which says that more may be lost than was counted. */
static figure_t format_lost(const cJSON *counts, const char *doubt)
{
    const bool is_unknown = json_count(counts, doubt) || cJSON_IsTrue(cJSON_GetObjectItem(counts, doubt));
    return is_unknown ? (figure_t){"an unknown number"} : format_count(json_count(counts, "lost"));
}

void summary_print_omissions(const cJSON *status)
{
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, cJSON_GetObjectItem(status, "untraced"))
    {
        const uint64_t count = json_count(entry, "count");
        message("%s process%s untraced: %s.", format_count(count).text, count == 1 ? "" : "es",
                json_text(entry, "cause"));
    }
    const uint64_t unknown = json_count(cJSON_GetObjectItem(status, "totals"), "unknown_runs");
    if (unknown)
        message("%s run%s incomplete: how many events came after those on file is unknown.", format_count(unknown).text,
                unknown == 1 ? " is" : "s are");
}

static void print_run(const cJSON *run)
{
    const char *const folder = json_text(run, "folder"), *const state = json_text(run, "state");
    const char *const reason = json_text(run, "reason");
    message("%s: %s events in %s, %s lost, %s%s%s", *folder ? from_here(folder) : json_text(run, "run"),
            format_count(json_count(run, "written")).text, format_duration(json_count(run, "wall_ns")).text,
            format_lost(run, "unknown").text, state, *reason ? ": " : "", reason);
}

void summary_print(const cJSON *status)
{
    const cJSON *const totals = cJSON_GetObjectItem(status, "totals"), *const ended =
                                                                           cJSON_GetObjectItem(status, "ended");
    const uint64_t runs = json_count(totals, "runs");
    print_remedies(totals, cJSON_GetObjectItem(status, "sink"));
    const cJSON *run = NULL;
    cJSON_ArrayForEach(run, ended)
    {
        if (runs <= RUNS_SHOWN)
            print_run(run);
    }
    if (runs > RUNS_SHOWN)
        message("%" PRIu64 " runs: %s events, %s lost", runs, format_count(json_count(totals, "written")).text,
                format_lost(totals, "unknown_runs").text);
    const char *const target = runs == 1 ? json_text(cJSON_GetArrayItem(ended, 0), "folder") : json_text(status, "out");
    if (*target)
        message("next: ticktrail report %s", from_here(target));
}

static void print_unseen_triggers(const cJSON *keep)
{
    const cJSON *trigger = NULL;
    cJSON_ArrayForEach(trigger, cJSON_GetObjectItem(keep, "triggers"))
    {
        const char *const kind = json_text(trigger, "kind");
        if (!cJSON_IsTrue(cJSON_GetObjectItem(trigger, "seen")))
            message("no %s matched the name in the trigger '%s'.%s", kind, json_text(trigger, "rule"),
                    strcmp(kind, "gauge") ? "" : " For a span, give a time, such as 20ms.");
    }
}

void summary_print_snapshots(const cJSON *status, bool report_follows)
{
    const cJSON *const keep = cJSON_GetObjectItem(status, "keep_last");
    const cJSON *const totals = cJSON_GetObjectItem(status, "totals");
    const bool has_folders = cJSON_GetArraySize(cJSON_GetObjectItem(status, "folders")) > 0;
    const uint64_t written = json_count(keep, "snapshots"), fired = json_count(keep, "fired");
    print_remedies(totals, cJSON_GetObjectItem(status, "sink"));
    print_unseen_triggers(keep);
    if (json_count(keep, "dropped_bytes"))
        message("the window was cut short at times, to stay within %s of memory.",
                format_bytes(json_count(keep, "limit")).text);
    if (!fired && !has_folders)
        message("nothing triggered in %s events (%s lost), so nothing was written",
                format_count(json_count(totals, "events")).text, format_lost(totals, "unknown_runs").text);
    else
        message("%s: %s snapshot%s for %s trigger%s (%s skipped), out of %s events (%s lost)",
                from_here(json_text(status, "out")), format_count(written).text, written == 1 ? "" : "s",
                format_count(fired).text, fired == 1 ? "" : "s", format_count(json_count(keep, "skipped")).text,
                format_count(json_count(totals, "events")).text, format_lost(totals, "unknown_runs").text);
    if (has_folders && !report_follows)
        message("next: ticktrail report %s", from_here(json_text(status, "out")));
}
