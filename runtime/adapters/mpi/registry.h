/* What the adapter knows of handles, for any number of threads. The caller owns the entries. Zero is empty.
 *
 * Once the library has freed a request, another thread may be given the same handle, and enter it, before the first has
 * looked up its own. So a key can have several entries, and a search says how new the one that it means can be.
 */
#ifndef TT_ADAPTERS_MPI_REGISTRY_H
#define TT_ADAPTERS_MPI_REGISTRY_H

#include "runtime/adapters/common/latch.h"

#include <stdbool.h>

struct entry {
    struct entry *next;
    uint64_t key, serial;
    bool is_lasting;
};

struct registry {
    latch_t latch;
    unsigned bits;
    size_t count;
    struct entry **buckets;
    _Atomic uint64_t serial;
};

typedef enum { KEEP, TAKE_UNLESS_LASTING, TAKE } removal_t;

static inline uint64_t registry_now(const struct registry *registry)
{
    return atomic_load_explicit(&registry->serial, memory_order_relaxed);
}

/* False for want of memory. */
bool registry_add(struct registry *registry, struct entry *entry, uint64_t key);

/* The newest entry that there was at `moment`, a value of registry_now(); or NULL. */
void *registry_find_at(struct registry *registry, uint64_t key, uint64_t moment, removal_t removal);

static inline void *registry_find(struct registry *registry, uint64_t key, removal_t removal)
{
    return registry_find_at(registry, key, UINT64_MAX, removal);
}

#endif
