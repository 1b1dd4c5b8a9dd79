#include "daemon/server/journal.h"

#include "base/alloc.h"
#include "daemon/io/log.h"
#include "daemon/run/describe.h"
#include "daemon/run/origin.h"
#include "shm/job.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static void remember(intern_t *table, const char *text)
{
    intern(table, text, strlen(text));
}

bool journal_has_settled(const journal_t *journal, const char *key)
{
    return intern_find(&journal->settled, key, strlen(key));
}

bool journal_has_admitted(const journal_t *journal, pid_t pid)
{
    return intern_find(&journal->pids, (const char *)&pid, sizeof pid);
}

void journal_add_untraced(journal_t *journal, const char *cause, uint64_t count)
{
    cJSON *entry = journal->untraced->child;
    while (entry && strcmp(document_text(entry, "cause"), cause) != 0)
        entry = entry->next;
    if (!entry) {
        cJSON_AddItemToArray(journal->untraced, entry = xchecked(cJSON_CreateObject()));
        cJSON_AddStringToObject(entry, "cause", cause);
    }
    count += document_count(entry, "count");
    cJSON_DeleteItemFromObject(entry, "count");
    cJSON_AddNumberToObject(entry, "count", (double)count);
}

static void apply(journal_t *journal, const char *text)
{
    if (*text == '/') {
        remember(&journal->folders, text);
        return;
    }
    cJSON *const record = cJSON_Parse(text);
    const cJSON *const ended = cJSON_GetObjectItem(record, "ended");
    const bool is_admission = cJSON_HasObjectItem(record, "admitted");
    remember(is_admission ? &journal->admitted : &journal->settled, document_text(record, "key"));
    if (is_admission) {
        const pid_t pid = (pid_t)document_count(record, "admitted");
        intern(&journal->pids, (const char *)&pid, sizeof pid);
    } else if (cJSON_IsObject(ended)) {
        remember(&journal->closed, document_text(ended, "folder"));
        status_remember(journal->status, cJSON_Duplicate(ended, true));
        journal->captured_bytes += document_count(record, "captured_bytes");
    } else if (*document_text(record, "untraced")) {
        journal_add_untraced(journal, document_text(record, "untraced"), 1);
    }
    cJSON_Delete(record);
}

void journal_open(journal_t *journal, int fd, status_t *status)
{
    *journal = (journal_t){.fd = fd, .status = status, .untraced = xchecked(cJSON_CreateArray())};
    const size_t start = sizeof(tt_journal_head_t) + 1;
    struct stat file;
    if (fstat(fd, &file) != 0 || (size_t)file.st_size <= start)
        return;
    char *const text = xcalloc((size_t)file.st_size + 1, 1);
    const ssize_t length = pread(fd, text, (size_t)file.st_size, 0);
    const char *const job = text + start;
    cJSON *const parsed = cJSON_ParseWithOpts(job, NULL, true);
    if (cJSON_IsObject(parsed)) {
        char *const line = xchecked(cJSON_PrintUnformatted(parsed));
        journal->job = text_valid_json(line);
        free(line);
    }
    cJSON_Delete(parsed);
    if (*job && !journal->job)
        log_warning("the job's description is cut short, so run.json will have no `job`");
    for (const char *record = job; (record += strlen(record) + 1) < text + length;)
        if (*record)
            apply(journal, record);
    free(text);
}

void journal_free(journal_t *journal)
{
    free(journal->job);
    intern_free(&journal->folders);
    intern_free(&journal->admitted);
    intern_free(&journal->pids);
    intern_free(&journal->closed);
    intern_free(&journal->settled);
    cJSON_Delete(journal->untraced);
}

/* With a NUL before it too, so that one that is cut short does not spoil the next. */
static void append(const journal_t *journal, const char *text)
{
    const struct iovec pieces[] = {{"", 1}, {(char *)text, strlen(text) + 1}};
    (void)!writev(journal->fd, pieces, COUNT_OF(pieces)); /* it fails only under `ulimit -f`, as the runs do */
}

void journal_note_folder(journal_t *journal, const char *path)
{
    if (!intern_find(&journal->folders, path, strlen(path)))
        append(journal, path);
    apply(journal, path);
}

static void note(journal_t *journal, const char *key, cJSON *record, bool is_final)
{
    cJSON_AddStringToObject(record, "key", key);
    char *const text = describe_print(record, false);
    if (is_final)
        append(journal, text);
    apply(journal, text);
    free(text);
}

void journal_note_admission(journal_t *journal, const char *key, pid_t pid)
{
    if (intern_find(&journal->admitted, key, strlen(key)))
        return;
    cJSON *const record = cJSON_CreateObject();
    describe_count(record, "admitted", (uint64_t)pid);
    note(journal, key, record, true);
}

void journal_note_end(journal_t *journal, const char *key, cJSON *entry, uint64_t captured_bytes, bool is_final)
{
    cJSON *const record = cJSON_CreateObject();
    cJSON_AddItemToObject(record, "ended", entry);
    describe_count(record, "captured_bytes", captured_bytes);
    note(journal, key, record, is_final);
}

void journal_note_untraced(journal_t *journal, const char *key, const char *cause)
{
    if (journal_has_settled(journal, key))
        return;
    cJSON *const record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "untraced", cause);
    note(journal, key, record, true);
}
