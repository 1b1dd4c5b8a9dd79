#include "base/alloc.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/control/client.h"
#include "cli/control/stitch.h"
#include "shm/schema.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES (256u << 10)
#define RETRY_MS 50
#define GO_ON (-1)

static const char help[] =
    "Usage: ticktrail tail [OPTION]...\n"
    "Prints the live stream as JSON Lines. It waits for a collector, and carries on when one restarts.\n\n"
    "  --run RUN        a run's name, such as app.0, or a program's\n"
    "  --type TYPE      an event type, such as work_end\n"
    "  --name NAME      a span, mark, gauge or request\n"
    "  --core RANGE     a number, or a range such as 2-5, 100-, '>=100' or '<8'\n"
    "  --vp RANGE\n"
    "  --arg RANGE\n"
    "  --wall           add `wall`, the time in UTC\n" CLIENT_SOCKET_HELP
    "\nRepeat a filter for alternatives; all but --name also take a list with commas. RUN and NAME may end in *.\n"
    "`lost` lines pass the filters, since the events that they stand for might have.\n";

typedef struct {
    tt_places_t places;
    int changes; /* inotify; kept open, because closing it takes many milliseconds */
    cJSON *request;
    uint64_t types;
    bool selects_by_field;
    stitch_t stitch;
    VECTOR(char) input;
} tail_t;

static int add_value(tail_t *tail, const char *key, const char *value)
{
    char type_text[64];
    uint64_t least, most;
    if (strcmp(key, "type") == 0) {
        const uint32_t type =
            tt_parse_squeeze(value, type_text, sizeof type_text) ? tt_type_from_text(type_text, strlen(type_text)) : 0;
        if (!type)
            return cli_wrong_call("tail",
                                  "no event type is called '%s'. There are work_start, work_end, begin, end, mark, "
                                  "value and more: see docs/formats.md",
                                  value);
        tail->types |= UINT64_C(1) << type;
        value = type_text;
    } else if (strcmp(key, "run") != 0) {
        tail->selects_by_field = true;
        if (strcmp(key, "name") != 0 && !tt_parse_range(value, &least, &most))
            return cli_wrong_call("tail", "--%s cannot be '%s': it takes a number, or a range such as 2-5 or 100-", key,
                                  value);
    }
    cJSON *const values = cJSON_GetObjectItem(tail->request, key);
    cJSON_AddItemToArray(values ? values : cJSON_AddArrayToObject(tail->request, key), cJSON_CreateString(value));
    return GO_ON;
}

static int add_filter(tail_t *tail, const char *key, char *values)
{
    int status = GO_ON;
    for (const char *value; status == GO_ON && (value = strsep(&values, strcmp(key, "name") == 0 ? "" : ","));)
        status = add_value(tail, key, value);
    return status;
}

static int parse(tail_t *tail, int argc, char **argv)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, 'f'},    {"type", required_argument, NULL, 'f'},
        {"name", required_argument, NULL, 'f'},   {"core", required_argument, NULL, 'f'},
        {"vp", required_argument, NULL, 'f'},     {"arg", required_argument, NULL, 'f'},
        {"socket", required_argument, NULL, 's'}, {"wall", no_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const char *socket = NULL;
    int status = GO_ON, index = 0;
    for (int option; status == GO_ON && (option = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (option == 'h')
            status = fputs(help, stdout) < 0;
        else if (option == 'f')
            status = add_filter(tail, options[index].name, optarg);
        else if (option == 'w')
            cJSON_AddTrueToObject(tail->request, "wall");
        else if (option == 's')
            socket = optarg;
        else
            status = cli_bad_option("tail", option, argv);
    }
    if (status == GO_ON && optind < argc)
        return cli_wrong_call("tail", "unexpected argument '%s'", argv[optind]);
    cJSON_AddTrueToObject(tail->request, "run_lines");
    tail->stitch.run_lines = tail->selects_by_field ? 0 : tail->types ? tail->types : UINT64_MAX;
    return status != GO_ON || client_find(socket, &tail->places) ? status : CLI_FAILED;
}

/* False once nobody reads our output, as after `| head`, even though we have nothing to write. */
static bool wait_for(int fd, int timeout_ms)
{
    struct pollfd polls[] = {{.fd = STDOUT_FILENO}, {.fd = fd, .events = POLLIN}};
    poll(polls, COUNT_OF(polls), timeout_ms);
    return polls[0].revents == 0;
}

/* Watches the socket's folder, so as to be there before a program that starts right after its collector. */
static int await_collector(const tail_t *tail, int *connection)
{
    const int changes = tail->changes;
    int status = GO_ON;
    for (bool said = false; status == GO_ON; said = true) {
        for (size_t i = 0; i < tail->places.count; i++) {
            struct sockaddr_un place = tail->places.address[i];
            inotify_add_watch(changes, dirname(place.sun_path), IN_CREATE | IN_MOVED_TO);
        }
        char events[4096];
        while (read(changes, events, sizeof events) > 0)
            continue;
        if ((*connection = client_connect(&tail->places)) >= 0)
            break;
        const char *const path = tail->places.address[0].sun_path;
        if (errno != ENOENT && errno != ECONNREFUSED && errno != EAGAIN)
            status = cli_fail("cannot reach the collector at %s: %s", path, strerror(errno));
        else if (!said)
            message("waiting for a collector at %s", path);
        if (status == GO_ON && !wait_for(changes, RETRY_MS))
            status = CLI_OK;
    }
    return status;
}

static int relay(tail_t *tail, int connection)
{
    for (tail->input.count = 0; wait_for(connection, -1);) {
        VECTOR_RESERVE(&tail->input, tail->input.count + READ_BYTES);
        const ssize_t length = recv(connection, tail->input.items + tail->input.count, READ_BYTES, MSG_DONTWAIT);
        if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
            return GO_ON;
        tail->input.count += length > 0 ? (size_t)length : 0;
        const size_t used = stitch_lines(&tail->stitch, tail->input.items, tail->input.count, stdout);
        memmove(tail->input.items, tail->input.items + used, tail->input.count -= used);
        if (fflush(stdout) != 0 || ferror(stdout)) {
            const int error = errno;
            clearerr(stdout);
            return error == EPIPE ? CLI_OK : cli_fail("cannot write the output: %s", strerror(error));
        }
    }
    return CLI_OK;
}

static int follow(tail_t *tail)
{
    int connection = -1, status = await_collector(tail, &connection);
    if (status != GO_ON)
        return status;
    cJSON *const reply = client_exchange(connection, tail->request);
    if (client_refusal(reply))
        status = cli_fail("the collector refused: %s", client_refusal(reply));
    else if (reply)
        status = relay(tail, connection);
    else if (!wait_for(-1, RETRY_MS / 10)) /* it was on its way out */
        status = CLI_OK;
    cJSON_Delete(reply);
    close(connection);
    return status;
}

int cmd_tail(int argc, char **argv)
{
    static char output[READ_BYTES];
    tail_t tail = {.changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK), .request = client_request("tail")};
    int status = parse(&tail, argc, argv);
    signal(SIGPIPE, SIG_IGN);
    if (status == GO_ON)
        setvbuf(stdout, output, _IOFBF, sizeof output);
    while (status == GO_ON)
        status = follow(&tail);
    cJSON_Delete(tail.request);
    stitch_free(&tail.stitch);
    VECTOR_FREE(&tail.input);
    return status;
}
