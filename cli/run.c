/* ticktrail run */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/launching.h"

static const char help[] =
    "Usage: ticktrail run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Traces a command and its children with a collector of their own, and exits with the command's status\n"
    "once the files are complete. A full ring makes the program wait, unless TICKTRAIL_ON_FULL=drop.\n\n"
    "  --kernel         also record switches, wake-ups and sampled stacks, of any program\n"
    "  --format LIST    csv, jsonl, parquet, several with commas (csv,jsonl), or none\n" LAUNCHING_HELP;

int cmd_run(int argc, char **argv)
{
    job_plan_t plan = {.out = TT_DEFAULT_OUT, .format = "csv,jsonl"};
    const int status = launching_parse(argc, argv, help, &plan);
    if (status != CLI_OK)
        return status == CLI_HELPED ? CLI_OK : status;
    job_outcome_t outcome = jobs_run(&plan);
    return job_outcome_end(&outcome);
}
