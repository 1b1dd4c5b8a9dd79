#include "cli/launch/job.h"

#include "analysis/read/stored_names.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/message.h"
#include "cli/launch/adapt.h"
#include "cli/launch/command.h"
#include "cli/launch/descriptors.h"
#include "cli/launch/family.h"
#include "cli/launch/identity.h"
#include "cli/launch/summary.h"
#include "shm/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the repeats share. */
typedef struct {
    job_plan_t plan; /* with `kernel` and `adapters` as they turned out */
    environment_t environment;
    descriptors_t inherited;
    signals_t signals;
    bool may_suggest_profile;
    job_outcome_t outcome;
} launch_t;

typedef struct {
    capture_t capture;
    family_t family;
    bool is_last;
} attempt_t;

static bool can_attach(pid_t pid, recorder_level_t level, const char *advice)
{
    if (kill(pid, 0) != 0 && errno == ESRCH)
        message("cannot profile process %d: there is no such process", (int)pid);
    else if (level == RECORDER_NONE)
        message("cannot profile process %d: only the kernel's events can follow a running process.\n%s", (int)pid,
                advice);
    else
        return true;
    return false;
}

static bool prepare(launch_t *launch)
{
    job_plan_t *const plan = &launch->plan;
    char advice[512] = "";
    const recorder_level_t level = plan->kernel ? recorder_probe(advice, sizeof advice) : RECORDER_NONE;
    if (plan->pid)
        return can_attach(plan->pid, level, advice);
    if (plan->kernel && level == RECORDER_NONE)
        message("recording without the kernel's events: %s", advice);
    launch->may_suggest_profile = !plan->kernel;
    plan->kernel = level != RECORDER_NONE;
    if (plan->is_profile && !plan->adapters)
        return adapt_choose(level == RECORDER_FULL, plan->command, &plan->user, &plan->adapters, &launch->environment);
    return adapt_prepare(plan->command, &plan->user, &plan->adapters, &launch->environment);
}

static const char *socket_of(const attempt_t *attempt)
{
    return attempt->family.collector.places.address[0].sun_path;
}

static void point_at_collector(launch_t *launch, const attempt_t *attempt)
{
    char from[24];
    snprintf(from, sizeof from, "%" PRIu64, attempt->capture.from_ns);
    environment_set(&launch->environment, "TICKTRAIL_SOCKET", socket_of(attempt));
    environment_set(&launch->environment, "TICKTRAIL_HOLD_UNTIL_", launch->plan.delay_ns ? from : NULL);
    const char *const on_full = getenv("TICKTRAIL_ON_FULL");
    if ((!on_full || !*on_full) && !launch->plan.is_profile && !launch->plan.keep_last)
        environment_set(&launch->environment, "TICKTRAIL_ON_FULL", "block");
}

/* The two differ in a time namespace. 0 stays none. */
static uint64_t on_own_clock(uint64_t host_ns)
{
    return host_ns ? host_ns - tt_host_ns() + tt_posix_ns(CLOCK_MONOTONIC) : 0;
}

static bool start_recording(const job_plan_t *plan, attempt_t *attempt, pid_t pid)
{
    const recorder_options_t options = {.pid = pid,
                                        .attach = plan->pid != 0,
                                        .rate_hz = plan->rate_hz,
                                        .socket = socket_of(attempt),
                                        .from_ns = on_own_clock(attempt->capture.from_ns),
                                        .until_ns = on_own_clock(attempt->capture.until_ns),
                                        .length_ns = plan->pid ? plan->duration_ns : 0};
    return recording_start(&attempt->family.recording, &options, &plan->user);
}

/* This and the next set the outcome's status, and return whether anything ran. */
static bool follow_process(launch_t *launch, attempt_t *attempt)
{
    if (!start_recording(&launch->plan, attempt, launch->plan.pid))
        return false;
    if (!launch->plan.duration_ns)
        message("recording process %d until it exits, or until Ctrl-C", (int)launch->plan.pid);
    family_await_recording(&attempt->family);
    launch->outcome.status = EXIT_SUCCESS;
    return true;
}

static bool follow_command(launch_t *launch, attempt_t *attempt)
{
    family_t *const family = &attempt->family;
    command_t command = {.words = launch->plan.command};
    point_at_collector(launch, attempt);
    if (!command_fork(&command, &launch->environment, &launch->plan.user, &launch->signals))
        return false;
    witness_start(&launch->signals.witness);
    if (launch->plan.kernel && !start_recording(&launch->plan, attempt, command.pid)) {
        command_cancel(&command);
        return false;
    }
    if (attempt->is_last)
        descriptors_let_go(&launch->inherited);
    family->command = command.pid;
    family_relay_pending(family);
    if ((launch->outcome.status = command_release(&command)) != 0)
        return false;
    family_await_command(family);
    const int signal = WIFSIGNALED(family->wait_status) ? WTERMSIG(family->wait_status) : 0;
    if (signal && launch->plan.kernel)
        collector_note_death(&family->collector);
    launch->outcome.status = signal ? 128 + signal : WEXITSTATUS(family->wait_status);
    launch->outcome.was_ctrl_c = signal == SIGINT && launch->signals.group_ctrl_c;
    return true;
}

/* The command may have removed some. */
static paths_t runs_of(const cJSON *report)
{
    paths_t runs = {0};
    const cJSON *folder = NULL;
    cJSON_ArrayForEach(folder, cJSON_GetObjectItem(report, "folders"))
    {
        if (access(folder->valuestring, F_OK) == 0)
            VECTOR_PUSH(&runs, xstrdup(folder->valuestring));
    }
    return runs;
}

/* In a child, which can become the files' owner while we keep root for the next repeat. */
static void store_names(const launch_t *launch, const paths_t *runs)
{
    const pid_t pid = fork();
    if (pid == 0) {
        signal(SIGTSTP, SIG_IGN); /* we would wait for it with the terminal in our hands */
        signals_release(&launch->signals);
        _exit(user_become(&launch->plan.user) && symbols_store(runs->items, runs->count) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || WIFSIGNALED(status))
        message("the runs' names were not stored, so a report on them needs the programs as they are now");
}

static void explain_silence(const launch_t *launch, const cJSON *report)
{
    const job_plan_t *const plan = &launch->plan;
    if (cJSON_GetArraySize(cJSON_GetObjectItem(report, "untraced")))
        message("nothing was recorded"); /* the causes have been given */
    else if (launch->outcome.status == 127)
        message("nothing was recorded: exit status 127 means that a program or one of its libraries was not found");
    else if (plan->delay_ns || plan->duration_ns)
        message("nothing was recorded in the time that --delay and --duration allow");
    else if (plan->kernel)
        message("nothing was recorded: the recorder of kernel events did not reach the collector");
    else
        adapt_explain_silence(plan->adapters, plan->command, &plan->user, launch->may_suggest_profile);
}

static void print_brief_summary(const job_plan_t *plan, const cJSON *totals)
{
    const uint64_t runs = json_count(totals, "runs"), events = json_count(totals, "written");
    message("%s: %" PRIu64 " run%s, %s event%s, %s%s lost", plan->out, runs, runs == 1 ? "" : "s",
            format_count(events).text, events == 1 ? "" : "s", json_count(totals, "unknown_runs") ? "at least " : "",
            format_count(json_count(totals, "lost")).text);
}

static void conclude(launch_t *launch, const attempt_t *attempt)
{
    const job_plan_t *const plan = &launch->plan;
    job_outcome_t *const outcome = &launch->outcome;
    cJSON *const report = collector_report(&attempt->family.collector);
    const cJSON *const totals = cJSON_GetObjectItem(report, "totals");
    if (!report)
        message("the collector failed, so the files in %s are not complete", plan->out);
    else if (!json_count(totals, "runs"))
        explain_silence(launch, report);
    else if (plan->keep_last)
        summary_print_snapshots(report, plan->is_profile);
    else if (plan->is_profile)
        print_brief_summary(plan, totals);
    else
        summary_print(report);
    if (report && (plan->kernel || plan->is_profile) && strcasecmp(plan->format, "none") != 0)
        outcome->runs = runs_of(report);
    if (outcome->runs.count)
        store_names(launch, &outcome->runs);
    if (plan->keep_last && outcome->runs.count) { /* a report finds the rest of its snapshot */
        char *const latest = outcome->runs.items[--outcome->runs.count];
        paths_free(&outcome->runs);
        VECTOR_PUSH(&outcome->runs, latest);
    }
    if (!outcome->status && (!report || attempt->family.recording.has_failed))
        outcome->status = EXIT_FAILURE;
    cJSON_Delete(report);
}

static capture_t capture_of(const job_plan_t *plan, const char *identity)
{
    const uint64_t from_ns = tt_host_ns() + plan->delay_ns;
    return (capture_t){.out = plan->out,
                       .format = plan->format,
                       .from_ns = plan->delay_ns ? from_ns : 0,
                       .until_ns = plan->duration_ns && !plan->pid ? from_ns + plan->duration_ns : 0,
                       .bytes = plan->max_bytes,
                       .keep_last = plan->keep_last,
                       .triggers = &plan->triggers,
                       .job = identity,
                       .as_user = plan->user.is_other,
                       .uid = plan->user.uid,
                       .gid = plan->user.gid};
}

static void run_once(launch_t *launch, uint32_t repeat)
{
    const job_plan_t *const plan = &launch->plan;
    char *const identity = identity_new(plan, repeat);
    attempt_t attempt = {.capture = capture_of(plan, identity),
                         .family = {.signals = &launch->signals},
                         .is_last = repeat >= plan->repeat};
    paths_free(&launch->outcome.runs);
    launch->outcome.status = EXIT_FAILURE;
    const bool has_run = collector_start(&attempt.family.collector, &attempt.capture) &&
                         (plan->pid ? follow_process(launch, &attempt) : follow_command(launch, &attempt));
    witness_end(&launch->signals.witness);
    if (has_run) {
        family_finish(&attempt.family, !plan->is_profile);
        conclude(launch, &attempt);
    }
    recording_stop(&attempt.family.recording);
    collector_clean_up(&attempt.family.collector);
    free(identity);
}

static bool is_told_to_end(signals_t *signals)
{
    siginfo_t info;
    while (signals_next(signals, 0, &info))
        continue;
    return signals->ending;
}

job_outcome_t jobs_run(const job_plan_t *plan)
{
    launch_t launch = {.plan = *plan, .inherited = descriptors_inherited(), .outcome = {.status = EXIT_FAILURE}};
    tt_clock_init();
    signals_hold(&launch.signals);
    uint32_t done = 0;
    for (bool goes_on = prepare(&launch); goes_on;) {
        run_once(&launch, ++done);
        goes_on = done < plan->repeat && launch.outcome.status == 0 && !is_told_to_end(&launch.signals);
    }
    if (done && done < plan->repeat) {
        message("stopped after repeat %" PRIu32 " of %" PRIu32, done, plan->repeat);
        if (!launch.outcome.status && !plan->pid) {
            launch.outcome.status = 128 + launch.signals.ending;
            launch.outcome.was_ctrl_c = launch.signals.ending == SIGINT;
        }
    }
    if (!plan->pid && is_told_to_end(&launch.signals) && launch.signals.own_ctrl_c)
        launch.outcome.was_ctrl_c = true;
    signals_release(&launch.signals);
    descriptors_let_go(&launch.inherited);
    environment_free(&launch.environment);
    return launch.outcome;
}

int job_outcome_end(job_outcome_t *outcome)
{
    paths_free(&outcome->runs);
    if (outcome->was_ctrl_c)
        signal_self(SIGINT);
    return outcome->status;
}
