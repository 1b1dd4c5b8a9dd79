/* Who holds a lock, and for how long. watch.h says which holds are recorded. */
#ifndef TT_ADAPTERS_COMMON_HOLDS_H
#define TT_ADAPTERS_COMMON_HOLDS_H

#include "runtime/adapters/common/vp.h"

enum { HOLD_WATCH_BITS = 14, HOLD_HINT_BITS = 4 };

/* By a lock's hash. The last lock to be waited for has the place. */
extern const void *_Atomic hold_watched[1 << HOLD_WATCH_BITS];

extern PER_THREAD struct hold_thread {
    struct hold_hint {
        const void *lock, *site;  /* inverted for a shared hold */
    } hints[1 << HOLD_HINT_BITS]; /* where this thread took locks, by their hashes */
    unsigned count;               /* of recorded holds */
} hold_thread;

void hold_record_acquire(const void *lock, const void *caller, bool is_shared);
void hold_record_release(const void *lock, const void *caller);

static inline bool hold_is_watched(const void *lock)
{
    return atomic_load_explicit(&hold_watched[host_hash((uintptr_t)lock, HOLD_WATCH_BITS)], memory_order_relaxed) ==
           lock;
}

static inline struct hold_hint *hold_hint_of(const void *lock)
{
    return &hold_thread.hints[host_hash((uintptr_t)lock, HOLD_HINT_BITS)];
}

/* This thread is about to wait for `lock`. */
void hold_awaited(const void *lock);

/* It has taken `lock`, which it did not hold before unless it is shared, and is running a unit again. */
static inline void hold_begin(const void *lock, const void *caller, bool is_shared)
{
    *hold_hint_of(lock) = (struct hold_hint){lock, is_shared ? (const void *)~(uintptr_t)caller : caller};
    if (__builtin_expect(hold_is_watched(lock), 0))
        hold_record_acquire(lock, caller, is_shared);
}

static inline bool hold_may_be_recorded(const void *lock)
{
    return __builtin_expect(hold_thread.count || hold_is_watched(lock), 0);
}

/* It is about to release `lock`. */
static inline void hold_end(const void *lock, const void *caller)
{
    if (hold_may_be_recorded(lock))
        hold_record_release(lock, caller);
}

/* In a forked child. */
void hold_forget_parent(void);

#endif
