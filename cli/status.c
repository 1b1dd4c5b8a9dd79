#include "base/alloc.h"
#include "base/format.h"
#include "cli/commands.h"
#include "cli/control/client.h"
#include "cli/control/prometheus.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDED_RUNS_SHOWN 5
#define ROW "%-24s %8s %-10s %-6s %14s %12s %12s %5s\n"

static const char help[] =
    "Usage: ticktrail status [--json | --prometheus [--output FILE]] [--socket PATH]\n"
    "Shows the collector's runs, rates, losses, ring fill, sink health and I/O back end.\n\n"
    "  --json           everything, for programs\n"
    "  --prometheus     metrics in Prometheus's text format\n"
    "  --output FILE    replace FILE with the metrics in one step, for node_exporter\n" CLIENT_SOCKET_HELP;

static void print_run(const cJSON *run)
{
    char name[256], pid[24], fill[16] = "";
    const char *const user = json_text(run, "user"), *const own = json_text(run, "run");
    const bool is_other = *user && json_count(run, "uid") != geteuid();
    snprintf(name, sizeof name, "%s%s%s", is_other ? user : "", is_other ? "/" : "",
             *own ? own : json_text(run, "program"));
    snprintf(pid, sizeof pid, "%" PRIu64, json_count(run, "pid"));
    const cJSON *const ring_fill = cJSON_GetObjectItem(run, "ring_fill");
    if (ring_fill)
        snprintf(fill, sizeof fill, "%.0f%%", 100 * ring_fill->valuedouble);
    printf(ROW, name, pid, json_text(run, "state"), json_text(run, "detail"),
           format_count(json_count(run, "events")).text, ring_fill ? format_count(json_count(run, "rate")).text : "",
           cJSON_HasObjectItem(run, "unknown") ? "unknown" : format_count(json_count(run, "lost")).text, fill);
    if (*json_text(run, "sink_error"))
        printf("  cannot write its files: %s\n", json_text(run, "sink_error"));
    if (*json_text(run, "reason"))
        printf("  %s\n", json_text(run, "reason"));
}

static void print_collector(const cJSON *status)
{
    const cJSON *const sink = cJSON_GetObjectItem(status, "sink"), *const totals =
                                                                       cJSON_GetObjectItem(status, "totals");
    printf("collector  ticktraild %s, pid %" PRIu64 ", up %s, on %s\n", json_text(status, "version"),
           json_count(status, "pid"), format_duration(json_count(status, "uptime_ns")).text,
           json_text(status, "socket"));
    printf("I/O        %s", json_text(status, "io_backend"));
    if (*json_text(status, "io_uring_error"))
        printf(" (io_uring is not available: %s)", json_text(status, "io_uring_error"));
    if (*json_text(status, "out"))
        printf("\nfiles      %s, %s written to %s",
               cJSON_IsTrue(cJSON_GetObjectItem(sink, "healthy")) ? "healthy" : "FAILING",
               format_bytes(json_count(sink, "bytes")).text, json_text(status, "out"));
    else
        printf("\nfiles      none: live only");
    if (json_count(sink, "errors"))
        printf("; %s failed writes, the last with: %s", format_count(json_count(sink, "errors")).text,
               json_text(sink, "last_error"));
    if (json_count(sink, "disturbed"))
        printf("; removed or replaced while open: %s", format_count(json_count(sink, "disturbed")).text);
    const cJSON *const disk = cJSON_GetObjectItem(status, "disk");
    if (disk)
        printf("\ndisk       %s of at most %s; %s of old output removed", format_bytes(json_count(disk, "used")).text,
               format_bytes(json_count(disk, "limit")).text, format_bytes(json_count(disk, "removed_bytes")).text);
    printf("\nevents     %s in %s runs, %s%s lost\n", format_count(json_count(totals, "events")).text,
           format_count(json_count(totals, "runs")).text, json_count(totals, "unknown_runs") ? "at least " : "",
           format_count(json_count(totals, "lost")).text);
    printf("readers    %" PRIu64 ", and slow ones have missed %s events\n", json_count(status, "readers"),
           format_count(json_count(status, "missed_by_readers")).text);
    if (json_count(status, "refused"))
        printf("refused    %s programs or readers\n", format_count(json_count(status, "refused")).text);
}

static void print_flight_recorder(const cJSON *keep)
{
    printf("window     the last %s, in %s of at most %s%s\ntriggers  ",
           json_count(keep, "ns") ? format_duration(json_count(keep, "ns")).text
                                  : format_bytes(json_count(keep, "bytes")).text,
           format_bytes(json_count(keep, "used")).text, format_bytes(json_count(keep, "limit")).text,
           json_count(keep, "dropped_bytes") ? "; cut short at times by --max-kept" : "");
    const cJSON *trigger = NULL;
    cJSON_ArrayForEach(trigger, cJSON_GetObjectItem(keep, "triggers"))
    {
        printf(" %s", json_text(trigger, "rule"));
        if (!cJSON_IsTrue(cJSON_GetObjectItem(trigger, "seen")))
            printf(" (no such %s so far)", json_text(trigger, "kind"));
        putchar(',');
    }
    printf(" a crash\nsnapshots  %s written, %s failed; %s triggers fired, %s skipped\n",
           format_count(json_count(keep, "snapshots")).text, format_count(json_count(keep, "failed")).text,
           format_count(json_count(keep, "fired")).text, format_count(json_count(keep, "skipped")).text);
}

static void print_text(const cJSON *status)
{
    print_collector(status);
    if (cJSON_HasObjectItem(status, "keep_last"))
        print_flight_recorder(cJSON_GetObjectItem(status, "keep_last"));
    const cJSON *const open = cJSON_GetObjectItem(status, "runs"), *const ended = cJSON_GetObjectItem(status, "ended");
    const cJSON *run = NULL;
    int left = cJSON_GetArraySize(ended);
    if (left || cJSON_GetArraySize(open))
        printf("\n" ROW, "RUN", "PID", "STATE", "DETAIL", "EVENTS", "EVENTS/S", "LOST", "RING");
    cJSON_ArrayForEach(run, ended)
    {
        if (left-- <= ENDED_RUNS_SHOWN)
            print_run(run);
    }
    cJSON_ArrayForEach(run, open)
    {
        print_run(run);
    }
}

static void print_json(const cJSON *status)
{
    char *const text = xchecked(cJSON_Print(status));
    puts(text);
    free(text);
}

static void print_metrics(const cJSON *status)
{
    prometheus_print(stdout, status);
}

static bool save_metrics(const char *path, const cJSON *status)
{
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        cli_fail("cannot replace %s: it is not a plain file", path);
        return false;
    }
    char *const draft = xprintf("%s.XXXXXX", path);
    sigset_t all, before; /* no signal may leave the draft behind */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const int fd = mkstemp(draft);
    FILE *const out = fd >= 0 && fchmod(fd, 0644) == 0 ? fdopen(fd, "w") : NULL;
    if (out)
        prometheus_print(out, status);
    const bool has_failed = !out || ferror(out);
    const bool saved = out && fclose(out) == 0 && !has_failed && rename(draft, path) == 0;
    if (!saved)
        cli_fail("cannot write %s: %s", path, strerror(errno));
    if (!saved && fd >= 0)
        unlink(draft);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(draft);
    return saved;
}

int cmd_status(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},         {"prometheus", no_argument, NULL, 'p'},
        {"output", required_argument, NULL, 'o'}, {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const char *socket = NULL, *output = NULL;
    void (*print)(const cJSON *) = print_text;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == 'j')
            print = print_json;
        else if (option == 'p')
            print = print_metrics;
        else if (option == 'o')
            output = optarg;
        else if (option == 's')
            socket = optarg;
        else
            return cli_bad_option("status", option, argv);
    }
    if (optind < argc)
        return cli_wrong_call("status", "unexpected argument '%s'", argv[optind]);
    if (output && print != print_metrics)
        return cli_wrong_call("status", "--output goes with --prometheus");
    cJSON *const status = client_ask(socket, client_request("status"));
    bool succeeded = status != NULL;
    /* Metrics also say that the collector is down, or the last good ones would stand for ever. */
    if (output)
        succeeded &= save_metrics(output, status);
    else if (status || print == print_metrics)
        print(status);
    cJSON_Delete(status);
    return succeeded ? CLI_OK : CLI_FAILED;
}
