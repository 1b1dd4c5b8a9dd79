/* ticktrail set */
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/control/private.h"
#include "shm/schema.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "Usage: ticktrail set [--run RUN] [--detail LEVEL] [--trigger RULE]... [--socket PATH]\n"
    "Changes how much a running program records, or what triggers a snapshot of it, with no restart.\n\n"
    "  --run RUN        its name as `ticktrail status` lists it, such as app.0, or its pid\n"
    "  --detail LEVEL   full, work, spans or off\n"
    "  --trigger RULE   replaces its triggers, as on `run`; `none` removes them. Without --run, those of all your\n"
    "                   runs, and of future ones if the collector is yours\n" CLIENT_SOCKET_HELP;

static void add_triggers(cJSON *request, const tt_triggers_t *triggers)
{
    cJSON *const rules = cJSON_AddArrayToObject(request, "triggers");
    for (uint32_t i = 0; i < triggers->count; i++)
        cJSON_AddItemToArray(rules, cJSON_CreateString(triggers->items[i].rule));
}

int cmd_set(int argc, char **argv)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, 'r'},     {"detail", required_argument, NULL, 'd'},
        {"trigger", required_argument, NULL, 't'}, {"socket", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0}};
    const char *run = NULL, *detail = NULL, *rule = NULL, *socket = NULL;
    tt_triggers_t triggers = {0};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("set", option, argv);
        if (option == 't' && cli_take_trigger("set", &triggers, optarg) != CLI_OK)
            return CLI_WRONG_CALL;
        *(option == 'r' ? &run : option == 'd' ? &detail : option == 't' ? &rule : &socket) = optarg;
    }
    if (optind < argc)
        return cli_wrong_call("set", "unexpected argument '%s'", argv[optind]);
    if (detail ? !run : !rule)
        return cli_wrong_call("set", "set needs both --run and --detail, or --trigger");
    if (detail && tt_parse_choice(detail, tt_detail_names, TT_DETAIL_NONE) < 0)
        return cli_wrong_call("set", "--detail cannot be '%s': it takes full, work, spans or off", detail);
    cJSON *const request = client_request("set");
    if (run)
        cJSON_AddStringToObject(request, "run", run);
    if (detail)
        cJSON_AddStringToObject(request, "detail", detail);
    if (rule)
        add_triggers(request, &triggers);
    cJSON *const replies = rule ? private_ask_too(socket, request) : client_ask(socket, request);
    const int status = replies ? CLI_OK : CLI_FAILED;
    cJSON_Delete(replies);
    return status;
}
