#include "analysis/read/plan.h"

#include "analysis/read/choice.h"
#include "analysis/read/names_file.h"
#include "analysis/read/parts.h"
#include "analysis/read/snapshot.h"
#include "base/alloc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#undef basename /* libgen's may write to its argument; string.h's does not */

/* A run's folder or a file, which is yet to be judged. */
typedef struct {
    source_t *source;
    char *name;
    cJSON *info;
    char *info_path; /* where that was, or was looked for */
    bool is_folder, was_found, is_companion, lacks_parts;
} candidate_t;

typedef struct {
    job_t *job;
    VECTOR(candidate_t) candidates;
    map_t by_inode;        /* (device, inode) -> a candidate's index + 1 */
    size_t first_unpaired; /* of the candidates, since a run.json was last named */
    const char *info_path; /* that run.json */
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

/* Takes over `path`. */
static void read_info(plan_t *plan, candidate_t *candidate, char *path)
{
    const char *problem;
    candidate->info = folder_read_info(path, &problem);
    free(candidate->info_path);
    candidate->info_path = path;
    if (problem)
        catalog_note(&plan->job->catalog, "cannot use %s: %s. Reading the events without it", path, problem);
}

/* The one candidate of a file or folder, however often and by whatever path it is named. A new one has no source. */
static candidate_t *candidate_at(plan_t *plan, const struct stat *status)
{
    size_t *const number = map_get(&plan->by_inode, status->st_dev, status->st_ino);
    if (!*number) {
        VECTOR_PUSH(&plan->candidates, (candidate_t){0});
        *number = plan->candidates.count;
    }
    return &plan->candidates.items[*number - 1];
}

/* NULL after a message. */
static candidate_t *candidate_of_folder(plan_t *plan, const char *folder, const char *name)
{
    struct stat status;
    char *const real = stat(folder, &status) == 0 ? realpath(folder, NULL) : NULL;
    if (!real) {
        cannot_open(plan, folder);
        return NULL;
    }
    candidate_t *const candidate = candidate_at(plan, &status);
    if (!candidate->source) {
        *candidate = (candidate_t){.source = source_new(xstrdup(folder), -1),
                                   .name = xstrdup(name ? name : basename(real)),
                                   .is_folder = true,
                                   .was_found = name != NULL};
        read_info(plan, candidate, xprintf("%s/run.json", folder));
    }
    free(real);
    return candidate;
}

static bool add_run(plan_t *plan, const char *folder, const char *name, bool alone)
{
    catalog_t *const catalog = &plan->job->catalog;
    parts_t parts = folder_parts(folder);
    char *const foreign = describe_foreign_parts(folder, &parts);
    if (foreign)
        (alone && !parts.count ? catalog_fail : catalog_note)(catalog, "%s", foreign);
    else if (parts.count == 0)
        (alone ? catalog_fail : catalog_note)(catalog, "%s has no event files; was it recorded with --format none?",
                                              folder);
    const bool lacks_parts = foreign != NULL;
    free(foreign);
    if (parts.count == 0)
        return !alone;
    candidate_t *const candidate = candidate_of_folder(plan, folder, name);
    if (!candidate) {
        VECTOR_FREE(&parts);
        return false;
    }
    VECTOR_FREE(&candidate->source->parts);
    candidate->source->parts = parts;
    candidate->source->whole_folder = true;
    candidate->lacks_parts = lacks_parts;
    return true;
}

static bool add_folder(plan_t *plan, const char *folder)
{
    paths_t runs = {0}, passed_over = {0};
    bool fine = folder_search(folder, &runs, &passed_over) || cannot_open(plan, folder);
    for (size_t i = 0; i < passed_over.count; i++)
        catalog_note(&plan->job->catalog, "%s", passed_over.items[i]);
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
    paths_free(&passed_over);
    paths_free(&runs);
    return fine;
}

static bool add_part(plan_t *plan, const char *path, part_t part)
{
    char *const copy = xstrdup(path);
    candidate_t *const candidate = candidate_of_folder(plan, dirname(copy), NULL);
    free(copy);
    if (candidate)
        VECTOR_PUSH(&candidate->source->parts, part);
    return candidate;
}

static bool add_file(plan_t *plan, const char *label, int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return cannot_open(plan, label);
    candidate_t *const candidate = candidate_at(plan, &status);
    if (candidate->source) {
        close(fd);
        return true;
    }
    *candidate = (candidate_t){.source = source_new(xstrdup(label), fd), .name = xstrdup(label)};
    candidate->source->size = (uint64_t)status.st_size;
    return true;
}

/* A run.json serves what was named before it and has none; the last, also what comes after. */
static void pair_with_info(plan_t *plan)
{
    for (; plan->info_path && plan->first_unpaired < plan->candidates.count; plan->first_unpaired++) {
        candidate_t *const candidate = &plan->candidates.items[plan->first_unpaired];
        if (!candidate->info && !candidate->was_found) {
            read_info(plan, candidate, xstrdup(plan->info_path));
            candidate->is_folder = false;
        }
    }
}

/* A shell's pattern for all of a run's files also names these. */
static bool is_beside_events(const char *path)
{
    return strcmp(basename(path), "schema.sql") == 0 || strcmp(basename(path), NAMES_FILE) == 0;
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
        pair_with_info(plan);
        return true;
    }
    if (is_beside_events(path))
        return true;
    if (!S_ISREG(status.st_mode) || !part_from_name(basename(path), &part))
        return add_file(plan, path, open(path, O_RDONLY | O_CLOEXEC));
    part.size = (uint64_t)status.st_size;
    return add_part(plan, path, part);
}

static bool add_folder_of_info(plan_t *plan, const char *info_path)
{
    char *const copy = xstrdup(info_path);
    const bool fine = add_folder(plan, dirname(copy));
    free(copy);
    return fine;
}

typedef enum { JOB_IS_ABSENT, JOB_LACKS_KERNEL, JOB_HAS_KERNEL, JOB_IS_SNAPSHOT } job_state_t;

typedef struct {
    intern_t ids;
    VECTOR(job_state_t) states; /* by id */
} job_states_t;

static job_state_t *state_of_job(job_states_t *jobs, const cJSON *info)
{
    const uint32_t id = intern_printable(&jobs->ids, text_of(run_job(&(run_t){.info = info})));
    return id ? VECTOR_AT(&jobs->states, id) : NULL;
}

/* `parent` ends in a slash. */
static void add_companions_in(plan_t *plan, job_states_t *jobs, const char *parent)
{
    DIR *const listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *const folder = xprintf("%s%s", parent, entry->d_name), *const path = xprintf("%s/run.json", folder);
        const char *problem;
        cJSON *const info = entry->d_name[0] == '.' ? NULL : folder_read_info(path, &problem);
        job_state_t *const state = info_is_kernel(info) || snapshot_in(info) ? state_of_job(jobs, info) : NULL;
        const size_t known = plan->candidates.count;
        if (state && *state == JOB_IS_SNAPSHOT)
            add_run(plan, folder, NULL, false);
        if (state && *state == JOB_LACKS_KERNEL && info_is_kernel(info) && add_run(plan, folder, NULL, false) &&
            plan->candidates.count > known) {
            VECTOR_LAST(&plan->candidates)->is_companion = true;
            *state = JOB_HAS_KERNEL;
        }
        cJSON_Delete(info);
        free(path);
        free(folder);
    }
    if (listing)
        closedir(listing);
}

/* A job's kernel events are in a run of their own, beside the others. A snapshot's folder stands for all its runs. */
static void add_companions(plan_t *plan)
{
    job_states_t jobs = {0};
    intern_t parents = {0};
    for (size_t i = 0; i < plan->candidates.count; i++) {
        job_state_t *const state = state_of_job(&jobs, plan->candidates.items[i].info);
        if (state && snapshot_in(plan->candidates.items[i].info) && plan->candidates.items[i].source->whole_folder)
            *state = JOB_IS_SNAPSHOT;
        else if (state && *state < JOB_HAS_KERNEL)
            *state = info_is_kernel(plan->candidates.items[i].info) ? JOB_HAS_KERNEL : JOB_LACKS_KERNEL;
    }
    for (size_t i = 0; i < plan->candidates.count; i++) {
        const candidate_t *const candidate = &plan->candidates.items[i];
        const job_state_t *const state =
            candidate->is_folder && !candidate->was_found ? state_of_job(&jobs, candidate->info) : NULL;
        char *const real = state && (*state == JOB_LACKS_KERNEL || *state == JOB_IS_SNAPSHOT)
                               ? realpath(candidate->source->path, NULL)
                               : NULL;
        if (real)
            intern(&parents, real, (size_t)(basename(real) - real));
        free(real);
    }
    for (uint32_t parent = 1; parent <= parents.texts.count; parent++)
        add_companions_in(plan, &jobs, intern_text(&parents, parent));
    intern_free(&parents);
    intern_free(&jobs.ids);
    VECTOR_FREE(&jobs.states);
}

static bool is_fuller(const candidate_t *candidate, const candidate_t *other)
{
    const run_t run = {.info = candidate->info}, other_run = {.info = other->info};
    if (candidate->source->whole_folder != other->source->whole_folder)
        return candidate->source->whole_folder;
    if (candidate->source->parts.count != other->source->parts.count)
        return candidate->source->parts.count > other->source->parts.count;
    return run_number(&run, "totals.written", 0) > run_number(&other_run, "totals.written", 0);
}

static void discard(candidate_t *candidate)
{
    if (candidate->source)
        source_free(candidate->source);
    cJSON_Delete(candidate->info);
    free(candidate->info_path);
    free(candidate->name);
    *candidate = (candidate_t){0};
}

/* Of a run's copies, one may have been taken while it ran. Loose files may be different pieces of a run. */
static void discard_copies(plan_t *plan)
{
    intern_t identities = {0};
    VECTOR(candidate_t *) kept = {0};
    for (size_t i = 0; i < plan->candidates.count; i++) {
        candidate_t *copy = &plan->candidates.items[i];
        if (copy->source->parts.count)
            choose_parts(copy->source, copy->info);
        char *const identity = copy->is_folder ? run_identity(copy->info) : NULL;
        const uint32_t id = identity ? intern(&identities, identity, strlen(identity)) : 0;
        free(identity);
        candidate_t **const original = VECTOR_AT(&kept, id);
        if (!id || !*original) {
            *original = copy;
            continue;
        }
        if (is_fuller(copy, *original)) {
            candidate_t *const fuller = copy;
            copy = *original;
            *original = fuller;
        }
        catalog_note(&plan->job->catalog, "%s is left out, since it is the same run as %s", copy->source->path,
                     (*original)->source->path);
        discard(copy);
    }
    VECTOR_FREE(&kept);
    intern_free(&identities);
}

static void discard_other_snapshots(plan_t *plan)
{
    VECTOR(offer_t) offers = {0};
    for (size_t i = 0; i < plan->candidates.count; i++)
        VECTOR_PUSH(&offers, (offer_t){plan->candidates.items[i].name, plan->candidates.items[i].info, false});
    choose_among_snapshots(offers.items, offers.count, &plan->job->catalog);
    plan->candidates.count = 0;
    for (size_t i = 0; i < offers.count; i++) {
        if (offers.items[i].is_left_out)
            discard(&plan->candidates.items[i]);
        else
            plan->candidates.items[plan->candidates.count++] = plan->candidates.items[i];
    }
    VECTOR_FREE(&offers);
}

/* A file without run.json gets its runs from its lines. */
static bool admit(job_t *job, candidate_t *candidate, sources_t *sources)
{
    source_t *const source = candidate->source;
    cJSON *const info = candidate->info;
    candidate->source = NULL;
    candidate->info = NULL;
    VECTOR_PUSH(sources, source);
    if (!info && !source->parts.count)
        return true;
    run_ledger_t *const ledger = source->run = runs_add(&job->runs, text_of(candidate->name));
    ledger->run.is_companion = candidate->is_companion;
    ledger->was_found = candidate->was_found;
    ledger->has_parts = source->parts.count > 1;
    ledger->lacks_parts = note_missing_parts(source, &job->catalog) || candidate->lacks_parts;
    if (!info)
        return true;
    const bool is_usable = runs_describe(&job->runs, ledger, info, &job->catalog, candidate->info_path);
    ledger->folder = xstrdup(dirname(candidate->info_path));
    return is_usable;
}

bool plan_sources(job_t *job, char *const *paths, size_t count, sources_t *sources)
{
    plan_t plan = {job, .by_inode = MAP_OF(size_t)};
    bool fine = true;
    for (size_t i = 0; fine && i < count; i++)
        fine = add_path(&plan, paths[i]);
    const bool has_only_infos = plan.candidates.count == 0 && plan.info_path;
    for (size_t i = 0; fine && has_only_infos && i < count; i++)
        fine = is_beside_events(paths[i]) || add_folder_of_info(&plan, paths[i]);
    if (fine && plan.candidates.count == 0) {
        catalog_fail(&job->catalog, "there are no events to read; name a run's folder or its event files");
        fine = false;
    }
    if (fine) {
        pair_with_info(&plan);
        discard_other_snapshots(&plan);
        if (!job->shuns_companions)
            add_companions(&plan);
        discard_copies(&plan);
    }
    for (size_t i = 0; i < plan.candidates.count; i++) {
        fine = fine && (!plan.candidates.items[i].source || admit(job, &plan.candidates.items[i], sources));
        discard(&plan.candidates.items[i]);
    }
    runs_align(&job->runs);
    job->source_count = sources->count;
    VECTOR_FREE(&plan.candidates);
    map_free(&plan.by_inode);
    return fine;
}
