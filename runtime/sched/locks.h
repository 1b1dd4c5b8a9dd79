/* Spin locks, and the guards of objects.
 *
 * An object's guard is found by hashing its address. Objects therefore need no field for it, and a guard outlives its
 * object, which a VP may free the moment that it is woken.
 */
#ifndef TT_SCHED_LOCKS_H
#define TT_SCHED_LOCKS_H

#include "runtime/sched/state.h"

#define GUARD_BITS 12

typedef struct {
    alignas(CACHE_LINE) spin_t lock;
} guard_t;

extern guard_t tt_guards[1 << GUARD_BITS] __attribute__((visibility("hidden")));

__attribute__((cold)) void tt_spin_contend(spin_t *lock);

ALWAYS_INLINE void spin_acquire(spin_t *lock)
{
    if (UNLIKELY(atomic_exchange_explicit(lock, 1, memory_order_acquire)))
        tt_spin_contend(lock);
}

ALWAYS_INLINE void spin_lock(spin_t *lock)
{
    if (!tt_runtime.alone)
        spin_acquire(lock);
}

ALWAYS_INLINE void spin_unlock(spin_t *lock)
{
    atomic_store_explicit(lock, 0, memory_order_release);
}

ALWAYS_INLINE spin_t *guard_of(const void *object)
{
    return &tt_guards[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GUARD_BITS)].lock;
}

/* `alone` is tt_runtime.alone, or on a hot path a constant equal to it. */
ALWAYS_INLINE guards_t guards_take(const void *object, const void *other, bool alone)
{
    if (alone || (!object && !other))
        return (guards_t){NULL, NULL};
    guards_t guards = {guard_of(object ? object : other), NULL};
    if (UNLIKELY(other) && guard_of(other) != guards.low) {
        spin_t *const a = guards.low, *const b = guard_of(other);
        guards = a < b ? (guards_t){a, b} : (guards_t){b, a};
    }
    spin_acquire(guards.low);
    if (guards.high)
        spin_acquire(guards.high);
    return guards;
}

ALWAYS_INLINE void guards_release(guards_t guards)
{
    if (UNLIKELY(guards.high))
        spin_unlock(guards.high);
    if (guards.low)
        spin_unlock(guards.low);
}

#endif
