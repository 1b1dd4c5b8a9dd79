/* The socket. Its functions exit, saying why, where they cannot go on. */
#ifndef TT_DAEMON_LISTENER_H
#define TT_DAEMON_LISTENER_H

#include <stdbool.h>
#include <stdint.h>

/* Makes sure that no other collector has the socket, and returns its path. */
const char *listener_claim(void);

/* The socket appears, and connections are accepted. */
void listener_start(void);

/* Returns when it is next due. */
uint64_t listener_step(uint64_t now_ns);

bool listener_has_callers(void);

/* Takes the connections that are already waiting, and no more. */
void listener_stop(void);

#endif
