#include "runtime/adapters/mpi/registry.h"

#include "runtime/adapters/common/host.h"

#include <stdlib.h>

enum { FIRST_BITS = 6 };

static void push(struct entry **chain, struct entry *entry)
{
    entry->next = *chain;
    *chain = entry;
}

/* Chains stay in order, newest first. If there is no memory they just get longer. */
static void grow(struct registry *registry)
{
    const unsigned bits = registry->buckets ? registry->bits + 1 : FIRST_BITS;
    struct entry **const buckets = calloc((size_t)1 << bits, sizeof(struct entry *));
    if (!buckets)
        return;
    for (size_t i = 0; registry->buckets && i < (size_t)1 << registry->bits; i++) {
        struct entry *oldest_first = NULL;
        for (struct entry *entry = registry->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            push(&oldest_first, entry);
        }
        for (struct entry *entry = oldest_first, *next; entry; entry = next) {
            next = entry->next;
            push(&buckets[host_hash(entry->key, bits)], entry);
        }
    }
    free(registry->buckets);
    registry->buckets = buckets;
    registry->bits = bits;
}

bool registry_add(struct registry *registry, struct entry *entry, uint64_t key)
{
    latch_take(&registry->latch);
    if (!registry->buckets || registry->count >> registry->bits)
        grow(registry);
    const bool has_room = registry->buckets;
    if (has_room) {
        entry->key = key;
        entry->serial = registry_now(registry) + 1;
        atomic_store_explicit(&registry->serial, entry->serial, memory_order_relaxed);
        push(&registry->buckets[host_hash(key, registry->bits)], entry);
        registry->count++;
    }
    latch_drop(&registry->latch);
    return has_room;
}

void *registry_find_at(struct registry *registry, uint64_t key, uint64_t moment, removal_t removal)
{
    struct entry *entry = NULL;
    latch_take(&registry->latch);
    if (registry->count) {
        struct entry **link = &registry->buckets[host_hash(key, registry->bits)];
        while ((entry = *link) && (entry->key != key || entry->serial > moment))
            link = &entry->next;
        if (entry && (removal == TAKE || (removal == TAKE_UNLESS_LASTING && !entry->is_lasting))) {
            *link = entry->next;
            registry->count--;
        }
    }
    latch_drop(&registry->latch);
    return entry;
}
