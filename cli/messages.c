#include "cli/commands.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    message_v(format, arguments);
    va_end(arguments);
    return CLI_FAILED;
}

int cli_wrong_call(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    message_v(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try: ticktrail %s%s--help\n", command, *command ? " " : "");
    return CLI_WRONG_CALL;
}

int cli_bad_option(const char *command, int result, char *const *argv)
{
    if (result == ':')
        return cli_wrong_call(command, "%s needs a value", argv[optind - 1]);
    if (optopt > ' ' && argv[optind - 1][1] != '-')
        return cli_wrong_call(command, "unknown option -%c", optopt);
    return cli_wrong_call(command, "unknown option %s", argv[optind - 1]);
}

int cli_take_trigger(const char *command, tt_triggers_t *triggers, const char *rule)
{
    const char *const problem = tt_triggers_add(triggers, rule);
    return problem ? cli_wrong_call(command, "--trigger cannot be '%.100s': %s. Good ones are " TT_TRIGGER_EXAMPLES,
                                    rule, problem)
                   : CLI_OK;
}
