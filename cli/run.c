#include "base/parse.h"
#include "base/sysfile.h"
#include "cli/commands.h"
#include "cli/launch/adapt.h"
#include "cli/launch/collector.h"
#include "cli/launch/summary.h"
#include "shm/clock.h"
#include "shm/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GO_ON (-1)
#define LEAST_MAX_SIZE (16u << 10)
#define STRAGGLER_NS 300000000 /* for a child in the background to get as far as connecting */
#define PATIENCE_S 3

static const char help[] =
    "Usage: ticktrail run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Traces a command and its children with a collector of their own, and exits with the command's status\n"
    "once the files are complete. A full ring makes the program wait, unless TICKTRAIL_ON_FULL=drop.\n\n"
    "  --out DIR        where the runs' folders go (" TT_DEFAULT_OUT ")\n"
    "  --format LIST    csv, jsonl, both with a comma (the default), or none\n"
    "  --pthread        trace an unmodified program's threads and locks\n"
    "  --openmp         the same for its OpenMP regions and tasks\n"
    "  --mpi            the same for its MPI calls\n"
    "  --delay TIME     start recording after this long, such as 2s or 500ms\n"
    "  --duration TIME  record for this long; the command runs on\n"
    "  --max-size SIZE  stop recording when the files reach this size, such as 500M\n";

typedef struct {
    capture_t capture;
    uint64_t delay_ns, duration_ns;
    unsigned adapters;
    char **command;
} job_t;

/* What the command must inherit as we found it. */
typedef struct {
    sigset_t handled, original_mask;
    struct sigaction original_child;
} signals_t;

static int take_option(job_t *job, int option, char **argv)
{
    uint32_t formats = 0;
    switch (option) {
    case 'h':
        return fputs(help, stdout) < 0;
    case 'o':
        job->capture.out = optarg;
        return *optarg ? GO_ON : cli_wrong_call("run", "--out needs a folder");
    case 'f':
        job->capture.format = optarg;
        return tt_parse_formats(optarg, &formats)
                   ? GO_ON
                   : cli_wrong_call("run", "--format cannot be '%s': it takes csv, jsonl, csv,jsonl or none", optarg);
    case 'w':
        return tt_parse_duration(optarg, &job->delay_ns)
                   ? GO_ON
                   : cli_wrong_call("run", "--delay cannot be '%s': it takes a time, such as 2s or 500ms", optarg);
    case 'd':
        return tt_parse_duration(optarg, &job->duration_ns) && job->duration_ns
                   ? GO_ON
                   : cli_wrong_call("run", "--duration cannot be '%s': it takes a time, such as 2s or 500ms", optarg);
    case 'm':
        return tt_parse_size(optarg, &job->capture.bytes) && job->capture.bytes >= LEAST_MAX_SIZE
                   ? GO_ON
                   : cli_wrong_call("run", "--max-size cannot be '%s': it takes a size from 16K up, such as 500M",
                                    optarg);
    case ADAPT_PTHREAD:
    case ADAPT_OPENMP:
    case ADAPT_MPI:
        job->adapters |= (unsigned)option;
        return GO_ON;
    default:
        return cli_bad_option("run", option, argv);
    }
}

static int parse(job_t *job, int argc, char **argv)
{
    static const struct option options[] = {{"out", required_argument, NULL, 'o'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"delay", required_argument, NULL, 'w'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"max-size", required_argument, NULL, 'm'},
                                            {"pthread", no_argument, NULL, ADAPT_PTHREAD},
                                            {"openmp", no_argument, NULL, ADAPT_OPENMP},
                                            {"mpi", no_argument, NULL, ADAPT_MPI},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    int status = GO_ON;
    for (int option; status == GO_ON && (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;)
        status = take_option(job, option, argv);
    job->command = argv + optind;
    return status != GO_ON || optind < argc ? status : cli_wrong_call("run", "run needs a command to trace");
}

static void hold_signals(signals_t *signals)
{
    static const int handled[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigemptyset(&signals->handled);
    for (size_t i = 0; i < sizeof handled / sizeof handled[0]; i++)
        sigaddset(&signals->handled, handled[i]);
    sigprocmask(SIG_BLOCK, &signals->handled, &signals->original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child);
}

static void point_at_collector(const job_t *job, const collector_t *collector)
{
    char from[24];
    snprintf(from, sizeof from, "%" PRIu64, job->capture.from_ns);
    setenv("TICKTRAIL_SOCKET", collector->places.address[0].sun_path, true);
    const char *const on_full = getenv("TICKTRAIL_ON_FULL");
    setenv("TICKTRAIL_ON_FULL", "block", !on_full || !*on_full);
    job->delay_ns ? setenv("TICKTRAIL_HOLD_UNTIL_", from, true) : unsetenv("TICKTRAIL_HOLD_UNTIL_");
}

/* The pid, or -1 with the status that a shell would give in *status. */
static pid_t start_command(char **command, const signals_t *signals, int *status)
{
    int failure[2] = {-1, -1}, error = 0;
    const pid_t pid = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        sigaction(SIGCHLD, &signals->original_child, NULL);
        sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
        execvp(command[0], command);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0);
    }
    error = pid < 0 ? errno : 0;
    close(failure[1]);
    const bool started = pid > 0 && read(failure[0], &error, sizeof error) <= 0;
    close(failure[0]);
    if (started)
        return pid;
    message("cannot run %s: %s", command[0], strerror(error));
    *status = error == ENOENT ? 127 : 126;
    return -1;
}

/* Reaps whatever has ended. Returns the command's status if it is among them. */
static int reap(pid_t command, collector_t *collector)
{
    int result = GO_ON, status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == command)
            result = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        if (pid == collector->pid)
            collector_ended(collector, status);
    }
    return result;
}

static int await_command(pid_t command, collector_t *collector, const signals_t *signals)
{
    int status = GO_ON;
    while ((status = reap(command, collector)) == GO_ON) {
        siginfo_t info;
        const int signal = sigwaitinfo(&signals->handled, &info);
        /* The terminal's own signals have reached the command already. */
        if (signal > 0 && signal != SIGCHLD && (info.si_code != SI_KERNEL || signal == SIGHUP))
            kill(command, signal);
    }
    return status;
}

static bool has_stragglers(const collector_t *collector)
{
    char path[64], children[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", (int)getpid());
    char *rest = children;
    return tt_read_sysfile(path, children, sizeof children) &&
           (strtol(children, &rest, 10) != collector->pid || strtol(rest, NULL, 10) != 0);
}

static void await_collector(collector_t *collector, const signals_t *signals)
{
    if (has_stragglers(collector))
        nanosleep(&(struct timespec){.tv_nsec = STRAGGLER_NS}, NULL);
    collector_finish(collector);
    for (bool said = false; reap(0, collector), collector->pid > 0;) {
        const int signal = sigtimedwait(&signals->handled, NULL, &(struct timespec){.tv_sec = PATIENCE_S});
        if (signal > 0 && signal != SIGCHLD) {
            kill(collector->pid, SIGTERM);
        } else if (signal < 0 && !said && has_stragglers(collector)) {
            message("waiting for traced processes that the command left running. Ctrl-C closes their files now.");
            said = true;
        }
    }
}

static int conclude(const job_t *job, const collector_t *collector, int status)
{
    cJSON *const report = collector_report(collector);
    if (!report) {
        message("the collector failed, so the files in %s are not complete", job->capture.out);
        return status ? status : CLI_FAILED;
    }
    if (json_count(cJSON_GetObjectItem(report, "totals"), "runs"))
        summary_print(report);
    else if (status == 127)
        message("nothing was recorded: exit status 127 means that a program or one of its libraries was not found");
    else if (job->delay_ns || job->duration_ns)
        message("nothing was recorded in the time that --delay and --duration allow");
    else
        adapt_explain_silence(job->adapters, job->command);
    cJSON_Delete(report);
    return status;
}

static int trace(const job_t *job, collector_t *collector, const signals_t *signals)
{
    int status = adapt_prepare(job->adapters, job->command);
    if (status != CLI_OK)
        return status;
    point_at_collector(job, collector);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t command = start_command(job->command, signals, &status);
    if (command < 0)
        return status;
    status = await_command(command, collector, signals);
    await_collector(collector, signals);
    return conclude(job, collector, status);
}

int cmd_run(int argc, char **argv)
{
    job_t job = {.capture = {.out = TT_DEFAULT_OUT, .format = "csv,jsonl"}};
    int status = parse(&job, argc, argv);
    if (status != GO_ON)
        return status;
    tt_clock_init();
    const uint64_t from_ns = tt_host_ns() + job.delay_ns;
    job.capture.from_ns = job.delay_ns ? from_ns : 0;
    job.capture.until_ns = job.duration_ns ? from_ns + job.duration_ns : 0;
    signals_t signals;
    hold_signals(&signals);
    collector_t collector;
    status = collector_start(&collector, &job.capture) ? trace(&job, &collector, &signals) : CLI_FAILED;
    collector_clean_up(&collector);
    return status;
}
