#include "base/parse.h"
#include "cli/commands.h"
#include "cli/control/client.h"
#include "shm/schema.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] = "Usage: ticktrail set --run RUN --detail LEVEL [--socket PATH]\n"
                           "Changes how much a running program records, with no restart.\n\n"
                           "  --run RUN        its name as `ticktrail status` lists it, such as app.0, or its pid\n"
                           "  --detail LEVEL   full, work, spans or off\n" CLIENT_SOCKET_HELP;

int cmd_set(int argc, char **argv)
{
    static const struct option options[] = {{"run", required_argument, NULL, 'r'},
                                            {"detail", required_argument, NULL, 'd'},
                                            {"socket", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *run = NULL, *detail = NULL, *socket = NULL;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("set", option, argv);
        *(option == 'r' ? &run : option == 'd' ? &detail : &socket) = optarg;
    }
    if (optind < argc)
        return cli_wrong_call("set", "unexpected argument '%s'", argv[optind]);
    if (!run || !detail)
        return cli_wrong_call("set", "set needs both --run and --detail");
    if (tt_parse_choice(detail, tt_detail_names, TT_DETAIL_NONE) < 0)
        return cli_wrong_call("set", "--detail cannot be '%s': it takes full, work, spans or off", detail);
    cJSON *const request = client_request("set");
    cJSON_AddStringToObject(request, "run", run);
    cJSON_AddStringToObject(request, "detail", detail);
    cJSON *const reply = client_ask(socket, request);
    const int status = reply ? CLI_OK : CLI_FAILED;
    cJSON_Delete(reply);
    return status;
}
