#include "cli/launch/collector.h"

#include "base/alloc.h"
#include "base/vector.h"
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_TMPDIR_BYTES 70 /* a socket's path is short */
#define BACKLOG 4096
#define REPORT_BYTES (1 << 20)

static int listen_privately(collector_t *collector)
{
    const char *const chosen = getenv("TMPDIR");
    const bool is_usable = chosen && *chosen == '/' && strlen(chosen) < MOST_TMPDIR_BYTES && access(chosen, W_OK) == 0;
    collector->folder = xprintf("%s/ticktrail-XXXXXX", is_usable ? chosen : "/tmp");
    if (!mkdtemp(collector->folder))
        return -1;
    char *const path = xprintf("%s/socket", collector->folder);
    tt_find_places(path, &collector->places);
    free(path);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr_un *const address = collector->places.address;
    return fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof *address) == 0 && listen(fd, BACKLOG) == 0 ? fd
                                                                                                                   : -1;
}

static _Noreturn void become_collector(const capture_t *capture, int listening, int report)
{
    /* Out of the terminal's reach, so that Ctrl-C ends the command and leaves its files whole. */
    setsid();
    sigset_t finish;
    sigemptyset(&finish);
    sigaddset(&finish, SIGUSR1);
    sigprocmask(SIG_BLOCK, &finish, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    /* Through higher numbers, in case we were started without standard streams. */
    const int input = fcntl(listening, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int output = fcntl(report, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    char *const self = realpath("/proc/self/exe", NULL);
    char *const arguments[] = {"ticktraild",
                               "--private",
                               xprintf("--out=%s", capture->out),
                               xprintf("--format=%s", capture->format),
                               "--rotate-size=0",
                               "--rotate-age=0",
                               xprintf("--private-from=%" PRIu64, capture->from_ns),
                               xprintf("--private-until=%" PRIu64, capture->until_ns),
                               xprintf("--private-bytes=%" PRIu64, capture->bytes),
                               NULL};
    if (self)
        execv(xprintf("%s/ticktraild", dirname(self)), arguments);
    execvp(arguments[0], arguments);
    message("cannot start ticktraild: %s. It belongs beside ticktrail, or on PATH.", strerror(errno));
    _exit(CLI_FAILED);
}

static bool answers(const collector_t *collector)
{
    const int connection = client_connect(&collector->places);
    if (connection < 0)
        return false;
    cJSON *const request = client_request("status"), *const reply = client_exchange(connection, request);
    const bool answered = reply != NULL;
    cJSON_Delete(request);
    cJSON_Delete(reply);
    close(connection);
    return answered;
}

bool collector_start(collector_t *collector, const capture_t *capture)
{
    *collector = (collector_t){.report = -1};
    int report[2];
    const int listening = listen_privately(collector);
    if (listening < 0 || pipe2(report, O_CLOEXEC) != 0 || (collector->pid = fork()) < 0) {
        message("cannot set up a collector in %s: %s", collector->folder, strerror(errno));
        return false;
    }
    fcntl(report[0], F_SETPIPE_SZ, REPORT_BYTES); /* it is read only once the collector has gone */
    if (collector->pid == 0)
        become_collector(capture, listening, report[1]);
    close(listening);
    close(report[1]);
    collector->report = report[0];
    if (answers(collector))
        return true;
    message("the collector did not start, so the command was not run");
    return false;
}

void collector_ended(collector_t *collector, int status)
{
    (void)status;
    collector->pid = 0;
}

void collector_finish(const collector_t *collector)
{
    if (collector->pid > 0)
        kill(collector->pid, SIGUSR1);
}

cJSON *collector_report(const collector_t *collector)
{
    VECTOR(char) text = {0};
    for (ssize_t length = 1; length > 0 || (length < 0 && errno == EINTR);
         text.count += length > 0 ? (size_t)length : 0) {
        VECTOR_RESERVE(&text, text.count + 4096);
        length = read(collector->report, text.items + text.count, 4096);
    }
    cJSON *const report = cJSON_ParseWithLength(text.items, text.count);
    VECTOR_FREE(&text);
    return report;
}

void collector_clean_up(collector_t *collector)
{
    if (collector->pid > 0) {
        kill(collector->pid, SIGTERM);
        waitpid(collector->pid, NULL, 0);
    }
    if (collector->report >= 0)
        close(collector->report);
    if (collector->places.count) {
        unlink(collector->places.address[0].sun_path);
        rmdir(collector->folder);
    }
    free(collector->folder);
}
