#include "daemon/server/requests.h"

#include "base/alloc.h"
#include "daemon/run/describe.h"
#include "daemon/server/orders.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void request_reply(outbox_t *outbox, cJSON *document)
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
    request_reply(outbox, document);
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
        outbox_put_line(outbox, REQUEST_GRANTED);
        live_add_reader(live, reader);
        return reader;
    }
    filter_free(&reader->filter);
    free(reader);
    return NULL;
}

answer_t request_answer(server_t *server, const char *text, const peer_t *peer, outbox_t *outbox)
{
    cJSON *const request = cJSON_ParseWithOpts(text, NULL, true);
    const char *const kind = document_text(request, "request");
    answer_t answer = {0};
    if (!cJSON_IsObject(request))
        request_refuse(outbox, "a request is one JSON object on one line");
    else if (!strcmp(kind, "tail"))
        answer.reader = answer_tail(server, request, peer, outbox);
    else if (!strcmp(kind, "status"))
        request_reply(outbox, status_document(server, peer));
    else if (!strcmp(kind, "set"))
        order_set(server, request, peer, outbox);
    else if (!strcmp(kind, "snapshot"))
        answer.order = order_snapshot(server, request, peer, outbox);
    else if (!strcmp(kind, "pin"))
        order_pin(server, request, peer, outbox);
    else
        request_refuse(
            outbox, "unknown request '%s': ticktraild " TT_VERSION " knows tail, status, set, snapshot and pin", kind);
    cJSON_Delete(request);
    return answer;
}
