#include "daemon/window/quota.h"

#include "daemon/io/peer.h"

quota_t *quota_of(quotas_t *quotas, uid_t uid)
{
    quota_t *const quota = map_get(&quotas->users, uid, 0);
    quota->all = quotas;
    quota->uid = uid;
    return quota;
}

void quota_charge(quota_t *quota, int64_t bytes)
{
    quota->used += (uint64_t)bytes;
    quota->all->used += (uint64_t)bytes;
}

void quota_charge_fixed(quota_t *quota, int64_t bytes)
{
    quota_charge(quota, bytes);
    quota->fixed += (uint64_t)bytes;
    quota->all->fixed += (uint64_t)bytes;
}

bool quota_is_spent(const quota_t *quota)
{
    return !peer_allowance(quota->uid, quota->all->limit, (limit_t){quota->all->used, quota->used});
}

bool quota_has_fixed_room(const quota_t *quota)
{
    return peer_allowance(quota->uid, quota->all->limit, (limit_t){2 * quota->all->fixed, 2 * quota->fixed}) > 0;
}
