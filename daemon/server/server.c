#include "daemon/server/server.h"

#include "base/minmax.h"
#include "daemon/io/log.h"
#include "daemon/run/blame.h"
#include "daemon/server/admission.h"
#include "shm/job.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define HOUSEKEEPING_NS (2 * TT_NS_PER_S)
#define LAST_SEND_NS (2 * TT_NS_PER_S)
#define FINISHING_POLL_NS (5 * TT_NS_PER_MS)
#define DESCRIPTORS_PER_RUN 8
#define SPARE_DESCRIPTORS 32

static void signalled(void *owner, int result)
{
    server_t *const server = owner;
    io_op_t *const op = &server->signals;
    struct signalfd_siginfo signal;
    const bool has_come = result >= 0 && read(op->request.fd, &signal, sizeof signal) == sizeof signal;
    if (has_come && server->options.is_private)
        job_hear_signal(server, (int)signal.ssi_signo, (pid_t)signal.ssi_pid);
    else if (has_come)
        server->told_to_stop = true;
    io_submit(op, op->request);
}

static int catch_signals(const options_t *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    if (options->is_private) {
        sigaddset(&signals, TT_JOB_FINISH_SIGNAL);
        sigaddset(&signals, SIGUSR1);
        sigaddset(&signals, SIGUSR2);
    }
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    const int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        log_fatal("cannot catch signals: %s", strerror(errno));
    return fd;
}

static void limit_runs(server_t *server, uint64_t most, const char *refusal)
{
    if (server->options.runs.in_all <= most)
        return;
    server->options.runs.in_all = most;
    server->too_many_runs = refusal;
    log_note("beyond %llu runs, programs are refused: %s", (unsigned long long)most, refusal);
}

/* A run that is admitted must be able to open its files, and what the cap cannot take from it must fit. */
static void fit_limits(server_t *server)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    limit_runs(server, elapsed(SPARE_DESCRIPTORS, limit.rlim_cur) / 8 * 7 / DESCRIPTORS_PER_RUN,
               "too many runs at once for the collector's limit on open files (ulimit -n)");
    if (server->options.max_disk && server->options.formats && !tt_keeps(server->options.keep))
        limit_runs(server, server->options.max_disk / CAP_OPEN_RUN_BYTES,
                   "too many runs at once for ticktraild --max-disk");
}

static uint64_t trim_memory(server_t *server, uint64_t now_ns)
{
    if (now_ns >= server->housekeeping_ns) {
        buffers_trim(&server->runs.store.buffers);
        malloc_trim(0);
        server->housekeeping_ns = now_ns + HOUSEKEEPING_NS;
    }
    return server->housekeeping_ns;
}

/* Returns when there is next something to do. */
static uint64_t work(server_t *server)
{
    const uint64_t now = tt_host_ns();
    uint64_t due = admission_step(server, now);
    live_flush(&server->runs.live);
    due = min_u64(due, manager_step(&server->manager, now));
    due = min_u64(due, survey_step(&server->survey, now));
    due = min_u64(due, server->listener.is_stopped ? UINT64_MAX : adoption_step(server, now));
    due = min_u64(due, trim_memory(server, now));
    due = min_u64(due, clients_step(server, now));
    return min_u64(due, listener_step(server, now));
}

static void wait_until(server_t *server, uint64_t due_ns)
{
    io_wait(&server->io, elapsed(tt_host_ns(), due_ns));
}

static bool has_programs(const server_t *server)
{
    for (const run_t *run = server->runs.first; run; run = run->next)
        if (run->phase < PHASE_CLOSING)
            return true;
    return clients_include_programs(&server->clients) || listener_has_callers(&server->listener);
}

static void serve(server_t *server)
{
    for (uint64_t due = work(server); !server->told_to_stop; due = work(server)) {
        if (!server->told_to_finish || has_programs(server))
            server->job.idle_since_ns = 0;
        else if (job_is_over(server, tt_host_ns()))
            return;
        else
            due = min_u64(due, tt_host_ns() + FINISHING_POLL_NS);
        wait_until(server, due);
    }
}

static void shut_down(server_t *server)
{
    manager_notify("STOPPING=1");
    server->runs.is_stopping = true;
    listener_stop(server);
    adoption_step(server, UINT64_MAX);
    for (uint64_t due = 0; server->runs.first; due = work(server)) {
        wait_until(server, due);
        for (run_t *run = server->runs.first; run; run = run->next)
            run_stop(run);
    }
    const uint64_t give_up_ns = tt_host_ns() + LAST_SEND_NS;
    for (work(server); clients_are_sending(&server->clients) && tt_host_ns() < give_up_ns; work(server))
        wait_until(server, give_up_ns);
}

void server_init(server_t *server, options_t options)
{
    tt_clock_init();
    server->options = options;
    runs_init(&server->runs, &server->options, &server->io);
    snapshots_init(&server->snapshots, &server->runs);
    server->survey =
        (survey_t){.runs = &server->runs, .cap.runs = &server->runs, .adopt = adoption_find, .owner = server};
    server->manager = (manager_t){.listening = -1};
    server->too_many_runs = "it has too many runs at once (see ticktraild --max-runs and --max-runs-per-user)";
    status_init(&server->status);
}

void server_run(server_t *server)
{
    options_t *const options = &server->options;
    if (options->is_private) /* it keeps its notes to itself */
        setlogmask(LOG_UPTO(LOG_WARNING));
    manager_init(&server->manager, options->is_private);
    const int signals = catch_signals(options);
    umask(022); /* it is a run's folder that keeps others out */
    blame_init();
    fit_limits(server);
    const char *const socket = listener_claim(server);
    if (options->formats)
        folder_claim_output(options);
    if (options->is_private)
        job_begin(server);
    else
        server->runs.origin.socket = socket;
    io_init(&server->io, options->io);
    server->signals = (io_op_t){.io = &server->io, .done = signalled, .owner = server};
    io_submit(&server->signals, (io_request_t){.kind = IO_READABLE, .fd = signals});
    options->is_private ? job_take_over(server) : admit_stored(server);
    listener_start(server);
    manager_notify("READY=1");
    log_note("listening on %s, %s%s (I/O: %s)", socket, options->formats ? "writing to " : "live only",
             options->formats ? options->out : "", server->io.backend->name);

    serve(server);
    shut_down(server);
    if (options->is_private)
        job_report(server);
    log_note("stopped");
}
