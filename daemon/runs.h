/* All runs: admitting them, giving each its turn, and remembering the latest that ended. */
#ifndef TT_DAEMON_RUNS_H
#define TT_DAEMON_RUNS_H

#include "daemon/run.h"

/* Takes the descriptor. `connection` is -1 only for a stored one. Returns NULL and the segment's inode, or why it is
 * refused. */
const char *runs_admit(int segment, const peer_t *peer, int connection, uint64_t *inode);

/* The same for a segment that a predecessor had stored. False if it is refused. */
bool runs_readmit(int segment, const peer_t *peer);

/* The newest first, through `next`. */
run_t *runs_first(void);
run_t *runs_find(uint64_t inode);
run_t *runs_find_id(const char *id, uid_t uid);

/* Returns when there is next something to do. */
uint64_t runs_step(uint64_t now_ns);

#endif
