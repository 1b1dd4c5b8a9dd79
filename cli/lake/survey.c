#include "cli/lake/survey.h"

#include "analysis/read/runs.h"
#include "base/alloc.h"
#include "base/message.h"
#include "cli/lake/place.h"

#include <dirent.h>
#include <errno.h>

static bool has_ended(const cJSON *info)
{
    return strcmp(run_text(&(run_t){.info = info}, "state", "running"), "running") != 0 &&
           !cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(info, "resumable"));
}

/* Of a run's copies, one may have been taken while it ran. */
static void add_run(survey_t *survey, const char *folder, const cJSON *info, const char *place, bool is_wanted)
{
    const uint32_t number = intern(&survey->places, place, strlen(place));
    const char *const job = run_job(&(run_t){.info = info});
    found_run_t *const run = VECTOR_AT(&survey->runs, number - 1);
    run->is_wanted |= is_wanted;
    if (run->has_ended)
        return;
    free(run->folder);
    *run = (found_run_t){.folder = xstrdup(folder),
                         .place = intern_text(&survey->places, number),
                         .job = intern(&survey->jobs, job, strlen(job)),
                         .is_kernel = info_is_kernel(info),
                         .has_ended = has_ended(info),
                         .is_wanted = run->is_wanted};
}

/* Returns the run's job, or 0. */
static uint32_t look_at(survey_t *survey, const char *folder, bool is_wanted)
{
    char *const path = xprintf("%s/run.json", folder);
    const char *problem;
    cJSON *const info = folder_read_info(path, &problem);
    char *const place = lake_place(info);
    const char *const job = run_job(&(run_t){.info = info});
    if (place) {
        add_run(survey, folder, info, place, is_wanted);
    } else if (is_wanted) {
        message("%s is not exported, since a lake knows a run by its run.json: %s", folder,
                problem ? problem
                : info  ? "that has no `id` or no `start.unix_ns`"
                        : "there is none");
        survey->failures++;
    }
    const uint32_t number = place ? intern_find(&survey->jobs, job, strlen(job)) : 0;
    free(place);
    cJSON_Delete(info);
    free(path);
    return number;
}

static void look_into(survey_t *survey, const char *parent)
{
    DIR *const listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *const folder = xprintf("%s%s", parent, entry->d_name);
        if (entry->d_name[0] != '.')
            look_at(survey, folder, false);
        free(folder);
    }
    if (listing)
        closedir(listing);
}

typedef struct {
    intern_t parents; /* each ends in a slash */
    VECTOR(bool) jobs;
} named_t;

static void note_named(named_t *named, const char *folder, uint32_t job)
{
    char *const real = realpath(folder, NULL);
    if (real)
        intern(&named->parents, real, (size_t)(basename(real) - real));
    free(real);
    *VECTOR_AT(&named->jobs, job) = true;
}

static void search(survey_t *survey, const char *path, named_t *named)
{
    paths_t runs = {0}, passed_over = {0};
    if (!folder_search(path, &runs, &passed_over)) {
        message("cannot open %s: %s", path,
                errno == ENOTDIR ? "a lake takes whole runs, so name a run's folder" : strerror(errno));
        survey->failures++;
    } else if (runs.count == 0) {
        message("%s holds no run", path);
    }
    for (size_t i = 0; i < passed_over.count; i++)
        message("%s", passed_over.items[i]);
    for (size_t i = 0; i < runs.count; i++) {
        const uint32_t job = look_at(survey, runs.items[i], true);
        if (job && strlen(runs.items[i]) <= strlen(path))
            note_named(named, path, job);
    }
    paths_free(&passed_over);
    paths_free(&runs);
}

void survey_make(survey_t *survey, char *const *paths, size_t count)
{
    named_t named = {0};
    for (size_t i = 0; i < count; i++)
        search(survey, paths[i], &named);
    for (uint32_t parent = 1; parent <= named.parents.texts.count; parent++)
        look_into(survey, intern_text(&named.parents, parent));
    for (size_t i = 0; i < survey->runs.count; i++) {
        found_run_t *const run = &survey->runs.items[i];
        run->is_wanted |= run->is_kernel && run->job < named.jobs.count && named.jobs.items[run->job];
    }
    intern_free(&named.parents);
    VECTOR_FREE(&named.jobs);
}

void survey_free(survey_t *survey)
{
    for (size_t i = 0; i < survey->runs.count; i++)
        free(survey->runs.items[i].folder);
    VECTOR_FREE(&survey->runs);
    intern_free(&survey->places);
    intern_free(&survey->jobs);
}

bool survey_list_job(const survey_t *survey, uint32_t job, paths_t *folders)
{
    for (size_t i = 0; i < survey->runs.count; i++) {
        const found_run_t *const run = &survey->runs.items[i];
        if (run->job != job)
            continue;
        if (!run->has_ended)
            return false;
        parts_t parts = folder_parts(run->folder);
        if (parts.count)
            VECTOR_PUSH(folders, xstrdup(run->folder));
        VECTOR_FREE(&parts);
    }
    return true;
}
