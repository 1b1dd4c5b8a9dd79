/* ticktrail profile */
#include "base/alloc.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/launching.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail profile [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "   or: ticktrail profile [OPTION]... --pid N\n"
    "Records any program through the kernel, prints the report on standard error, and exits with the command's\n"
    "status. Unless you name adapters, it takes those that help and change nothing for the program.\n\n"
    "  --pid N          a running process, its threads and new children, until --duration or Ctrl-C\n"
    "  --format LIST    csv (the default), jsonl, parquet, or several with commas\n" LAUNCHING_HELP;

/* Standard output is the command's. */
static int report_on_standard_error(const paths_t *runs)
{
    char **const arguments = xcalloc(runs->count + 3, sizeof *arguments);
    arguments[0] = "report";
    arguments[1] = "--";
    memcpy(arguments + 2, runs->items, runs->count * sizeof *arguments);
    signal(SIGPIPE, SIG_IGN); /* a reader that has had enough must not change the exit status */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    optind = 0;
    const int status = cmd_report((int)runs->count + 2, arguments);
    fflush(stdout);
    clearerr(stdout);
    free(arguments);
    return status;
}

int cmd_profile(int argc, char **argv)
{
    job_plan_t plan = {.out = TT_DEFAULT_OUT, .format = "csv", .kernel = true, .is_profile = true};
    const int status = launching_parse(argc, argv, help, &plan);
    if (status != CLI_OK)
        return status == CLI_HELPED ? CLI_OK : status;
    job_outcome_t outcome = jobs_run(&plan);
    const bool has_reported =
        outcome.runs.count && user_become(&plan.user) && report_on_standard_error(&outcome.runs) == CLI_OK;
    if (plan.pid && !has_reported)
        outcome.status = CLI_FAILED;
    return job_outcome_end(&outcome);
}
