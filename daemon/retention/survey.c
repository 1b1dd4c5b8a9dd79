#include "daemon/retention/survey.h"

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

static bool has_ended(const cJSON *document)
{
    return strcmp(document_text(document, "state"), run_outcome_names[RUN_RUNNING]) != 0;
}

static bool is_recent(int folder)
{
    struct stat status;
    return fstatat(folder, "run.json", &status, 0) != 0 || time(NULL) - status.st_mtime < OUT_OF_SIGHT_PATIENCE_S;
}

static bool is_resumable(const cJSON *document)
{
    return cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(document, "resumable"));
}

static bool may_continue(const survey_t *survey, int folder, const cJSON *document)
{
    if (!is_resumable(document))
        return false;
    const process_fate_t fate = origin_process_fate(&survey->runs->origin, document);
    return fate == PROCESS_ALIVE || (fate == PROCESS_OUT_OF_SIGHT && is_recent(folder));
}

static void consider_recovery(survey_t *survey, int folder, const cJSON *document, bool is_given_up)
{
    survey->saw_open_run = true;
    const process_fate_t fate = is_given_up ? PROCESS_GONE : origin_process_fate(&survey->runs->origin, document);
    if (!survey->recovery && fate != PROCESS_ALIVE)
        survey->recovery = recovery_begin(folder, document, fate == PROCESS_OUT_OF_SIGHT);
}

static void look_after(survey_t *survey, int folder, const char *name, const cJSON *document)
{
    const char *const id = document_text(document, "id");
    const uid_t uid = (uid_t)document_count(document, "uid");
    const origin_t *const origin = &survey->runs->origin;
    const bool is_open = !has_ended(document) || is_resumable(document);
    const run_t *const run = runs_find_id(survey->runs, id, uid);
    const bool is_snapshot = origin_is_snapshot(document); /* nobody continues one, and its writer holds a lock */
    const bool is_adopted = is_open && !run && !is_snapshot && origin_has_our_socket(origin, document) &&
                            survey->adopt(survey->owner, document);
    /* A run that could not continue these files has started another folder. */
    const bool is_in_use = run && !strcmp(run->at->name, name), has_moved = run && !is_in_use;
    if (is_adopted)
        survey->saw_open_run = true;
    else if (!is_in_use && !has_ended(document))
        consider_recovery(survey, folder, document, has_moved || is_snapshot);
    else if (!run && is_open && origin_process_fate(origin, document) == PROCESS_GONE)
        survey->unknown_runs += recovery_give_up_on(folder, document);
    if (!survey->runs->options->max_disk || origin_is_private(document))
        return;
    char path[2 * NAME_MAX + 2];
    snprintf(path, sizeof path, "%s%s%s", survey->user_folder ? survey->user : "", survey->user_folder ? "/" : "",
             name);
    const bool is_over = !is_adopted && has_ended(document) && (has_moved || !may_continue(survey, folder, document));
    cap_measure(&survey->cap, folder, path, document, is_in_use ? run : NULL, is_over);
}

static void visit_run(survey_t *survey, int folder, const char *name)
{
    struct stat status;
    const bool is_ours = fstat(folder, &status) == 0 && status.st_uid == geteuid();
    cJSON *const document = is_ours ? folder_read_json(folder, "run.json") : NULL;
    if (origin_is_here(document, name))
        look_after(survey, folder, name, document);
    cJSON_Delete(document);
}

/* Visits one entry. Returns whether there are more. */
static bool walk(survey_t *survey)
{
    DIR *const listing = survey->user_folder ? survey->user_folder : survey->output;
    const struct dirent *const entry = readdir(listing);
    if (!entry && !survey->user_folder)
        return false;
    if (!entry) {
        closedir(survey->user_folder);
        survey->user_folder = NULL;
        return true;
    }
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW;
    const int folder = entry->d_name[0] == '.' ? -1 : openat(dirfd(listing), entry->d_name, flags);
    if (folder < 0)
        return true;
    if (survey->runs->options->per_user && !survey->user_folder) {
        snprintf(survey->user, sizeof survey->user, "%s", entry->d_name);
        survey->user_folder = parts_list(folder);
    } else {
        visit_run(survey, folder, entry->d_name);
    }
    close(folder);
    return true;
}

static void drop_recovery(survey_t *survey)
{
    recovery_free(survey->recovery);
    survey->recovery = NULL;
}

static void step_recovery(survey_t *survey)
{
    if (recovery_step(survey->recovery))
        return;
    survey->unknown_runs += recovery_gave_up(survey->recovery);
    drop_recovery(survey);
}

void survey_let_go(survey_t *survey, const char *run_id)
{
    if (survey->recovery && !strcmp(recovery_run_id(survey->recovery), run_id))
        drop_recovery(survey);
    cap_spare(&survey->cap, run_id);
}

static void begin(survey_t *survey, uint64_t now_ns)
{
    survey->output = opendir(survey->runs->options->out);
    survey->due_ns = survey->cap_due_ns = now_ns + WATCHFUL_PERIOD_NS; /* if that failed */
    survey->is_walking = true;
    survey->saw_open_run = false;
    survey->busy_ns = 0;
    cap_begin_survey(&survey->cap);
    if (!survey->output)
        cap_grant_room(&survey->cap);
}

static void end(survey_t *survey, uint64_t now_ns)
{
    closedir(survey->output);
    survey->output = NULL;
    cap_grant_room(&survey->cap);
    const uint64_t period = survey->saw_open_run ? WATCHFUL_PERIOD_NS : CALM_PERIOD_NS;
    survey->due_ns = now_ns + period + survey->busy_ns * REST_PER_WORK;
    survey->cap_due_ns = cap_is_near(&survey->cap) ? now_ns + STUCK_PERIOD_NS + survey->busy_ns : now_ns;
}

static void advance(survey_t *survey)
{
    if (!survey->is_walking) {
        if (!cap_step(&survey->cap, dirfd(survey->output)))
            end(survey, tt_host_ns());
    } else if (!(survey->is_walking = walk(survey))) {
        cap_end_survey(&survey->cap);
    }
}

static uint64_t next_survey(const survey_t *survey)
{
    if (cap_awaits_survey(&survey->cap))
        return 0;
    /* What cannot be removed may keep it near the cap for days. */
    const uint64_t for_cap = cap_is_filling(&survey->cap)
                                 ? survey->cap_due_ns
                                 : survey->cap_due_ns + WATCHFUL_PERIOD_NS + survey->busy_ns * REST_PER_WORK;
    return cap_is_near(&survey->cap) && for_cap < survey->due_ns ? for_cap : survey->due_ns;
}

uint64_t survey_step(survey_t *survey, uint64_t now_ns)
{
    if (survey->runs->options->is_private || !survey->runs->options->formats)
        return UINT64_MAX;
    const bool may_go_on = cap_share_room(&survey->cap);
    if (!survey->output && now_ns >= next_survey(survey))
        begin(survey, now_ns);
    if (!survey->output && !survey->recovery)
        return may_go_on ? 0 : next_survey(survey);
    /* The walk waits for a recovery, so that it can start the next, unless the cap cannot wait. */
    for (uint64_t at = tt_host_ns(), until = at + SLICE_NS; (survey->output || survey->recovery) && at < until;) {
        const bool is_recovering = survey->recovery && (!survey->output || !cap_is_near(&survey->cap));
        is_recovering ? step_recovery(survey) : advance(survey);
        const uint64_t after = tt_host_ns();
        survey->busy_ns += is_recovering ? 0 : after - at;
        at = after;
    }
    return 0;
}
