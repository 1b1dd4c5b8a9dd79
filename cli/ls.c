/* ticktrail ls */
#include "analysis/read/jobs.h"
#include "analysis/read/snapshot.h"
#include "analysis/read/text.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/minmax.h"
#include "cli/commands.h"
#include "shm/schema.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#define ROW "%-19s  %9s  %10s  %9s  %-*s  %s"

static const char help[] =
    "Usage: ticktrail ls [OPTION]... [DIR]\n"
    "Lists the jobs in DIR (" TT_DEFAULT_OUT "), oldest first: their date, length, size, losses, runs and command.\n\n"
    "  --json           print them as JSON, with every run's folder\n";

static void add_count(cJSON *object, const char *key, bool is_known, uint64_t count)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, count);
    cJSON_AddRawToObject(object, key, is_known ? digits : "null");
}

static cJSON *job_json(const stored_job_t *job)
{
    cJSON *const object = xchecked(cJSON_CreateObject());
    char *const start = xprintf("%" PRIu64, job->start_unix_ns);
    cJSON_AddItemToObject(object, "id", job->id ? cJSON_CreateString(job->id) : cJSON_CreateNull());
    cJSON_AddItemToObject(object, "command", cJSON_Duplicate(job->command, true));
    cJSON_AddStringToObject(object, "start_unix_ns", start);
    free(start);
    if (job->repeat)
        add_count(object, "repeat", true, job->repeat);
    if (job->pid)
        add_count(object, "pid", true, job->pid);
    cJSON_AddBoolToObject(object, "running", job->is_running);
    add_count(object, "wall_ns", !job->is_running, elapsed(job->first_ns, job->last_ns));
    add_count(object, "bytes", true, stored_job_bytes(job));
    add_count(object, "events", !job->is_running, job->events);
    add_count(object, "lost", job->is_counted, job->lost);
    cJSON_AddBoolToObject(object, "pinned", job->is_pinned);
    if (job->snapshot)
        cJSON_AddItemToObject(object, "snapshot", cJSON_Duplicate(job->snapshot, true));
    add_count(object, "untraced", true, job->untraced);
    cJSON_AddItemToObject(object, "runs",
                          cJSON_CreateStringArray((const char *const *)job->runs.items, (int)job->runs.count));
    return object;
}

static void print_json(const stored_jobs_t *jobs)
{
    cJSON *const document = xchecked(cJSON_CreateObject()), *const list = cJSON_AddArrayToObject(document, "jobs");
    for (size_t i = 0; i < jobs->count; i++)
        cJSON_AddItemToArray(list, job_json(&jobs->items[i]));
    char *const text = xchecked(cJSON_Print(document));
    puts(text);
    free(text);
    cJSON_Delete(document);
}

/* The first run's folder, and how many more there are. To be freed. */
static char *runs_cell(const stored_job_t *job)
{
    char *const first = text_printable(text_of(job->runs.items[0]));
    char *const cell = job->runs.count > 1 ? xprintf("%s +%zu", first, job->runs.count - 1) : xstrdup(first);
    free(first);
    return cell;
}

static void print_reason(const cJSON *snapshot)
{
    char *const reason = trigger_words(snapshot_triggers(snapshot));
    const uint64_t count = snapshot_trigger_count(snapshot);
    printf("  (snapshot: %s", reason);
    if (count > 1)
        printf(", and %s more trigger%s", format_count(count - 1).text, count == 2 ? "" : "s");
    putchar(')');
    free(reason);
}

static void print_row(const stored_job_t *job, int runs_width)
{
    char *const runs = runs_cell(job), *const command = stored_job_command(job);
    const figure_t length = format_duration(elapsed(job->first_ns, job->last_ns)), lost = format_count(job->lost);
    printf(ROW, stored_job_date(job).text, job->is_running ? "running" : length.text,
           format_bytes(stored_job_bytes(job)).text, job->is_counted ? lost.text : "unknown", runs_width, runs,
           command);
    if (job->pid)
        printf("  (pid %" PRIu64 ")", job->pid);
    if (job->repeat)
        printf("  (repeat %" PRIu64 ")", job->repeat);
    if (job->untraced)
        printf("  (%s of its processes untraced)", format_count(job->untraced).text);
    if (job->snapshot)
        print_reason(job->snapshot);
    if (job->is_pinned)
        fputs("  (pinned)", stdout);
    putchar('\n');
    free(runs);
    free(command);
}

static void print_table(const stored_jobs_t *jobs)
{
    uint64_t width = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        char *const runs = runs_cell(&jobs->items[i]);
        width = max_u64(width, strlen(runs));
        free(runs);
    }
    printf(ROW "\n", "date", "length", "size", "lost", (int)width, "runs", "command");
    for (size_t i = 0; i < jobs->count; i++)
        print_row(&jobs->items[i], (int)width);
}

int cmd_ls(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1; json = true) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option != 'j')
            return cli_bad_option("ls", option, argv);
    }
    if (argc - optind > 1)
        return cli_wrong_call("ls", "ls takes one folder, not also %s", argv[optind + 1]);
    const char *const folder = optind < argc ? argv[optind] : TT_DEFAULT_OUT;
    stored_jobs_t jobs = {0};
    if (!jobs_find(folder, &jobs) && (optind < argc || errno != ENOENT))
        return cli_fail("cannot read %s: %s", folder, strerror(errno));
    if (json)
        print_json(&jobs);
    else if (jobs.count)
        print_table(&jobs);
    else
        message("there is no job in %s. Record one with: ticktrail profile -- COMMAND", folder);
    jobs_free(&jobs);
    return CLI_OK;
}
