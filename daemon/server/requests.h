/* The JSON requests of docs/socket.md. */
#ifndef TT_DAEMON_REQUESTS_H
#define TT_DAEMON_REQUESTS_H

#include "daemon/server/server.h"

#define REQUEST_GRANTED "{\"ok\":true}"

/* What goes on after a request; at most one is set. */
typedef struct {
    reader_t *reader;        /* a `tail` that has joined the live stream */
    snapshot_order_t *order; /* a `snapshot` that is yet to be answered */
} answer_t;

/* Queues the answer. */
answer_t request_answer(server_t *server, const char *text, const peer_t *peer, outbox_t *outbox);

/* Deletes the document. */
void request_reply(outbox_t *outbox, cJSON *document);

void request_refuse(outbox_t *outbox, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
