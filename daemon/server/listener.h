/* The socket. Its functions exit, saying why, where they cannot go on. */
#ifndef TT_DAEMON_LISTENER_H
#define TT_DAEMON_LISTENER_H

#include "daemon/io/io.h"

#include <sys/un.h>

typedef struct server server_t;

typedef struct {
    struct sockaddr_un address;
    int fd;
    bool is_inherited; /* then it is not ours to create or remove */
    bool is_stopped;
    io_op_t accepting;
    uint64_t retry_ns;
} listener_t;

/* Makes sure that no other collector has the socket, and returns its path. */
const char *listener_claim(server_t *server);

/* The socket appears, and connections are accepted. */
void listener_start(server_t *server);

/* Returns when it is next due. */
uint64_t listener_step(server_t *server, uint64_t now_ns);

bool listener_has_callers(const listener_t *listener);

/* Takes the connections that are already waiting, and no more. */
void listener_stop(server_t *server);

#endif
