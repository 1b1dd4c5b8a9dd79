#include "cli/arguments.h"

#include "analysis/read/jobs.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "shm/schema.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HINT_AFTER_MS 2000

int window_option(const char *command, int option, const char *value, window_t *window)
{
    const bool is_from = option == OPTION_FROM;
    if (!tt_parse_duration(value, is_from ? &window->from : &window->to))
        return cli_wrong_call(command, "--%s takes a time since the start, such as 250ms or 1.5s, not '%s'",
                              is_from ? "from" : "to", value);
    return window->from < window->to ? CLI_OK : cli_wrong_call(command, "--to must be later than --from");
}

static input_t *open_standard_input(void)
{
    static char *const paths[] = {"-"};
    return input_open(paths, 1);
}

/* A pipe that is quiet may have a slow writer, so only its end tells that it is empty. */
static bool pipe_is_empty(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, HINT_AFTER_MS) == 0) {
        message("waiting for events on standard input. For the latest job instead, add </dev/null");
        poll(&input, 1, -1);
    }
    int bytes = 0;
    return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes == 0;
}

static input_t *open_job(const stored_job_t *job, const char *why)
{
    char *const command = stored_job_command(job);
    message("%sreading the latest job in " TT_DEFAULT_OUT ", of %s: %s", why, stored_job_date(job).text, command);
    free(command);
    /* From the folder, the reader takes the latest snapshot and names the others. */
    return job->snapshot ? input_open(&(char *){TT_DEFAULT_OUT}, 1) : input_open(job->runs.items, job->runs.count);
}

static int open_by_default(const char *command, input_t **input)
{
    struct stat status;
    const bool is_redirected = fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
    stored_jobs_t jobs = {0};
    const bool may_be_job = !is_redirected || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (may_be_job && !jobs_find(TT_DEFAULT_OUT, &jobs) && !is_redirected && errno != ENOENT)
        return cli_fail("cannot read " TT_DEFAULT_OUT ": %s", strerror(errno));
    if (!jobs.count && !is_redirected)
        return cli_wrong_call(command, "there is no job in " TT_DEFAULT_OUT
                                       ": name a run's folder, an event file, or - for standard input");
    if (jobs.count && (!is_redirected || pipe_is_empty()))
        *input = open_job(VECTOR_LAST(&jobs), is_redirected ? "standard input is empty; " : "");
    else
        *input = open_standard_input();
    jobs_free(&jobs);
    return *input ? CLI_OK : CLI_FAILED;
}

int input_open_arguments(const char *command, int argc, char **argv, input_t **input)
{
    if (optind >= argc)
        return open_by_default(command, input);
    *input = input_open(argv + optind, (size_t)(argc - optind));
    return *input ? CLI_OK : CLI_FAILED;
}
