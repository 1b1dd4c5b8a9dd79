#include "cli/output/json/variance.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/output/text/variance.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] = "Usage: ticktrail variance [OPTIONS] INPUT...\n"
                           "Shows when, where and by how much the same work ran slower.\n\n" INPUT_HELP
                           "Live: ticktrail tail | ticktrail variance -\n\n"
                           "  --json               print one JSON object when the input ends\n"
                           "  --jsonl              print a JSON line as each incident begins and ends\n"
                           "  --threshold SHARE    slow means below this share of the usual speed (0.8)\n"
                           "  --min-duration TIME  the shortest incident (20ms)\n" WINDOW_HELP;

enum { IDLE_MS = 100 };

typedef struct {
    enum { AS_TEXT, AS_JSON, AS_JSONL } form;
    variance_options_t options;
    input_t *input;
} call_t;

static void announce(void *context, const incident_t *incident, bool ended)
{
    const call_t *const call = context;
    const bool live = input_is_live(call->input);
    if (call->form == AS_JSONL && (live || ended))
        incident_print_json(call->input, incident, ended);
    else if (call->form == AS_TEXT && live)
        incident_print_text(call->input, incident, ended);
    fflush(stdout);
}

static int take_option(call_t *call, int option, char **argv)
{
    char *end;
    switch (option) {
    case 'j':
    case 'l':
        call->form = option == 'j' ? AS_JSON : AS_JSONL;
        return CLI_OK;
    case 't':
        call->options.threshold = strtod(optarg, &end);
        if (*end || !(call->options.threshold > 0 && call->options.threshold < 1))
            return cli_wrong_call("variance", "--threshold takes a share between 0 and 1, such as 0.8, not '%s'",
                                  optarg);
        return CLI_OK;
    case 'd':
        if (!tt_parse_duration(optarg, &call->options.shortest_ns) || call->options.shortest_ns >> 60)
            return cli_wrong_call("variance", "--min-duration takes a time, such as 50ms, not '%s'", optarg);
        return CLI_OK;
    case OPTION_FROM:
    case OPTION_TO:
        return window_option("variance", option, optarg, &call->options.window);
    case 'h':
        fputs(help, stdout);
        return CLI_HELPED;
    default:
        return cli_bad_option("variance", option, argv);
    }
}

static input_status_t follow_stream(input_t *input, variance_t *variance)
{
    input_set_idle(input, IDLE_MS);
    const event_t *event;
    input_status_t status;
    while ((status = input_next(input, &event)) == INPUT_EVENT || status == INPUT_IDLE) {
        if (status == INPUT_EVENT)
            variance_add(variance, event);
        else
            variance_idle(variance);
    }
    return status;
}

static void take_event(void *variance, const event_t *event)
{
    variance_add(variance, event);
}

static int analyse(call_t *call)
{
    variance_t *const variance = variance_new(call->input, &call->options);
    const input_status_t status = input_is_stream(call->input) ? follow_stream(call->input, variance)
                                                               : relay_events(call->input, take_event, variance);
    if (status == INPUT_END) {
        variance_finish(variance);
        const variance_result_t *const result = variance_result(variance);
        if (call->form == AS_JSON)
            variance_print_json(call->input, result);
        else if (call->form == AS_TEXT)
            variance_print_text(call->input, result);
        else if (result->workload == WORKLOAD_NONE)
            message("there was no workload to compare; run without --jsonl to see how to get one");
    }
    variance_free(variance);
    return status == INPUT_END ? CLI_OK : CLI_FAILED;
}

int cmd_variance(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"jsonl", no_argument, NULL, 'l'},
                                            {"threshold", required_argument, NULL, 't'},
                                            {"min-duration", required_argument, NULL, 'd'},
                                            {"help", no_argument, NULL, 'h'},
                                            WINDOW_OPTIONS,
                                            {0}};
    call_t call = {.options = VARIANCE_DEFAULTS};
    call.options.announce = announce;
    call.options.context = &call;
    int status = CLI_OK;
    for (int option; status == CLI_OK && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;)
        status = take_option(&call, option, argv);
    if (status == CLI_OK)
        status = input_open_arguments("variance", argc, argv, &call.input);
    if (status == CLI_OK)
        status = analyse(&call);
    input_close(call.input);
    return status == CLI_HELPED ? CLI_OK : status;
}
