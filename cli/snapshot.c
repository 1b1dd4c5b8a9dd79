/* ticktrail snapshot */
#include "cli/commands.h"
#include "cli/control/private.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "Usage: ticktrail snapshot [--run RUN] [--socket PATH]\n"
    "Saves the window of a collector that was started with --keep-last, and prints the new folders once they are\n"
    "complete. If the usual collector has none to save, it asks your own `ticktrail run` and `profile` commands.\n\n"
    "  --run RUN        its name as `ticktrail status` lists it, such as app.0, or its pid (all of "
    "yours)\n" CLIENT_SOCKET_HELP;

int cmd_snapshot(int argc, char **argv)
{
    static const struct option options[] = {{"run", required_argument, NULL, 'r'},
                                            {"socket", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *run = NULL, *socket = NULL;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("snapshot", option, argv);
        *(option == 'r' ? &run : &socket) = optarg;
    }
    if (optind < argc)
        return cli_wrong_call("snapshot", "unexpected argument '%s'", argv[optind]);
    cJSON *const request = client_request("snapshot");
    if (run)
        cJSON_AddStringToObject(request, "run", run);
    cJSON *const replies = private_ask_too(socket, request);
    if (!replies)
        return CLI_FAILED;
    for (const cJSON *reply = replies->child; reply; reply = reply->next) {
        const cJSON *folder = NULL;
        cJSON_ArrayForEach(folder, cJSON_GetObjectItem(reply, "folders"))
        {
            if (cJSON_IsString(folder))
                puts(folder->valuestring);
        }
    }
    cJSON_Delete(replies);
    return CLI_OK;
}
