#include "cli/launching.h"

#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/launch/adapt.h"

#include <stdio.h>
#include <string.h>

#define LEAST_MAX_SIZE (16u << 10)
#define MOST_RATE_HZ 100000
#define MOST_REPEATS 1000000

typedef struct {
    const char *name, *user;
    job_plan_t *plan;
    tt_keep_t keep;
} call_t;

static int take_count(const call_t *call, const char *flag, uint32_t most, uint32_t *count)
{
    uint64_t value = 0;
    if (!tt_parse_count(optarg, &value) || !value || value > most)
        return cli_wrong_call(call->name, "%s cannot be '%s': it takes a number from 1 to %u", flag, optarg, most);
    *count = (uint32_t)value;
    return CLI_OK;
}

static int take_time(const call_t *call, const char *flag, uint64_t least, uint64_t *ns)
{
    return tt_parse_duration(optarg, ns) && *ns >= least && *ns >> 62 == 0
               ? CLI_OK
               : cli_wrong_call(call->name, "%s cannot be '%s': it takes a time, such as 2s or 500ms", flag, optarg);
}

static int take_format(const call_t *call)
{
    uint32_t formats = 0;
    if (!tt_parse_formats(optarg, &formats))
        return cli_wrong_call(call->name,
                              "--format cannot be '%s': it takes csv, jsonl and parquet, with commas, or none", optarg);
    call->plan->format = formats ? optarg : "none";
    return formats || !call->plan->is_profile ? CLI_OK
                                              : cli_wrong_call(call->name, "--format none leaves nothing to report on");
}

static int take_pid(const call_t *call)
{
    if (!call->plan->is_profile)
        return cli_wrong_call(call->name, "run starts a command. For a running process: ticktrail profile --pid N");
    uint32_t pid = 0;
    const int status = take_count(call, "--pid", INT32_MAX, &pid);
    call->plan->pid = (pid_t)pid;
    return status;
}

static int take_keep_last(call_t *call)
{
    call->plan->keep_last = optarg;
    return tt_parse_keep(optarg, &call->keep)
               ? CLI_OK
               : cli_wrong_call(call->name, "--keep-last cannot be '%s': it takes " TT_KEEP_EXAMPLES, optarg);
}

static int take_option(call_t *call, int option, char **argv)
{
    job_plan_t *const plan = call->plan;
    switch (option) {
    case 'o':
        plan->out = optarg;
        return *optarg ? CLI_OK : cli_wrong_call(call->name, "--out needs a folder");
    case 'f':
        return take_format(call);
    case 'w':
        return take_time(call, "--delay", 0, &plan->delay_ns);
    case 'd':
        return take_time(call, "--duration", 1, &plan->duration_ns);
    case 'm':
        return tt_parse_size(optarg, &plan->max_bytes) && plan->max_bytes >= LEAST_MAX_SIZE
                   ? CLI_OK
                   : cli_wrong_call(call->name, "--max-size cannot be '%s': it takes a size from 16K up, such as 500M",
                                    optarg);
    case 'r':
        return take_count(call, "--rate", MOST_RATE_HZ, &plan->rate_hz);
    case 'n':
        return take_count(call, "--repeat", MOST_REPEATS, &plan->repeat);
    case 'p':
        return take_pid(call);
    case 'K':
        return take_keep_last(call);
    case 't':
        return cli_take_trigger(call->name, &plan->triggers, optarg);
    case 'k':
        plan->kernel = true;
        return CLI_OK;
    case 'u':
        call->user = optarg;
        return CLI_OK;
    case ADAPT_PTHREAD:
    case ADAPT_OPENMP:
    case ADAPT_MPI:
        plan->adapters |= (unsigned)option;
        return CLI_OK;
    default:
        return cli_bad_option(call->name, option, argv);
    }
}

static int check(const call_t *call)
{
    const job_plan_t *const plan = call->plan;
    if (!plan->command && !plan->pid)
        return cli_wrong_call(call->name, "%s needs a command to trace%s", call->name,
                              plan->is_profile ? ", or --pid" : "");
    if (plan->command && plan->pid)
        return cli_wrong_call(call->name, "give either --pid or a command, not also %s", plan->command[0]);
    if (plan->pid && plan->adapters)
        return cli_wrong_call(call->name, "an adapter cannot be loaded into a process that is running already");
    if (plan->pid && plan->repeat && !plan->duration_ns)
        return cli_wrong_call(call->name, "--repeat with --pid needs --duration");
    if (plan->rate_hz && !plan->kernel)
        return cli_wrong_call(call->name, "--rate needs --kernel, which takes the samples");
    const char *const conflict = tt_keep_conflict(call->keep, &plan->triggers, strcmp(plan->format, "none") != 0);
    return conflict ? cli_wrong_call(call->name, "%s", conflict) : CLI_OK;
}

int launching_parse(int argc, char **argv, const char *help, job_plan_t *plan)
{
    static const struct option options[] = {{"out", required_argument, NULL, 'o'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"delay", required_argument, NULL, 'w'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"max-size", required_argument, NULL, 'm'},
                                            {"keep-last", required_argument, NULL, 'K'},
                                            {"trigger", required_argument, NULL, 't'},
                                            {"rate", required_argument, NULL, 'r'},
                                            {"repeat", required_argument, NULL, 'n'},
                                            {"pid", required_argument, NULL, 'p'},
                                            {"user", required_argument, NULL, 'u'},
                                            {"kernel", no_argument, NULL, 'k'},
                                            {"pthread", no_argument, NULL, ADAPT_PTHREAD},
                                            {"openmp", no_argument, NULL, ADAPT_OPENMP},
                                            {"mpi", no_argument, NULL, ADAPT_MPI},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    call_t call = {.name = argv[0], .plan = plan};
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_HELPED;
        }
        if (take_option(&call, option, argv) != CLI_OK)
            return CLI_WRONG_CALL;
    }
    plan->command = optind < argc ? argv + optind : NULL;
    if (check(&call) != CLI_OK)
        return CLI_WRONG_CALL;
    if (call.user)
        return user_find(call.user, &plan->user) ? CLI_OK : CLI_FAILED;
    if (plan->kernel)
        plan->user = user_of_sudo();
    return CLI_OK;
}
