/* Which holds of a lock to record.
 *
 * A lock is watched from the first wait for it, and each hold then gives lock_acquire and lock_release. That costs too
 * much for a lock that is taken all the time, so it goes in batches: one that is used up too soon leaves the lock
 * alone, until a wait finds that it has rested. A hold that began unrecorded, and that someone waited for, still gives
 * its lock_release. Waiters and readers can race here, which only shifts a batch's end.
 */
#ifndef TT_LOCKS_WATCH_H
#define TT_LOCKS_WATCH_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

/* A mark with the lock as its arg: from here on, some of its holds are missing. */
#define WATCH_GAP_MARK "adapter.holds_skipped"

/* A hold takes 0.05 to 0.5 us to record, so one in 10 us is at most a few percent of one thread. */
enum { WATCH_BATCH_HOLDS = 1024, WATCH_BATCH_NS = WATCH_BATCH_HOLDS * 10000, WATCH_REST_NS = 5 * WATCH_BATCH_NS };

/* All zeros: not watched. */
typedef struct __attribute__((may_alias)) {
    _Atomic uint64_t batch_began_ns;
    _Atomic int32_t left; /* holds in this batch */
    _Atomic bool awaited; /* since the last release */
} watch_t;

static inline void watch_begin_batch(watch_t *watch)
{
    atomic_store_explicit(&watch->batch_began_ns, monotonic_ns(), memory_order_relaxed);
    atomic_store_explicit(&watch->left, WATCH_BATCH_HOLDS, memory_order_relaxed);
}

static inline bool watch_wants_hold(const watch_t *watch)
{
    return atomic_load_explicit(&watch->left, memory_order_relaxed) > 0;
}

static inline void watch_note_wait(watch_t *watch)
{
    if (!watch_wants_hold(watch) && monotonic_ns() - watch->batch_began_ns >= WATCH_REST_NS)
        watch_begin_batch(watch);
    atomic_store_explicit(&watch->awaited, true, memory_order_relaxed);
}

/* After recording an acquire. False if a gap begins. */
static inline bool watch_spend(watch_t *watch)
{
    const int32_t left = atomic_load_explicit(&watch->left, memory_order_relaxed) - 1;
    atomic_store_explicit(&watch->left, left, memory_order_relaxed);
    if (left == 0 && monotonic_ns() - watch->batch_began_ns >= WATCH_BATCH_NS)
        watch_begin_batch(watch);
    return watch_wants_hold(watch);
}

/* At a release: whether someone has begun to wait since the last. */
static inline bool watch_take_wait(watch_t *watch)
{
    const bool awaited = atomic_load_explicit(&watch->awaited, memory_order_relaxed);
    if (awaited)
        atomic_store_explicit(&watch->awaited, false, memory_order_relaxed);
    return awaited;
}

#endif
