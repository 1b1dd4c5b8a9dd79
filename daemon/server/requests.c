#include "daemon/server/requests.h"

#include "base/alloc.h"
#include "base/parse.h"
#include "daemon/run/describe.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GRANTED "{\"ok\":true}"

static void reply(outbox_t *outbox, cJSON *document)
{
    char *const text = describe_print(document, false);
    outbox_put_line(outbox, text);
    free(text);
}

void request_refuse(outbox_t *outbox, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *const printable = text_printable(text, strlen(text));
    cJSON *const document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "error", printable);
    free(printable);
    reply(outbox, document);
}

static const char *text_of(const cJSON *request, const char *key)
{
    const char *const text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(request, key));
    return text ? text : "";
}

static reader_t *answer_tail(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox)
{
    live_t *const live = &server->runs.live;
    reader_t *const reader = xcalloc(1, sizeof *reader);
    *reader = (reader_t){.peer = *peer, .outbox = outbox};
    const char *const wrong_key = filter_parse(&reader->filter, request);
    if (wrong_key) {
        request_refuse(outbox, "the filter '%s' has a wrong value, or more than %d", wrong_key, FILTER_MOST_VALUES);
    } else if (!peer_allowance(peer->uid, server->options.readers,
                               (limit_t){live->reader_count, live_readers_of(live, peer->uid)})) {
        request_refuse(outbox, "too many live readers (see ticktraild --max-readers and --max-readers-per-user)");
        server->status.refusals++;
    } else {
        outbox_put_line(outbox, GRANTED);
        live_add_reader(live, reader);
        return reader;
    }
    filter_free(&reader->filter);
    free(reader);
    return NULL;
}

static bool is_called(const run_t *run, const peer_t *peer, const char *wanted)
{
    char name[RUN_NAME_BYTES + USER_NAME_BYTES];
    feed_name_for(&run->feed, peer, name, sizeof name);
    uint64_t pid = 0;
    return run->phase <= PHASE_FLOWING && peer_may_see(peer, run->peer.uid) && *wanted &&
           (!strcmp(wanted, name) || (tt_parse_count(wanted, &pid) && pid == (uint64_t)run->peer.pid));
}

static void answer_set(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox)
{
    const int detail = tt_parse_choice(text_of(request, "detail"), tt_detail_names, TT_DETAIL_NONE);
    run_t *run = server->runs.first;
    while (run && !is_called(run, peer, text_of(request, "run")))
        run = run->next;
    if (detail < 0) {
        request_refuse(outbox, "'detail' takes full, work, spans or off");
    } else if (!run) {
        request_refuse(outbox, "no run called '%s' is going on. `ticktrail status` lists them",
                       text_of(request, "run"));
    } else {
        source_set_detail(&run->source, (tt_detail_t)detail);
        run_wake(run);
        outbox_put_line(outbox, GRANTED);
    }
}

reader_t *request_answer(server_t *server, const char *text, const peer_t *peer, outbox_t *outbox)
{
    cJSON *const request = cJSON_ParseWithOpts(text, NULL, true);
    const char *const kind = text_of(request, "request");
    reader_t *reader = NULL;
    if (!cJSON_IsObject(request))
        request_refuse(outbox, "a request is one JSON object on one line");
    else if (!strcmp(kind, "tail"))
        reader = answer_tail(server, request, peer, outbox);
    else if (!strcmp(kind, "status"))
        reply(outbox, status_document(server, peer));
    else if (!strcmp(kind, "set"))
        answer_set(server, request, peer, outbox);
    else
        request_refuse(outbox, "unknown request '%s': ticktraild " TT_VERSION " knows tail, status and set", kind);
    cJSON_Delete(request);
    return reader;
}
