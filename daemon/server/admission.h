/* Admitting runs, giving each its turn, and retiring those that are done. */
#ifndef TT_DAEMON_ADMISSION_H
#define TT_DAEMON_ADMISSION_H

#include "daemon/server/server.h"

/* In place of a connection: the segment comes from a predecessor, or from /proc. */
enum { ADMIT_STORED = -1, ADMIT_ADOPTED = -2 };

/* Takes the segment. Returns NULL and its inode, or why it is refused. */
const char *admit(server_t *server, int segment, const peer_t *peer, int connection, uint64_t *inode);

/* The same for the segments that a predecessor had stored. */
void admit_stored(server_t *server);

/* Returns when there is next something to do. */
uint64_t admission_step(server_t *server, uint64_t now_ns);

#endif
