#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *summary;
    int (*function)(int argc, char **argv);
} command_t;

#define COMMAND_ROW(name, summary) {#name, summary, cmd_##name},
static const command_t commands[] = {CLI_COMMANDS(COMMAND_ROW){NULL, NULL, NULL}};

static void print_help(FILE *out)
{
    fputs("Usage: ticktrail COMMAND [OPTION]...\nShows where a parallel program's time goes.\n\n", out);
    for (const command_t *command = commands; command->name; command++)
        fprintf(out, "  %-10s%s\n", command->name, command->summary);
    fputs("\n`ticktrail COMMAND --help` describes one; `ticktrail --version` prints the version.\n", out);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return CLI_WRONG_CALL;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0 && argv[2][0] != '-')
        return dispatch(3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return CLI_OK;
    }
    if (strcmp(argv[1], "--version") == 0 || (argc == 3 && strcmp(argv[2], "--version") == 0)) {
        puts("ticktrail " TT_VERSION);
        return CLI_OK;
    }
    for (const command_t *command = commands; command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->function(argc - 1, argv + 1);
    return cli_wrong_call("", "unknown command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
    program_invocation_short_name = "ticktrail"; /* for message(), also under another file name */
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return errno == EPIPE ? status : cli_fail("cannot write the output: %s", strerror(errno));
    return status;
}
