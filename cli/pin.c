/* ticktrail pin */
#include "shm/pin.h"
#include "analysis/read/folder.h"
#include "base/alloc.h"
#include "cli/commands.h"
#include "cli/control/client.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: ticktrail pin [--remove] [--socket PATH] RUN...\n"
    "Keeps runs from being removed by the collector's --max-disk, towards which they still count.\n"
    "RUN is a run's folder, or its name in the collector's output, such as app.3.\n\n"
    "  --remove         take the pin off again\n" CLIENT_SOCKET_HELP;

/* `info` is its run.json, or NULL. */
static bool ask_collector(const char *socket, const char *name, const cJSON *info, bool pins)
{
    cJSON *const request = client_request("pin");
    cJSON_AddStringToObject(request, "run", info ? json_text(info, "run") : name);
    cJSON_AddBoolToObject(request, "remove", !pins);
    if (info) {
        cJSON_AddStringToObject(request, "id", json_text(info, "id"));
        cJSON_AddNumberToObject(request, "uid", (double)json_count(info, "uid"));
    }
    cJSON *const reply = client_ask(socket, request);
    const bool is_granted = reply != NULL;
    cJSON_Delete(reply);
    return is_granted;
}

/* The system's collector owns its users' folders, so it sets their pins. */
static bool pin(const char *socket, const char *run, bool pins)
{
    const int folder = open(run, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 && errno == ENOENT && !strchr(run, '/'))
        return ask_collector(socket, run, NULL, pins);
    if (folder < 0)
        return !cli_fail("cannot open %s: %s", run, strerror(errno));
    char *const path = xprintf("%s/run.json", run);
    cJSON *const info = folder_read_info(path, &(const char *){NULL});
    free(path);
    const int error = info ? pin_set(folder, pins) : 0;
    bool is_done = info && !error;
    if (!info)
        cli_fail("%s is not a run's folder: it has no run.json that can be read", run);
    else if (error == EACCES)
        is_done = ask_collector(socket, run, info, pins);
    else if (error)
        cli_fail("cannot change the pin of %s: %s", run, strerror(error));
    cJSON_Delete(info);
    close(folder);
    return is_done;
}

int cmd_pin(int argc, char **argv)
{
    static const struct option options[] = {{"remove", no_argument, NULL, 'r'},
                                            {"socket", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *socket = NULL;
    bool pins = true, is_done = true;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == 'r')
            pins = false;
        else if (option == 's')
            socket = optarg;
        else
            return cli_bad_option("pin", option, argv);
    }
    if (optind == argc)
        return cli_wrong_call("pin", "pin needs a run, such as ticktrail-out/app.3");
    for (int i = optind; i < argc; i++)
        is_done &= pin(socket, argv[i], pins);
    return is_done ? CLI_OK : CLI_FAILED;
}
