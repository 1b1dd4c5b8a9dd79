#include "analysis/read/plan.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#undef basename /* libgen's may write to its argument; string.h's does not */

typedef struct {
    job_t *job;
    sources_t *sources;
    intern_t folders;             /* by their real paths */
    VECTOR(source_t *) of_folder; /* by `folders` */
    const char *info_path;        /* a run.json that was named, for files that have none beside them */
} plan_t;

static bool cannot_open(plan_t *plan, const char *path)
{
    const int error = errno;
    char *const usual = xprintf(TT_DEFAULT_OUT "/%s", path);
    const bool is_there = error == ENOENT && *path && access(usual, F_OK) == 0;
    catalog_fail(&plan->job->catalog, "cannot open %s: %s%s%s", path, strerror(error),
                 is_there ? ". You may mean " : "", is_there ? usual : "");
    free(usual);
    return false;
}

static bool describe(job_t *job, run_state_t *run, const char *path)
{
    const char *problem;
    cJSON *const info = folder_read_info(path, &problem);
    if (problem)
        catalog_note(&job->catalog, "cannot use %s: %s. Reading the events without it", path, problem);
    return !info || runs_describe(&job->runs, run, info, &job->catalog, path);
}

/* The one source of a run's folder, however often it is named. NULL after a message. */
static source_t *source_of_folder(plan_t *plan, const char *folder, const char *name)
{
    char *const real = realpath(folder, NULL);
    if (!real) {
        cannot_open(plan, folder);
        return NULL;
    }
    const uint32_t id = intern(&plan->folders, real, strlen(real));
    source_t **const known = VECTOR_AT(&plan->of_folder, id);
    bool usable = true;
    if (!*known) {
        *known = source_new(xstrdup(folder), -1);
        VECTOR_PUSH(plan->sources, *known);
        (*known)->run = runs_add(&plan->job->runs, text_of(name ? name : basename(real)));
        char *const info = xprintf("%s/run.json", folder);
        usable = describe(plan->job, (*known)->run, info);
        free(info);
    }
    free(real);
    return usable ? *known : NULL;
}

static bool add_run(plan_t *plan, const char *folder, const char *name, bool alone)
{
    parts_t parts = folder_parts(folder);
    if (parts.count == 0) {
        (alone ? catalog_fail : catalog_note)(&plan->job->catalog,
                                              "%s has no event files; was it recorded with --format none?", folder);
        return !alone;
    }
    source_t *const source = source_of_folder(plan, folder, name);
    if (source) {
        VECTOR_FREE(&source->parts);
        source->parts = parts;
        source->whole_folder = true;
    } else {
        VECTOR_FREE(&parts);
    }
    return source;
}

static bool add_folder(plan_t *plan, const char *folder)
{
    paths_t runs = {0};
    bool fine = folder_find_runs(folder, &runs) || cannot_open(plan, folder);
    if (fine && runs.count == 0) {
        catalog_fail(&plan->job->catalog, "%s holds no run: there is no run.json or events file in or below it",
                     folder);
        fine = false;
    }
    size_t prefix = strlen(folder);
    while (prefix > 1 && folder[prefix - 1] == '/')
        prefix--;
    for (size_t i = 0; fine && i < runs.count; i++) {
        const char *const below = runs.items[i] + prefix;
        fine = add_run(plan, runs.items[i], *below ? below + 1 : NULL, runs.count == 1);
    }
    paths_free(&runs);
    return fine;
}

static bool add_part(plan_t *plan, const char *path, part_t part)
{
    char *const copy = xstrdup(path);
    source_t *const source = source_of_folder(plan, dirname(copy), NULL);
    free(copy);
    if (source)
        VECTOR_PUSH(&source->parts, part);
    return source;
}

static bool add_file(plan_t *plan, const char *label, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return cannot_open(plan, label);
    VECTOR_PUSH(plan->sources, source_new(xstrdup(label), fd));
    (*VECTOR_LAST(plan->sources))->size = (uint64_t)status.st_size;
    return true;
}

static bool add_path(plan_t *plan, const char *path)
{
    struct stat status;
    part_t part;
    if (strcmp(path, "-") == 0)
        return add_file(plan, "standard input", fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    if (stat(path, &status) != 0)
        return cannot_open(plan, path);
    if (S_ISDIR(status.st_mode))
        return add_folder(plan, path);
    if (strcmp(basename(path), "run.json") == 0) {
        plan->info_path = path;
        return true;
    }
    if (!S_ISREG(status.st_mode) || !part_from_name(basename(path), &part))
        return add_file(plan, path, open(path, O_RDONLY | O_CLOEXEC));
    part.size = (uint64_t)status.st_size;
    return add_part(plan, path, part);
}

/* Both formats hold the same events, and so do a part and its packed copy. CSV is the faster to read. */
static void keep_each_part_once(source_t *source)
{
    parts_t *const parts = &source->parts;
    VECTOR_SORT(parts, part_compare);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count && parts->items[i].json == parts->items[0].json; i++) {
        if (kept == 0 || parts->items[i].number != parts->items[kept - 1].number) {
            source->size += parts->items[i].size;
            parts->items[kept++] = parts->items[i];
        }
    }
    parts->count = kept;
}

static bool complete(plan_t *plan, source_t *source)
{
    keep_each_part_once(source);
    if (!plan->info_path || (source->run && source->run->run.info))
        return true;
    if (!source->run)
        source->run = runs_add(&plan->job->runs, text_of(source->path));
    return describe(plan->job, source->run, plan->info_path);
}

bool plan_sources(job_t *job, char *const *paths, size_t count, sources_t *sources)
{
    plan_t plan = {job, sources, .info_path = NULL};
    bool fine = true;
    for (size_t i = 0; fine && i < count; i++)
        fine = add_path(&plan, paths[i]);
    if (fine && sources->count == 0 && plan.info_path) {
        char *const copy = xstrdup(plan.info_path);
        fine = add_folder(&plan, dirname(copy));
        free(copy);
    }
    if (fine && sources->count == 0) {
        catalog_fail(&job->catalog, "there are no events to read");
        fine = false;
    }
    for (size_t i = 0; fine && i < sources->count; i++)
        fine = complete(&plan, sources->items[i]);
    intern_free(&plan.folders);
    VECTOR_FREE(&plan.of_folder);
    return fine;
}
