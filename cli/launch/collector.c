#include "cli/launch/collector.h"

#include "base/alloc.h"
#include "base/message.h"
#include "base/vector.h"
#include "cli/control/private.h"
#include "cli/launch/summary.h"
#include "cli/launch/user.h"
#include "shm/job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_PATIENCE_MS 10000
#define MOST_ARGUMENTS (32 + TT_MAX_TRIGGERS)
#define BACKLOG 4096
#define REPORT_BYTES (1 << 20)
#define MOST_FAILURES 10 /* a run that crashes the collector is refused after three */

/* Moves it clear of the numbers at which the collector gets its descriptors; we may have no standard streams. */
static int above_shared(int fd)
{
    if (fd < 0 || fd > TT_JOURNAL_FD)
        return fd;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, TT_JOURNAL_FD + 1);
    close(fd);
    return moved;
}

/* Anyone who knows the socket's path may connect, and the collector then decides. The folder cannot be listed, and
 * /proc/net/unix shows only the name that the socket was bound to. */
static bool listen_privately(collector_t *collector, uint64_t secret)
{
    const capture_t *const capture = &collector->capture;
    collector->folder = private_folder_template(capture->keep_last != NULL);
    if (!mkdtemp(collector->folder))
        return false;
    struct sockaddr_un draft = {.sun_family = AF_UNIX};
    snprintf(draft.sun_path, sizeof draft.sun_path, "%s/socket", collector->folder);
    char *const path = xprintf("%s/%016" PRIx64, collector->folder, secret);
    tt_find_places(path, &collector->places);
    const int fd = collector->listening = above_shared(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const bool is_listening =
        fd >= 0 && bind(fd, (const struct sockaddr *)&draft, sizeof draft) == 0 && rename(draft.sun_path, path) == 0 &&
        chmod(path, 0666) == 0 && listen(fd, BACKLOG) == 0 && chmod(collector->folder, 0711) == 0 &&
        (!capture->as_user ||
         (chown(path, capture->uid, capture->gid) == 0 && chown(collector->folder, capture->uid, capture->gid) == 0));
    free(path);
    return is_listening;
}

/* The job goes this way because an argument holds only 128 KiB. Under `ulimit -f` the collector finds it cut short. */
static bool begin_journal(collector_t *collector)
{
    const char *const job = collector->capture.job ? collector->capture.job : "";
    const struct iovec pieces[] = {
        {&(tt_journal_head_t){0}, sizeof(tt_journal_head_t)}, {"", 1}, {(char *)job, strlen(job) + 1}};
    collector->journal = above_shared(memfd_create("ticktrail-journal", MFD_CLOEXEC));
    if (collector->journal < 0 || fcntl(collector->journal, F_SETFL, O_APPEND) != 0)
        return false;
    struct sigaction before;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    (void)!writev(collector->journal, pieces, COUNT_OF(pieces));
    sigaction(SIGXFSZ, &before, NULL);
    return true;
}

static _Noreturn void become_collector(const collector_t *collector, pid_t launcher, int report)
{
    const capture_t *const capture = &collector->capture;
    /* Out of the terminal's reach, so that Ctrl-C ends the command and leaves its files whole. */
    setsid();
    dup2(collector->listening, STDIN_FILENO);
    dup2(report, STDOUT_FILENO);
    dup2(collector->journal, TT_JOURNAL_FD);
    closefrom(TT_JOURNAL_FD + 1);
    setenv(TT_JOB_SOCKET_VARIABLE, collector->places.address[0].sun_path, true);
    char *const self = realpath("/proc/self/exe", NULL);
    if (!user_become(&(user_t){.is_other = capture->as_user, .uid = capture->uid, .gid = capture->gid}))
        _exit(EXIT_FAILURE);
    char *arguments[MOST_ARGUMENTS] = {"ticktraild",
                                       "--private",
                                       xprintf("--out=%s", capture->out),
                                       xprintf("--format=%s", capture->format),
                                       "--rotate-size=0",
                                       "--rotate-age=0",
                                       "--max-runs=1000000",
                                       "--max-runs-per-user=1000000",
                                       "--max-mapped=64T",
                                       "--max-mapped-per-user=64T",
                                       xprintf("--private-launcher=%d", (int)launcher),
                                       xprintf("--private-from=%" PRIu64, capture->from_ns),
                                       xprintf("--private-until=%" PRIu64, capture->until_ns),
                                       xprintf("--private-bytes=%" PRIu64, capture->bytes),
                                       NULL};
    char **end = arguments;
    while (*end)
        end++;
    if (capture->keep_last)
        *end++ = xprintf("--keep-last=%s", capture->keep_last);
    for (uint32_t i = 0; i < capture->triggers->count; i++)
        *end++ = xprintf("--trigger=%s", capture->triggers->items[i].rule);
    if (self)
        execv(xprintf("%s/ticktraild", dirname(self)), arguments);
    execvp(arguments[0], arguments);
    message("cannot start ticktraild: %s. It belongs beside ticktrail, or on PATH.", strerror(errno));
    _exit(EXIT_FAILURE);
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool spawn(collector_t *collector)
{
    int report[2];
    close_if_open(&collector->report);
    if (pipe2(report, O_CLOEXEC) != 0)
        return false;
    collector->report = above_shared(report[0]);
    report[1] = above_shared(report[1]);
    fcntl(collector->report, F_SETPIPE_SZ, REPORT_BYTES); /* it is read only once the collector has gone */
    sigset_t orders, before;                              /* they may come before it is ready for them */
    sigemptyset(&orders);
    sigaddset(&orders, TT_JOB_FINISH_SIGNAL);
    sigaddset(&orders, SIGTERM);
    sigprocmask(SIG_BLOCK, &orders, &before);
    const pid_t launcher = getpid(), pid = fork();
    if (pid == 0)
        become_collector(collector, launcher, report[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(report[1]);
    collector->pid = pid > 0 ? pid : 0;
    return pid > 0;
}

static bool answers(const collector_t *collector)
{
    const int connection = client_connect(&collector->places);
    if (connection < 0)
        return false;
    /* Our copy of the socket would keep the request waiting for a collector that has failed. */
    static const char request[] = "{\"request\":\"status\"}\n";
    struct pollfd ends[] = {{connection, POLLIN, 0}, {collector->report, POLLIN, 0}};
    send(connection, request, strlen(request), MSG_NOSIGNAL);
    while (poll(ends, COUNT_OF(ends), START_PATIENCE_MS) < 0 && errno == EINTR)
        continue;
    close(connection);
    return ends[0].revents & POLLIN;
}

bool collector_start(collector_t *collector, const capture_t *capture)
{
    *collector = (collector_t){.capture = *capture, .listening = -1, .journal = -1, .report = -1};
    uint64_t secrets[2] = {0};
    const bool has_secrets = getrandom(secrets, sizeof secrets, 0) == sizeof secrets;
    char key[24];
    snprintf(key, sizeof key, "%" PRIu64, secrets[0]);
    setenv(TT_JOB_KEY_VARIABLE, key, true);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!has_secrets || !listen_privately(collector, secrets[1]) || !begin_journal(collector) || !spawn(collector)) {
        message("cannot set up a collector in %s: %s", collector->folder ? collector->folder : private_parent(),
                strerror(errno));
        return false;
    }
    if (answers(collector))
        return true;
    message("the collector did not start, so the command was not run");
    return false;
}

static bool is_our_child(pid_t pid)
{
    siginfo_t info;
    return pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Once the collector is gone, its standby is our child, and may already have one of its own. 0 if there is none. */
static pid_t standby_of(const collector_t *collector)
{
    tt_journal_head_t head;
    if (pread(collector->journal, &head, sizeof head, 0) != sizeof head)
        return 0;
    return is_our_child(head.collector) ? head.collector : is_our_child(head.standby) ? head.standby : 0;
}

static void dismiss_standby(const collector_t *collector)
{
    for (pid_t standby; (standby = standby_of(collector)) && kill(standby, SIGKILL) == 0;)
        waitpid(standby, NULL, 0);
}

void collector_ended(collector_t *collector, int status)
{
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    collector->pid = 0;
    collector->failures += status != 0 && !was_killed;
    const bool needs_successor = status != 0 && collector->failures < MOST_FAILURES;
    const pid_t standby = collector->pid = needs_successor ? standby_of(collector) : 0;
    if (standby || (needs_successor && spawn(collector))) {
        message("the collector died (%s)%s; another has taken over",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed",
                standby ? "" : " with no standby, so processes that ended meanwhile may be missing");
        if (collector->is_finishing)
            collector_finish(collector);
        return;
    }
    dismiss_standby(collector);
    close_if_open(&collector->listening); /* so that no program waits for an answer */
}

void collector_note_death(const collector_t *collector)
{
    const int connection = collector->capture.keep_last ? client_connect(&collector->places) : -1;
    if (connection < 0)
        return;
    /* The collector stays until it has read this. */
    static const char request[] = "{\"request\":\"snapshot\",\"died\":true}\n";
    send(connection, request, strlen(request), MSG_NOSIGNAL);
    close(connection);
}

void collector_finish(collector_t *collector)
{
    collector->is_finishing = true;
    if (collector->pid > 0)
        kill(collector->pid, TT_JOB_FINISH_SIGNAL);
}

/* Returns what is left to read, to free. A NUL follows it. */
static char *read_rest(int fd, size_t *size)
{
    VECTOR(char) text = {0};
    for (ssize_t length = 1; length > 0 || (length < 0 && errno == EINTR);
         text.count += length > 0 ? (size_t)length : 0) {
        VECTOR_RESERVE(&text, text.count + 4096);
        length = read(fd, text.items + text.count, 4096);
    }
    *size = text.count;
    VECTOR_PUSH(&text, '\0');
    return text.items;
}

/* They come from the journal, since there may be more than the pipe holds. */
static void add_folders(cJSON *report, int journal)
{
    cJSON *const folders = cJSON_AddArrayToObject(report, "folders");
    size_t size = 0;
    lseek(journal, sizeof(tt_journal_head_t), SEEK_SET);
    char *const records = read_rest(journal, &size);
    for (const char *record = records; record < records + size; record += strlen(record) + 1)
        if (*record == '/')
            cJSON_AddItemToArray(folders, cJSON_CreateString(record));
    free(records);
}

cJSON *collector_report(const collector_t *collector)
{
    size_t size = 0;
    char *const text = read_rest(collector->report, &size);
    cJSON *const report = cJSON_Parse(text);
    free(text);
    if (report) {
        add_folders(report, collector->journal);
        summary_print_omissions(report);
    }
    return report;
}

void collector_clean_up(collector_t *collector)
{
    if (collector->pid > 0) {
        kill(collector->pid, SIGTERM);
        collector_finish(collector); /* in case that merged with another's */
        waitpid(collector->pid, NULL, 0);
    }
    dismiss_standby(collector);
    close_if_open(&collector->listening);
    close_if_open(&collector->journal);
    close_if_open(&collector->report);
    if (collector->places.count) {
        unlink(collector->places.address[0].sun_path);
        rmdir(collector->folder);
    }
    free(collector->folder);
}
