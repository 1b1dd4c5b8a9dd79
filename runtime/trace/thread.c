#include "runtime/trace/thread.h"

#include "runtime/trace/run.h"

#include <pthread.h>
#include <unistd.h>

#define POOL_STACKS 64u
#define POOL_DEPTH 1024u

static struct rseq no_rseq = {.cpu_id = UINT32_MAX};
static const tt_range_t no_range;

_Thread_local tt_thread_state_t tt_self
    __attribute__((tls_model("initial-exec"))) = {.rseq = &no_rseq, .sites = &no_range};

static tt_pair_t pool[POOL_STACKS][POOL_DEPTH];
static _Atomic bool pool_taken[POOL_STACKS];

static void give_back(void)
{
    tt_pair_t *const stack = tt_self.borrowed;
    tt_self.borrowed = NULL;
    if (stack)
        atomic_store(&pool_taken[(size_t)(stack - pool[0]) / POOL_DEPTH], false);
}

/* gettid() is a system call, but a thread's CPU clock id has the tid folded into it. */
static uint32_t own_tid(void)
{
    clockid_t clock = 0;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? (uint32_t) ~(clock >> 3) : (uint32_t)gettid();
}

void tt_thread_sync(uint64_t gate)
{
    if (tt_gate_generation(gate) != tt_gate_generation(tt_self.gate)) {
        struct rseq *const area = tt_rseq_area();
        tt_self.tid = own_tid();
        tt_self.rseq = area ? area : &no_rseq;
        tt_self.current = (tt_pair_t){0};
        tt_self.depth = 0;
        tt_self.cpu_time_due = 0;
        tt_thread_pair = NULL;
        give_back();
    }
    tt_self.recorded = tt_recorded_types(tt_gate_detail(gate)) & ~(tt_run_takes_locks() ? 0 : TT_LOCK_TYPES);
    tt_thread_allow_drops(0);
    atomic_signal_fence(memory_order_seq_cst); /* a handler must not take the fast path before this */
    tt_self.gate = gate;
}

void tt_thread_after_fork(uint64_t gate)
{
    tt_self.gate = 0;
    tt_thread_sync(gate);
    tt_self.tid = (uint32_t)gettid(); /* after a bare clone(), libc's is the parent's */
}

void tt_thread_enter_deep(tt_pair_t unit)
{
    const uint32_t index = tt_self.depth++ - TT_OWN_DEPTH;
    atomic_signal_fence(memory_order_seq_cst);
    for (uint32_t i = 0; index == 0 && !tt_self.borrowed && i < POOL_STACKS; i++)
        if (!atomic_load(&pool_taken[i]) && !atomic_exchange(&pool_taken[i], true))
            tt_self.borrowed = pool[i];
    if (tt_self.borrowed && index < POOL_DEPTH)
        tt_self.borrowed[index] = tt_self.current;
    tt_self.current = unit;
}

/* Where the outer unit could not be kept, spans go without a VP rather than with a wrong one. */
void tt_thread_leave_deep(void)
{
    if (tt_self.depth == 0)
        return;
    const uint32_t index = tt_self.depth - 1 - TT_OWN_DEPTH;
    tt_self.current = tt_self.borrowed && index < POOL_DEPTH ? tt_self.borrowed[index] : (tt_pair_t){0};
    if (index == 0)
        give_back();
    atomic_signal_fence(memory_order_seq_cst);
    tt_self.depth--;
}

uint64_t tt_thread_new_vp(void)
{
    static _Atomic uint64_t unclaimed = 1;
    const uint64_t id = tt_thread_take_id();
    if (id)
        return id;
    const uint64_t ids = atomic_load_explicit(&tt_self.ids, memory_order_relaxed);
    /* Blocks start small, so that a small run has small ids. */
    const uint64_t grown = 1 + (ids >> TT_ID_BLOCK_BITS) / 16;
    const uint64_t size = grown < TT_ID_BLOCK_MOST ? grown : TT_ID_BLOCK_MOST;
    const uint64_t first = atomic_fetch_add_explicit(&unclaimed, size, memory_order_relaxed);
    atomic_store_explicit(&tt_self.ids, (first + 1) << TT_ID_BLOCK_BITS | (size - 1), memory_order_relaxed);
    return first;
}
