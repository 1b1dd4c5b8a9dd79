#include "daemon/blame.h"
#include "daemon/clients.h"
#include "daemon/describe.h"
#include "daemon/keep/survey.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/manager.h"
#include "daemon/runs.h"
#include "daemon/status.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOUSEKEEPING_NS (2 * TT_NS_PER_S)
#define LAST_SEND_NS (2 * TT_NS_PER_S)
#define DESCRIPTORS_PER_RUN 8
#define SPARE_DESCRIPTORS 32

static bool told_to_stop;
static bool told_to_finish; /* a private collector: stop once every program has gone */

static void signalled(void *owner, int result)
{
    io_op_t *const op = owner;
    struct signalfd_siginfo signal;
    if (result >= 0 && read(op->request.fd, &signal, sizeof signal) == sizeof signal)
        *(signal.ssi_signo == SIGUSR1 ? &told_to_finish : &told_to_stop) = true;
    io_submit(op, op->request);
}

static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, options.is_private ? SIGUSR1 : SIGTERM);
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
static void fit_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    const uint64_t usable = limit.rlim_cur > SPARE_DESCRIPTORS ? (limit.rlim_cur - SPARE_DESCRIPTORS) * 7 / 8 : 0;
    if (options.runs.in_all > usable / DESCRIPTORS_PER_RUN) {
        options.runs.in_all = usable / DESCRIPTORS_PER_RUN;
        log_note("the limit on open files (ulimit -n) allows %llu runs at once",
                 (unsigned long long)options.runs.in_all);
    }
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t keep_house(uint64_t now_ns)
{
    static uint64_t due_ns;
    if (now_ns >= due_ns) {
        buffers_trim();
        malloc_trim(0);
        due_ns = now_ns + HOUSEKEEPING_NS;
    }
    return due_ns;
}

/* Returns when there is next something to do. */
static uint64_t work(void)
{
    const uint64_t now = tt_host_ns();
    const uint64_t due = runs_step(now);
    live_flush();
    const uint64_t chores_due = earlier(earlier(manager_step(now), survey_step(now)), keep_house(now));
    return earlier(earlier(due, clients_step(now)), earlier(listener_step(now), chores_due));
}

static void wait_until(uint64_t due_ns)
{
    const uint64_t now = tt_host_ns();
    io_wait(due_ns > now ? due_ns - now : 0);
}

static bool has_programs(void)
{
    for (const run_t *run = runs_first(); run; run = run->next)
        if (run->phase < PHASE_CLOSING)
            return true;
    return clients_include_programs() || listener_has_callers();
}

static void shut_down(void)
{
    manager_notify("STOPPING=1");
    listener_stop();
    for (uint64_t due = 0; runs_first(); due = work()) {
        wait_until(due);
        for (run_t *run = runs_first(); run; run = run->next)
            run_stop(run);
    }
    const uint64_t give_up_ns = tt_host_ns() + LAST_SEND_NS;
    for (work(); clients_are_sending() && tt_host_ns() < give_up_ns; work())
        wait_until(give_up_ns);
}

/* For `ticktrail run`'s summary. */
static void report_to_parent(void)
{
    char *const text = describe_print(status_document(&(peer_t){.privileged = true}, NULL), false);
    puts(text);
    free(text);
}

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    manager_init();
    const int signals = catch_signals();
    umask(022); /* it is a run's folder that keeps others out */
    tt_clock_init();
    blame_init();
    fit_descriptor_limit();
    const char *const socket = listener_claim();
    if (options.formats)
        folder_claim_output();
    io_init();
    status_init(socket);
    static io_op_t signal_op = {.done = signalled, .owner = &signal_op};
    io_submit(&signal_op, (io_request_t){.kind = IO_READABLE, .fd = signals});
    manager_hand_back(runs_readmit);
    listener_start();
    manager_notify("READY=1");
    log_note("listening on %s, %s%s (I/O: %s)", socket, options.formats ? "writing to " : "live only",
             options.formats ? options.out : "", io_backend_name());

    for (uint64_t due = work(); !told_to_stop && !(told_to_finish && !has_programs()); due = work())
        wait_until(due);
    shut_down();
    if (options.is_private)
        report_to_parent();
    log_note("stopped");
    return 0;
}
