/* Admitting runs, giving each its turn, and retiring those that are done. */
#ifndef TT_DAEMON_ADMISSION_H
#define TT_DAEMON_ADMISSION_H

#include "daemon/server/server.h"

/* Takes the descriptor. `connection` is -1 only for a stored one. Returns NULL and the segment's inode, or why it is
 * refused. */
const char *admit(server_t *server, int segment, const peer_t *peer, int connection, uint64_t *inode);

/* The same for the segments that a predecessor had stored. */
void admit_stored(server_t *server);

/* Returns when there is next something to do. */
uint64_t admission_step(server_t *server, uint64_t now_ns);

#endif
