#include "cli/arguments.h"

#include "base/parse.h"
#include "cli/commands.h"

#include <sys/stat.h>
#include <unistd.h>

int window_option(const char *command, int option, const char *value, window_t *window)
{
    const bool is_from = option == OPTION_FROM;
    if (!tt_parse_duration(value, is_from ? &window->from : &window->to))
        return cli_wrong_call(command, "--%s takes a time since the start, such as 250ms or 1.5s, not '%s'",
                              is_from ? "from" : "to", value);
    return window->from < window->to ? CLI_OK : cli_wrong_call(command, "--to must be later than --from");
}

static bool stdin_has_data(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

int input_open_arguments(const char *command, int argc, char **argv, input_t **input)
{
    static char *const standard_input[] = {"-"};
    if (optind >= argc && !stdin_has_data())
        return cli_wrong_call(command, "name a run's folder, an event file, or - for standard input");
    *input = optind < argc ? input_open(argv + optind, (size_t)(argc - optind)) : input_open(standard_input, 1);
    return *input ? CLI_OK : CLI_FAILED;
}
