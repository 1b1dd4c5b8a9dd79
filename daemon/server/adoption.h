/* Finding the segment of a living program whose run a predecessor left open, so that its events do not wait for it to
 * call again. That takes the right to look into /proc/PID/fd: the program's own user has it, and root. A segment is
 * safe once it is held. It is admitted a little later, when the predecessor's live readers have come back. */
#ifndef TT_DAEMON_ADOPTION_H
#define TT_DAEMON_ADOPTION_H

#include "base/vector.h"
#include "daemon/io/peer.h"

#include <cjson/cJSON.h>

typedef struct server server_t;

typedef struct {
    int segment;
    peer_t peer;
    uint64_t id, due_ns;
} found_t;

typedef VECTOR(found_t) adoption_t;

/* `document` is the run's run.json, and `server` a server_t. Returns whether the segment is held. */
bool adoption_find(void *server, const cJSON *document);

/* The program has come by itself. */
void adoption_let_go(adoption_t *adoption, uint64_t id, uid_t uid);

/* Admits those that are due, or with UINT64_MAX all. Returns when the next is. */
uint64_t adoption_step(server_t *server, uint64_t now_ns);

#endif
