/* What each thread keeps. A signal handler may interrupt any use of it and record events of its own. */
#ifndef TT_TRACE_THREAD_H
#define TT_TRACE_THREAD_H

#include "runtime/counters/threads.h"
#include "runtime/trace/adapter.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/run.h"

#include <stdbool.h>

/* Units that nest deeper than this borrow room from a pool. */
#define TT_OWN_DEPTH 4u

#define TT_CLEARED_UNITS 16u

#define TT_WATCHED_TYPES (UINT64_C(1) << TT_WORK_START | UINT64_C(1) << TT_WORK_END)

/* `ids` holds the next VP id above these bits, and in them how many the thread has left. */
#define TT_ID_BLOCK_BITS 10
#define TT_ID_BLOCK_MOST ((UINT64_C(1) << TT_ID_BLOCK_BITS) - 1)

typedef struct {
    tt_pair_t current; /* VP and unit */
    uint64_t gate;     /* the run's gate when the next six were set */
    struct rseq *rseq;
    const tt_range_t *sites; /* the module of the last site */
    uint64_t recorded;       /* bit N: type N is recorded */
    uint64_t quick;          /* the same, but none while `drops_left` lasts, nor any that is watched */
    uint64_t counted;        /* in place of `quick`, in a run with counters */
    uint64_t cpu_time_due;   /* after this tick an event takes the slow path, which may read the thread's CPU time */
    uint32_t tid;
    uint32_t drops_left; /* that need no look at the clock, or for a collector */
    uint64_t dropped_at; /* the tick of the last drop that had one */

    uint32_t depth;
    uint32_t claims; /* rings that it holds or is after */
    tt_pair_t outer[TT_OWN_DEPTH];
    tt_pair_t *borrowed;
    _Atomic uint64_t ids;
    bool starting;
    uint32_t calls;                     /* under way, of those with TT_USES_RUN */
    uint64_t cleared[TT_CLEARED_UNITS]; /* units that can start here without a fence: see order.h */
    tt_watcher_t *watcher;
} tt_thread_state_t;

/* Initial-exec, because the other models may allocate on first use. */
extern _Thread_local tt_thread_state_t tt_self __attribute__((tls_model("initial-exec"), visibility("hidden")));

static inline uint32_t tt_thread_begin_call(void)
{
    const uint32_t before = tt_self.calls++;
    atomic_signal_fence(memory_order_seq_cst);
    return before;
}

static inline void tt_thread_end_call(const uint32_t *before)
{
    atomic_signal_fence(memory_order_seq_cst);
    tt_self.calls = *before;
}

/* To the end of the block, a run that is found live stays usable, even if a signal handler forks. */
#define TT_USES_RUN const uint32_t calls_ __attribute__((cleanup(tt_thread_end_call), unused)) = tt_thread_begin_call()

/* Brings the thread up to date with the run's gate. */
void tt_thread_sync(uint64_t gate);
void tt_thread_after_fork(uint64_t gate);

void tt_thread_enter_deep(tt_pair_t unit);
void tt_thread_leave_deep(void);

uint64_t tt_thread_new_vp(void);

/* From the thread's own block. 0 if that is used up, or a signal handler came between. */
static inline uint64_t tt_thread_take_id(void)
{
    const uint64_t ids = atomic_load_explicit(&tt_self.ids, memory_order_relaxed);
    return ids & TT_ID_BLOCK_MOST && tt_swap_own(&tt_self.ids, ids, ids + TT_ID_BLOCK_MOST) ? ids >> TT_ID_BLOCK_BITS
                                                                                            : 0;
}

static inline void tt_thread_allow_drops(uint32_t count)
{
    tt_self.drops_left = count;
    const uint64_t usual = count ? 0 : tt_self.recorded & ~(tt_self.watcher ? TT_WATCHED_TYPES : 0);
    tt_self.quick = __atomic_load_n(&tt_this_run->lanes.fast_cpus, __ATOMIC_RELAXED) ? usual : 0;
    tt_self.counted = tt_thread_pair ? usual : 0;
}

/* A signal handler can leave `drops_left` set after it has found room. */
static inline bool tt_thread_is_dropping(void)
{
    return tt_self.drops_left && !(tt_self.quick | tt_self.counted);
}

static inline bool tt_thread_enter_is_deep(void)
{
    return tt_self.depth >= TT_OWN_DEPTH;
}

static inline bool tt_thread_leave_is_deep(void)
{
    return tt_self.depth - 1 >= TT_OWN_DEPTH;
}

static inline void tt_thread_enter_shallow(tt_pair_t unit)
{
    const uint32_t depth = tt_self.depth++;
    atomic_signal_fence(memory_order_seq_cst); /* a handler's unit must not take this slot */
    tt_self.outer[depth] = tt_self.current;
    tt_self.current = unit;
}

static inline void tt_thread_leave_shallow(void)
{
    tt_self.current = tt_self.outer[tt_self.depth - 1];
    atomic_signal_fence(memory_order_seq_cst);
    tt_self.depth--;
}

#endif
