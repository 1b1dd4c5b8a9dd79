#include "daemon/server/server.h"

#include "base/minmax.h"
#include "daemon/io/log.h"
#include "daemon/run/blame.h"
#include "daemon/run/describe.h"
#include "daemon/server/admission.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define HOUSEKEEPING_NS (2 * TT_NS_PER_S)
#define LAST_SEND_NS (2 * TT_NS_PER_S)
#define DESCRIPTORS_PER_RUN 8
#define SPARE_DESCRIPTORS 32

static void signalled(void *owner, int result)
{
    server_t *const server = owner;
    io_op_t *const op = &server->signals;
    struct signalfd_siginfo signal;
    if (result >= 0 && read(op->request.fd, &signal, sizeof signal) == sizeof signal)
        *(signal.ssi_signo == SIGUSR1 ? &server->told_to_finish : &server->told_to_stop) = true;
    io_submit(op, op->request);
}

static int catch_signals(const options_t *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, options->is_private ? SIGUSR1 : SIGTERM);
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

/* A run that is admitted must be able to open its files. */
static void fit_descriptor_limit(options_t *options)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    const uint64_t usable = elapsed(SPARE_DESCRIPTORS, limit.rlim_cur) * 7 / 8;
    if (options->runs.in_all > usable / DESCRIPTORS_PER_RUN) {
        options->runs.in_all = usable / DESCRIPTORS_PER_RUN;
        log_note("the limit on open files (ulimit -n) allows %llu runs at once",
                 (unsigned long long)options->runs.in_all);
    }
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
    const uint64_t due = admission_step(server, now);
    live_flush(&server->runs.live);
    const uint64_t chores_due = min_u64(min_u64(manager_step(&server->manager, now), survey_step(&server->survey, now)),
                                        trim_memory(server, now));
    return min_u64(min_u64(due, clients_step(server, now)), min_u64(listener_step(server, now), chores_due));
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

static void shut_down(server_t *server)
{
    manager_notify("STOPPING=1");
    listener_stop(server);
    for (uint64_t due = 0; server->runs.first; due = work(server)) {
        wait_until(server, due);
        for (run_t *run = server->runs.first; run; run = run->next)
            run_stop(run);
    }
    const uint64_t give_up_ns = tt_host_ns() + LAST_SEND_NS;
    for (work(server); clients_are_sending(&server->clients) && tt_host_ns() < give_up_ns; work(server))
        wait_until(server, give_up_ns);
}

/* For `ticktrail run`'s summary. */
static void report_to_parent(const server_t *server)
{
    char *const text = describe_print(status_document(server, &(peer_t){.privileged = true}), false);
    puts(text);
    free(text);
}

void server_init(server_t *server, options_t options)
{
    tt_clock_init();
    server->options = options;
    runs_init(&server->runs, &server->options, &server->io);
    server->survey = (survey_t){.runs = &server->runs, .cap.runs = &server->runs};
    server->manager = (manager_t){.listening = -1};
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
    fit_descriptor_limit(options);
    const char *const socket = listener_claim(server);
    if (options->formats)
        folder_claim_output(options);
    io_init(&server->io, options->io);
    server->signals = (io_op_t){.io = &server->io, .done = signalled, .owner = server};
    io_submit(&server->signals, (io_request_t){.kind = IO_READABLE, .fd = signals});
    admit_stored(server);
    listener_start(server);
    manager_notify("READY=1");
    log_note("listening on %s, %s%s (I/O: %s)", socket, options->formats ? "writing to " : "live only",
             options->formats ? options->out : "", server->io.backend->name);

    for (uint64_t due = work(server); !server->told_to_stop && !(server->told_to_finish && !has_programs(server));
         due = work(server))
        wait_until(server, due);
    shut_down(server);
    if (options->is_private)
        report_to_parent(server);
    log_note("stopped");
}
