#include "cli/lake/lake.h"

#include "base/alloc.h"
#include "base/message.h"
#include "cli/lake/draft.h"
#include "cli/lake/survey.h"
#include "cli/lake/tables.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    size_t results[RUN_WAS_THERE + 1];
    size_t going;
} counts_t;

/* In a child, so that a run that exhausts the memory, or crashes a reader, cannot hold up those after it for ever. */
static bool write_apart(const draft_t *draft, char *folder, const paths_t *job)
{
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        exit(getppid() == parent && tables_write(draft, folder, job) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0) {
        message("cannot start a process to read %s: %s", folder, strerror(errno));
        return false;
    }
    if (WIFSIGNALED(status))
        message("the process that read %s died: %s", folder, strsignal(WTERMSIG(status)));
    return status == 0;
}

static addition_t add_run(const char *lake, const found_run_t *run, const paths_t *job)
{
    draft_t draft;
    addition_t result = RUN_FAILED;
    if (draft_open(&draft, lake) && write_apart(&draft, run->folder, job))
        result = draft_publish(&draft, lake, run->place);
    draft_close(&draft);
    if (result == RUN_FAILED)
        message("%s is not exported", run->folder);
    return result;
}

/* The kernel's run holds the functions of its whole job, so it waits for all of that. */
static void consider(const char *lake, const survey_t *survey, const found_run_t *run, counts_t *counts)
{
    paths_t job = {0};
    if (lake_holds(lake, run->place))
        counts->results[RUN_WAS_THERE]++;
    else if (!run->has_ended || (run->is_kernel && run->job && !survey_list_job(survey, run->job, &job)))
        counts->going++;
    else
        counts->results[add_run(lake, run, &job)]++;
    paths_free(&job);
}

static void print_counts(const char *lake, const counts_t *counts)
{
    const size_t *const results = counts->results;
    printf("added %zu run%s to %s", results[RUN_ADDED], results[RUN_ADDED] == 1 ? "" : "s", lake);
    if (results[RUN_WAS_THERE])
        printf("; %zu there already", results[RUN_WAS_THERE]);
    if (counts->going)
        printf("; %zu not ended yet", counts->going);
    if (results[RUN_FAILED])
        printf("; %zu failed", results[RUN_FAILED]);
    putchar('\n');
}

static bool is_a_run(const char *folder)
{
    char *const path = xprintf("%s/run.json", folder);
    const bool is_there = access(path, F_OK) == 0;
    free(path);
    return is_there;
}

bool lake_add(const char *lake, char *const *paths, size_t count)
{
    if (is_a_run(lake)) {
        message("%s is a run's folder. --out takes the lake's own", lake);
        return false;
    }
    if (!lake_prepare(lake))
        return false;
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error to clean up after */
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, a child's status would be lost */
    survey_t survey = {0};
    survey_make(&survey, paths, count);
    counts_t counts = {.results[RUN_FAILED] = survey.failures};
    for (size_t i = 0; i < survey.runs.count; i++)
        if (survey.runs.items[i].is_wanted)
            consider(lake, &survey, &survey.runs.items[i], &counts);
    survey_free(&survey);
    print_counts(lake, &counts);
    return counts.results[RUN_FAILED] == 0;
}
