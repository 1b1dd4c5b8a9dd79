#include "daemon/keep/survey.h"

#include "daemon/keep/cap.h"
#include "daemon/keep/origin.h"
#include "daemon/keep/salvage.h"
#include "daemon/runs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_NS (2 * TT_NS_PER_MS)
#define CALM_PERIOD_NS (60 * TT_NS_PER_S)
#define WATCHFUL_PERIOD_NS TT_NS_PER_S /* while a run waits for its process to come back or to end */
#define STUCK_PERIOD_NS (20 * TT_NS_PER_MS)
#define REST_PER_WORK 50
#define OUT_OF_SIGHT_PATIENCE_S (24 * 3600)

static DIR *output, *user_folder;
static char user[NAME_MAX + 1];
static bool is_walking, saw_open_run;
static salvage_t *salvage;
static uint64_t due_ns, cap_due_ns, busy_ns;

static bool has_ended(const cJSON *document)
{
    return strcmp(document_text(document, "state"), run_state_names[RUN_RUNNING]) != 0;
}

static bool is_recent(int folder)
{
    struct stat status;
    return fstatat(folder, "run.json", &status, 0) != 0 || time(NULL) - status.st_mtime < OUT_OF_SIGHT_PATIENCE_S;
}

static bool may_continue(int folder, const cJSON *document)
{
    if (!cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(document, "resumable")))
        return false;
    const process_fate_t fate = origin_process_fate(document);
    return fate == PROCESS_ALIVE || (fate == PROCESS_OUT_OF_SIGHT && is_recent(folder));
}

static void consider_salvage(int folder, const cJSON *document, bool has_moved)
{
    saw_open_run = true;
    const process_fate_t fate = has_moved ? PROCESS_GONE : origin_process_fate(document);
    if (!salvage && fate != PROCESS_ALIVE)
        salvage = salvage_begin(folder, document, fate == PROCESS_OUT_OF_SIGHT);
}

static void look_after(int folder, const char *name, const cJSON *document)
{
    const char *const id = document_text(document, "id");
    const double uid = document_number(document, "uid");
    const run_t *const run = uid >= 0 && uid <= UINT32_MAX ? runs_find_id(id, (uid_t)uid) : NULL;
    /* A run that could not continue these files has started another folder. */
    const bool is_in_use = run && !strcmp(run->at->name, name), has_moved = run && !is_in_use;
    if (!is_in_use && !has_ended(document))
        consider_salvage(folder, document, has_moved);
    if (!options.max_disk || origin_is_private(document))
        return;
    char path[2 * NAME_MAX + 2];
    snprintf(path, sizeof path, "%s%s%s", user_folder ? user : "", user_folder ? "/" : "", name);
    const bool is_over = has_ended(document) && (has_moved || !may_continue(folder, document));
    cap_measure(folder, path, id, is_in_use ? run : NULL, is_over);
}

static void visit_run(int folder, const char *name)
{
    struct stat status;
    const bool is_ours = fstat(folder, &status) == 0 && status.st_uid == geteuid();
    cJSON *const document = is_ours ? folder_read_json(folder, "run.json") : NULL;
    if (origin_is_here(document, name))
        look_after(folder, name, document);
    cJSON_Delete(document);
}

/* Visits one entry. Returns whether there are more. */
static bool walk(void)
{
    DIR *const listing = user_folder ? user_folder : output;
    const struct dirent *const entry = readdir(listing);
    if (!entry && !user_folder)
        return false;
    if (!entry) {
        closedir(user_folder);
        user_folder = NULL;
        return true;
    }
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW;
    const int folder = entry->d_name[0] == '.' ? -1 : openat(dirfd(listing), entry->d_name, flags);
    if (folder < 0)
        return true;
    if (options.per_user && !user_folder) {
        snprintf(user, sizeof user, "%s", entry->d_name);
        user_folder = parts_list(folder);
    } else {
        visit_run(folder, entry->d_name);
    }
    close(folder);
    return true;
}

static void drop_salvage(void)
{
    salvage_free(salvage);
    salvage = NULL;
}

static void step_salvage(void)
{
    if (!salvage_step(salvage))
        drop_salvage();
}

void survey_let_go(const char *run_id)
{
    if (salvage && !strcmp(salvage_run_id(salvage), run_id))
        drop_salvage();
    cap_spare(run_id);
}

static void begin(uint64_t now_ns)
{
    output = opendir(options.out);
    due_ns = cap_due_ns = now_ns + WATCHFUL_PERIOD_NS; /* if that failed */
    is_walking = true;
    saw_open_run = false;
    busy_ns = 0;
    cap_begin_survey();
}

static void end(uint64_t now_ns)
{
    closedir(output);
    output = NULL;
    const uint64_t period = saw_open_run ? WATCHFUL_PERIOD_NS : CALM_PERIOD_NS;
    due_ns = now_ns + period + busy_ns * REST_PER_WORK;
    cap_due_ns = cap_is_near() ? now_ns + STUCK_PERIOD_NS + busy_ns : now_ns;
}

static void advance(void)
{
    if (!is_walking) {
        if (!cap_step(dirfd(output)))
            end(tt_host_ns());
    } else if (!(is_walking = walk())) {
        cap_end_survey();
    }
}

static uint64_t next_survey(void)
{
    /* What cannot be removed may keep it near the cap for days. */
    const uint64_t for_cap = cap_is_filling() ? cap_due_ns : cap_due_ns + WATCHFUL_PERIOD_NS + busy_ns * REST_PER_WORK;
    return cap_is_near() && for_cap < due_ns ? for_cap : due_ns;
}

uint64_t survey_step(uint64_t now_ns)
{
    if (options.is_private || !options.formats)
        return UINT64_MAX;
    if (!output && now_ns >= next_survey())
        begin(now_ns);
    if (!output && !salvage)
        return next_survey();
    /* The walk waits for a salvage, so that it can start the next, unless the cap cannot wait. */
    for (uint64_t at = tt_host_ns(), until = at + SLICE_NS; (output || salvage) && at < until;) {
        const bool is_salvaging = salvage && (!output || !cap_is_near());
        is_salvaging ? step_salvage() : advance();
        const uint64_t after = tt_host_ns();
        busy_ns += is_salvaging ? 0 : after - at;
        at = after;
    }
    return 0;
}
