/* Waits between the iterations of a doacross loop. OMPT tells of one only when it is over, so the iterations that have
 * posted are tracked here. One whose slot has been reused makes a short wait appear. */
#include "runtime/adapters/openmp/callbacks.h"

enum { SLOT_BITS = 14 };

static struct slot {
    _Atomic uint64_t iteration, poster;
} slots[1 << SLOT_BITS];

static uint64_t mix(uint64_t sum, uint64_t value)
{
    sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

static uint64_t iteration_of(const struct task *member, const int64_t *indexes)
{
    uint64_t key = mix(mix(0, member->team->doacross_number), member->share->doacross_loops);
    for (int32_t i = 0; i < member->share->dimensions; i++)
        key = mix(key, (uint64_t)indexes[i]);
    return key;
}

static struct task *member_with_others(void)
{
    struct task *const member = task_out_of_memory() ? NULL : task_member();
    return member && member->share->team_size > 1 ? member : NULL;
}

EXPORT void __kmpc_doacross_init(void *location, int32_t thread, int32_t dimensions, const void *bounds)
{
    static _Atomic uint64_t teams;
    struct task *const member = member_with_others();
    if (member) {
        uint64_t none = 0;
        atomic_compare_exchange_strong(&member->team->doacross_number, &none, ++teams);
        member->share->doacross_loops++;
        member->share->dimensions = dimensions;
    }
    NEXT(__kmpc_doacross_init)(location, thread, dimensions, bounds);
}

EXPORT void __kmpc_doacross_post(void *location, int32_t thread, const int64_t *indexes)
{
    const struct task *const member = member_with_others();
    if (member) {
        const uint64_t iteration = iteration_of(member, indexes);
        struct slot *const slot = &slots[host_hash(iteration, SLOT_BITS)];
        atomic_store_explicit(&slot->poster, member->vp->id, memory_order_relaxed);
        /* Release: a waiter must see the poster with its iteration. */
        atomic_store_explicit(&slot->iteration, iteration, memory_order_release);
    }
    NEXT(__kmpc_doacross_post)(location, thread, indexes);
}

EXPORT void __kmpc_doacross_wait(void *location, int32_t thread, const int64_t *indexes)
{
    struct task *const member = member_with_others();
    const uint64_t iteration = member ? iteration_of(member, indexes) : 0;
    const struct slot *const slot = &slots[host_hash(iteration, SLOT_BITS)];
    const bool waits = member && slot->iteration != iteration;
    if (waits)
        task_wait(member, REQUEST("omp.doacross"), CALLER, member->team);
    NEXT(__kmpc_doacross_wait)(location, thread, indexes);
    if (waits)
        task_wake(member, slot->iteration == iteration ? slot->poster : 0);
}
