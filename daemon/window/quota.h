/* The memory that windows and what is open in them take, by user. */
#ifndef TT_DAEMON_QUOTA_H
#define TT_DAEMON_QUOTA_H

#include "base/map.h"
#include "daemon/config/options.h"

#include <sys/types.h>

typedef struct quota quota_t;

typedef struct {
    limit_t limit;
    uint64_t used, fixed;
    map_t users; /* uid to quota_t */
} quotas_t;

struct quota {
    quotas_t *all;
    uid_t uid;
    uint64_t used;
    uint64_t fixed; /* the part of `used` that dropping old events does not free */
};

/* Lasts as long as the collector. */
quota_t *quota_of(quotas_t *quotas, uid_t uid);

/* These take a negative count for memory that is given back. */
void quota_charge(quota_t *quota, int64_t bytes);
void quota_charge_fixed(quota_t *quota, int64_t bytes);

bool quota_is_spent(const quota_t *quota);

/* Fixed memory may take half of a limit, which leaves the rest to events. */
bool quota_has_fixed_room(const quota_t *quota);

#endif
