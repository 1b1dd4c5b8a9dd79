/* The JSON requests of docs/socket.md. */
#ifndef TT_DAEMON_REQUESTS_H
#define TT_DAEMON_REQUESTS_H

#include "daemon/server/server.h"

/* Queues the answer. For a `tail` that is granted, returns the reader, which has joined the live stream. */
reader_t *request_answer(server_t *server, const char *text, const peer_t *peer, outbox_t *outbox);

void request_refuse(outbox_t *outbox, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
