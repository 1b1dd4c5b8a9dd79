#include "daemon/io/peer.h"

#include "base/alloc.h"
#include "base/minmax.h"

#include <grp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

gid_t peer_privileged_group(void)
{
    const struct group *const group = getgrnam("ticktrail");
    return group ? group->gr_gid : PEER_NO_GROUP;
}

bool peer_serves_others(const options_t *options)
{
    return !options->is_private && (options->per_user || geteuid() == 0);
}

static bool is_in_privileged_group(int connection, gid_t primary)
{
    const gid_t wanted = peer_privileged_group();
    socklen_t size = 0;
    if (wanted == PEER_NO_GROUP || wanted == primary)
        return wanted == primary;
    getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    gid_t *const groups = xcalloc(1, size);
    bool found = false;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof *groups; i++)
            found |= groups[i] == wanted;
    free(groups);
    return found;
}

bool peer_is_owner(const peer_t *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

bool peer_identify(int connection, peer_t *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
        return false;
    *peer = (peer_t){.pid = credentials.pid, .uid = credentials.uid};
    peer->privileged = peer_is_owner(peer) || is_in_privileged_group(connection, credentials.gid);
    return true;
}

uint64_t peer_allowance(uid_t uid, limit_t limit, limit_t used)
{
    const uint64_t in_all = elapsed(used.in_all, limit.in_all);
    return uid == geteuid() ? in_all : min_u64(in_all, elapsed(used.per_user, limit.per_user));
}
