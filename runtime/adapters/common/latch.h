/* The adapters' own lock. It is not a pthread mutex, which the pthread adapter would record. Zero is unlocked. */
#ifndef TT_ADAPTERS_COMMON_LATCH_H
#define TT_ADAPTERS_COMMON_LATCH_H

#include "base/raw_syscall.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef _Atomic uint32_t latch_t;

enum { LATCH_FREE, LATCH_HELD, LATCH_AWAITED };

static inline void latch_futex(latch_t *latch, int operation, uint32_t value)
{
    tt_raw_syscall(SYS_futex, (long)latch, operation, value, 0);
}

static inline void latch_take(latch_t *latch)
{
    enum { SPINS = 200 };
    for (int spin = 0; spin < SPINS; spin++) {
        uint32_t expected = LATCH_FREE;
        if (atomic_load_explicit(latch, memory_order_relaxed) == LATCH_FREE &&
            atomic_compare_exchange_strong(latch, &expected, LATCH_HELD))
            return;
    }
    while (atomic_exchange(latch, LATCH_AWAITED) != LATCH_FREE)
        latch_futex(latch, FUTEX_WAIT_PRIVATE, LATCH_AWAITED);
}

static inline void latch_drop(latch_t *latch)
{
    if (atomic_exchange(latch, LATCH_FREE) == LATCH_AWAITED)
        latch_futex(latch, FUTEX_WAKE_PRIVATE, 1);
}

#endif
