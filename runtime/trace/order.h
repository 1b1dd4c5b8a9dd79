/* Keeps an effect's stamp after its cause's.
 *
 * A processor reads the clock while earlier loads are still under way, even locked ones. So a thread that takes a VP
 * from another can stamp its event a few hundred nanoseconds before the other stamped the cause. A fence prevents that
 * and costs as much as a clock read. It is therefore made only for events that answer another thread, and is spared
 * where this thread itself recorded the last thing that the unit waited for.
 */
#ifndef TT_TRACE_ORDER_H
#define TT_TRACE_ORDER_H

#include "runtime/trace/thread.h"
#include "shm/clock.h"

#define TT_ORDERED_TYPES                                                                                               \
    (1u << TT_WORK_START | 1u << TT_ASSIGNER_END | 1u << TT_STEAL | 1u << TT_VP_CREATE | 1u << TT_BLOCK |              \
     1u << TT_UNBLOCK | 1u << TT_DEPEND | 1u << TT_LOCK_ACQUIRE | 1u << TT_RECEIVE | 1u << TT_COMPLETE)

/* Call it before recording an event. */
static inline __attribute__((always_inline)) void tt_order_event(uint32_t type, uint64_t vp, uint64_t unit)
{
    if (__builtin_expect(!((uint64_t)TT_ORDERED_TYPES >> type & 1), 1))
        return;
    uint64_t *const cleared = &tt_self.cleared[vp % TT_CLEARED_UNITS];
    const uint64_t key = (vp << 32 | vp >> 32) + unit;
    const bool takes_up = type == TT_WORK_START || type == TT_ASSIGNER_END;
    if (takes_up ? __builtin_expect(*cleared != key, 0) : type != TT_VP_CREATE && type != TT_BLOCK)
        tt_counter_fence();
    if (type != TT_DEPEND && type != TT_LOCK_ACQUIRE && type != TT_RECEIVE && type != TT_COMPLETE)
        *cleared = type == TT_BLOCK ? 0 : key + (type == TT_WORK_START);
}

#endif
