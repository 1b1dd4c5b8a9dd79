/* Who is at the other end of a connection, and what they may see. */
#ifndef TT_DAEMON_PEER_H
#define TT_DAEMON_PEER_H

#include "daemon/config/options.h"

#include <sys/types.h>

#define PEER_NO_GROUP ((gid_t)-1)

typedef struct {
    pid_t pid;
    uid_t uid;
    bool privileged; /* root, the collector's own user, or in the group `ticktrail` */
} peer_t;

bool peer_identify(int connection, peer_t *peer);

/* Root, or the collector's own user. */
bool peer_is_owner(const peer_t *peer);

gid_t peer_privileged_group(void);

/* Whether other users can connect at all. */
bool peer_serves_others(const options_t *options);

static inline bool peer_may_see(const peer_t *peer, uid_t owner)
{
    return peer->privileged || peer->uid == owner;
}

/* What is left of a limit for `uid`, when so much is used in all and by that user. */
uint64_t peer_allowance(uid_t uid, limit_t limit, limit_t used);

#endif
