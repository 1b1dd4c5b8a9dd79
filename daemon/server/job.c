#include "daemon/server/job.h"

#include "base/alloc.h"
#include "base/parse.h"
#include "daemon/io/log.h"
#include "daemon/io/process.h"
#include "daemon/run/describe.h"
#include "daemon/server/admission.h"
#include "daemon/server/standby.h"
#include "shm/job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAST_MOMENT_NS (200 * TT_NS_PER_MS)
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static bool launcher_lives(const server_t *server)
{
    return (uint64_t)getppid() == server->options.launcher;
}

void job_hear_signal(server_t *server, int number, pid_t sender)
{
    if (number == TT_JOB_FINISH_SIGNAL)
        server->told_to_finish = true;
    else if (number != SIGUSR1 && number != SIGUSR2)
        server->told_to_stop |= (uint64_t)sender == server->options.launcher || !launcher_lives(server);
}

static void list_folder(void *journal, const char *path)
{
    journal_note_folder(journal, path);
}

void job_begin(server_t *server)
{
    job_t *const job = &server->job;
    job->standby = standby_start(server->options.arguments);
    prctl(PR_SET_NAME, "ticktraild"); /* a standby comes through /proc/self/exe */
    prctl(PR_SET_PDEATHSIG, TT_JOB_FINISH_SIGNAL);
    server->told_to_finish = !launcher_lives(server);
    const char *const key = getenv(TT_JOB_KEY_VARIABLE);
    if (key)
        tt_parse_count(key, &job->key);
    journal_open(&job->journal, TT_JOURNAL_FD, &server->status);
    server->runs.job = job->journal.job;
    server->runs.folder_made = list_folder;
    server->runs.owner = &job->journal;
    server->runs.store.captured_bytes = job->journal.captured_bytes;
}

static bool is_left_open(const journal_t *journal, const char *path)
{
    return !intern_find(&journal->closed, path, strlen(path));
}

static void inherit_segment(server_t *server, int segment)
{
    const tt_header_t header = source_peek(segment);
    struct stat status = {0};
    fstat(segment, &status);
    const peer_t peer = {.pid = header.peer_pid ? (pid_t)header.peer_pid : (pid_t)header.identity.pid,
                         .uid = status.st_uid};
    const char *problem = job_check_member(server, &peer, segment);
    if (problem)
        close(segment);
    else if ((problem = admit(server, segment, &peer, ADMIT_STORED, &(uint64_t){0})))
        job_count_untraced(server, &peer, header.identity.id, problem);
}

void job_take_over(server_t *server)
{
    inheritance_t inheritance = standby_inheritance();
    for (size_t i = 0; i < inheritance.segments.count; i++)
        inherit_segment(server, inheritance.segments.items[i]);
    /* These matter if the standby was killed too. */
    const journal_t *const journal = &server->job.journal;
    for (uint32_t i = 1; i <= journal->folders.texts.count; i++) {
        const char *const path = intern_text(&journal->folders, i);
        const int folder = is_left_open(journal, path) ? open(path, OPEN_FOLDER) : -1;
        if (folder < 0)
            continue;
        cJSON *const document = folder_read_json(folder, "run.json");
        close(folder);
        if (!origin_is_snapshot(document))
            adoption_find(server, document);
        cJSON_Delete(document);
    }
    adoption_step(server, UINT64_MAX);
    for (size_t i = 0; i < inheritance.connections.count; i++)
        clients_inherit(server, inheritance.connections.items[i]);
    VECTOR_FREE(&inheritance.segments);
    VECTOR_FREE(&inheritance.connections);
}

/* The key is for one that has ended before we look, and its ancestry for one that has lost its environment. */
const char *job_check_member(server_t *server, const peer_t *peer, int segment)
{
    static const char stranger[] = "another user's process must show that it descends from the command";
    if (peer_is_owner(peer))
        return NULL;
    const tt_header_t header = source_peek(segment);
    if ((server->job.key && header.job_key == server->job.key) ||
        process_descends_from(peer->pid, (pid_t)server->options.launcher))
        return NULL;
    if (!process_read(peer->pid).is_visible) /* so it may have been one of ours */
        job_count_untraced(server, peer, header.identity.id, stranger);
    return stranger;
}

void job_count_untraced(server_t *server, const peer_t *peer, uint64_t id, const char *cause)
{
    if (!server->options.is_private)
        return;
    char key[48];
    if (id)
        snprintf(key, sizeof key, RUN_ID_FORMAT, id);
    else
        snprintf(key, sizeof key, "%d.%" PRIu64, (int)peer->pid, process_read(peer->pid).start);
    journal_note_untraced(&server->job.journal, key, cause);
}

/* The launcher is a subreaper, so whatever the command left running is among its children. */
static uint64_t count_left_running(const server_t *server)
{
    return launcher_lives(server) ? process_count_other_children(getppid()) : 0;
}

bool job_is_over(server_t *server, uint64_t now_ns)
{
    job_t *const job = &server->job;
    job->idle_since_ns = job->idle_since_ns ? job->idle_since_ns : now_ns;
    return now_ns - job->idle_since_ns >= LAST_MOMENT_NS || !count_left_running(server);
}

/* Its segment went with a collector and its standby. */
static void close_lost_run(journal_t *journal, const char *path)
{
    const int folder = open(path, OPEN_FOLDER);
    if (folder < 0)
        return;
    cJSON *document = folder_read_json(folder, "run.json");
    recovery_t *const recovery = recovery_is_due(document) ? recovery_begin(folder, document, false) : NULL;
    while (recovery && recovery_step(recovery))
        continue;
    if (recovery)
        recovery_free(recovery);
    if (recovery && origin_is_snapshot(document))
        log_warning("the snapshot %s is incomplete: the collector died while writing it", path);
    cJSON_Delete(document);
    document = folder_read_json(folder, "run.json");
    if (document && !origin_is_snapshot(document) && !journal_has_settled(journal, document_text(document, "id")))
        journal_note_end(journal, document_text(document, "id"), status_entry_of_stored(document, path), 0, true);
    if (!document)
        folder_remove_if_unused(folder, AT_FDCWD, path);
    cJSON_Delete(document);
    close(folder);
}

/* One that had no folder yet has left no other trace. */
static void count_vanished(journal_t *journal)
{
    for (uint32_t i = 1; i <= journal->admitted.texts.count; i++)
        journal_note_untraced(journal, intern_text(&journal->admitted, i),
                              "the collector and its standby were both killed before anything of it was on file");
}

static void remove_socket(void)
{
    const char *const path = getenv(TT_JOB_SOCKET_VARIABLE);
    if (!path || unlink(path) != 0)
        return;
    char *const copy = xstrdup(path);
    rmdir(dirname(copy));
    free(copy);
}

static void note_untraced(const journal_t *journal, const char *path)
{
    const int folder = open(path, OPEN_FOLDER);
    if (folder < 0)
        return;
    cJSON *const document = folder_read_json(folder, "run.json");
    if (document) {
        cJSON_DeleteItemFromObject(document, "untraced");
        cJSON_AddItemToObject(document, "untraced", cJSON_Duplicate(journal->untraced, true));
        char *const text = describe_print(document, true);
        const int error = folder_write(folder, "run.json", text);
        if (error)
            log_warning("cannot note the untraced processes in %s: %s", path, strerror(error));
        free(text);
    }
    close(folder);
}

void job_report(server_t *server)
{
    journal_t *const journal = &server->job.journal;
    standby_dismiss(server->job.standby);
    const uint64_t left_running = count_left_running(server);
    if (left_running)
        journal_add_untraced(journal, "still running when the capture ended; later events and children are missing",
                             left_running);
    for (uint32_t i = 1; i <= journal->folders.texts.count; i++)
        if (is_left_open(journal, intern_text(&journal->folders, i)))
            close_lost_run(journal, intern_text(&journal->folders, i));
    count_vanished(journal);
    for (uint32_t i = 1; journal->untraced->child && i <= journal->folders.texts.count; i++)
        note_untraced(journal, intern_text(&journal->folders, i));
    if (!launcher_lives(server))
        remove_socket();
    cJSON *const report = status_document(server, &(peer_t){.privileged = true});
    cJSON_AddItemToObject(report, "untraced", cJSON_Duplicate(journal->untraced, true));
    char *const text = describe_print(report, false);
    puts(text);
    free(text);
}
