/* The requests that change something: set, snapshot and pin. */
#ifndef TT_DAEMON_ORDERS_H
#define TT_DAEMON_ORDERS_H

#include "daemon/server/server.h"

void order_set(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox);
void order_pin(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox);

/* NULL if it has been answered. Otherwise the answer is due from order_answer_snapshot(). */
snapshot_order_t *order_snapshot(server_t *server, const cJSON *request, const peer_t *peer, outbox_t *outbox);

/* False while the snapshots are not yet on disk. */
bool order_answer_snapshot(const snapshot_order_t *order, outbox_t *outbox);

#endif
