#include "analysis/read/jobs.h"

#include "analysis/read/snapshot.h"
#include "analysis/read/text.h"
#include "base/alloc.h"
#include "base/intern.h"
#include "base/minmax.h"
#include "base/parse.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S UINT64_C(1000000000)

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static bool is_count(const cJSON *item)
{
    return item && cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble < 0x1p62;
}

static uint64_t count_of(const cJSON *item)
{
    return is_count(item) ? (uint64_t)item->valuedouble : 0;
}

static uint64_t time_of(const cJSON *item, uint64_t otherwise)
{
    const char *const text = cJSON_GetStringValue(item);
    uint64_t ns = 0;
    return text && tt_parse_count(text, &ns) && ns >> 62 == 0 ? ns : otherwise;
}

static uint64_t modified_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_mtime > 0 ? (uint64_t)status.st_mtime * NS_PER_S : 0;
}

static cJSON *words_of(const cJSON *command)
{
    cJSON *const words = xchecked(cJSON_CreateArray());
    for (const cJSON *word = command ? command->child : NULL; word; word = word->next)
        if (cJSON_IsString(word))
            cJSON_AddItemToArray(words, cJSON_CreateString(word->valuestring));
    return words;
}

static stored_job_t new_job(const char *id, const cJSON *info, uint64_t run_start_ns)
{
    const cJSON *const job = id ? member(info, "job") : NULL;
    const cJSON *const snapshot = snapshot_in(info);
    const uint64_t first_ns = run_start_ns + snapshot_window(snapshot).from;
    return (stored_job_t){.id = id ? xstrdup(id) : NULL,
                          .command = words_of(member(id ? job : info, "command")),
                          .start_unix_ns = snapshot ? first_ns : time_of(member(job, "start_unix_ns"), run_start_ns),
                          .repeat = count_of(member(job, "repeat")),
                          .pid = count_of(member(job, "pid")),
                          .first_ns = first_ns,
                          .snapshot = cJSON_Duplicate(snapshot, true),
                          .is_counted = true};
}

/* Each run has the whole job's count. */
static uint64_t untraced_of(const cJSON *info)
{
    const cJSON *const causes = member(info, "untraced");
    uint64_t count = 0;
    for (const cJSON *cause = causes ? causes->child : NULL; cause; cause = cause->next)
        count += count_of(member(cause, "count"));
    return count;
}

static void add_totals(stored_job_t *job, const cJSON *info, uint64_t start_ns)
{
    const cJSON *const totals = member(info, "totals");
    const char *const state = cJSON_GetStringValue(member(info, "state"));
    job->is_running |= state && strcmp(state, "running") == 0;
    job->is_counted &= !job->is_running && is_count(member(totals, "lost")) && !cJSON_IsTrue(member(totals, "unknown"));
    job->events += count_of(member(totals, "written"));
    job->lost += count_of(member(totals, "lost"));
    job->untraced = max_u64(job->untraced, untraced_of(info));
    const window_t window =
        snapshot_in(info) ? snapshot_window(snapshot_in(info)) : (window_t){0, count_of(member(totals, "wall_ns"))};
    job->first_ns = min_u64(job->first_ns, start_ns + window.from);
    job->last_ns = max_u64(job->last_ns, start_ns + window.to);
}

typedef struct {
    intern_t ids;
    VECTOR(size_t) places; /* by id: the job's index + 1 */
} known_t;

static void add_run(stored_jobs_t *jobs, known_t *known, const char *folder)
{
    char *const path = xprintf("%s/run.json", folder);
    const char *problem;
    cJSON *const info = folder_read_info(path, &problem);
    free(path);
    const uint64_t start_ns = time_of(member(member(info, "start"), "unix_ns"), modified_ns(folder));
    const char *const id = cJSON_GetStringValue(member(member(info, "job"), "id"));
    const uint32_t number = id ? intern(&known->ids, id, strlen(id)) : 0;
    size_t *const place = VECTOR_AT(&known->places, number);
    if (!number || !*place) {
        VECTOR_PUSH(jobs, new_job(number ? id : NULL, info, start_ns));
        *place = jobs->count;
    }
    stored_job_t *const job = &jobs->items[*place - 1];
    VECTOR_PUSH(&job->runs, xstrdup(folder));
    add_totals(job, info, start_ns);
    char *const pin = xprintf("%s/pinned", folder);
    job->is_pinned |= access(pin, F_OK) == 0;
    free(pin);
    cJSON_Delete(info);
}

static int by_start(const void *a, const void *b)
{
    const stored_job_t *const x = a, *const y = b;
    return x->start_unix_ns != y->start_unix_ns ? COMPARE(x->start_unix_ns, y->start_unix_ns)
                                                : strverscmp(x->runs.items[0], y->runs.items[0]);
}

bool jobs_find(const char *folder, stored_jobs_t *jobs)
{
    paths_t runs = {0};
    known_t known = {0};
    const bool readable = folder_find_runs(folder, &runs);
    for (size_t i = 0; readable && i < runs.count; i++)
        add_run(jobs, &known, runs.items[i]);
    VECTOR_SORT(jobs, by_start);
    intern_free(&known.ids);
    VECTOR_FREE(&known.places);
    paths_free(&runs);
    return readable;
}

void jobs_free(stored_jobs_t *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        free(jobs->items[i].id);
        cJSON_Delete(jobs->items[i].command);
        cJSON_Delete(jobs->items[i].snapshot);
        paths_free(&jobs->items[i].runs);
    }
    VECTOR_FREE(jobs);
}

uint64_t stored_job_bytes(const stored_job_t *job)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < job->runs.count; i++) {
        DIR *const listing = opendir(job->runs.items[i]);
        if (!listing)
            continue;
        struct stat status;
        for (const struct dirent *entry; (entry = readdir(listing));)
            if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
                bytes += (uint64_t)status.st_size;
        closedir(listing);
    }
    return bytes;
}

static void print_word(FILE *out, const char *word)
{
    char *const shown = text_printable(text_of(word));
    const char *const quote = !*shown || strpbrk(shown, " \"'\\$&|;<>()*?[]{}`#~!") ? "'" : "";
    fputs(quote, out);
    for (const char *at = shown; *at; at++)
        *at == '\'' ? fputs("'\\''", out) : fputc(*at, out);
    fputs(quote, out);
    free(shown);
}

char *stored_job_command(const stored_job_t *job)
{
    char *text = NULL;
    size_t size = 0;
    FILE *const out = xchecked(open_memstream(&text, &size));
    for (const cJSON *word = job->command->child; word; word = word->next) {
        print_word(out, word->valuestring);
        fputs(word->next ? " " : "", out);
    }
    fputs(job->command->child ? "" : "(unknown)", out);
    fclose(out);
    return xchecked(text);
}

date_t stored_job_date(const stored_job_t *job)
{
    date_t date = {""};
    const time_t seconds = (time_t)(job->start_unix_ns / NS_PER_S);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(date.text, sizeof date.text, "%F %T", &parts);
    return date;
}
