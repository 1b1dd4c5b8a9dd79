/* Appending to a CPU's ring inside a restartable sequence: the kernel abandons the sequence if the thread is
 * preempted, moved or signalled before the final store. Each architecture's file defines:
 *
 * tt_rseq_append(area, lanes, kind, tid, ids, payload, due)
 *     The usual event, whole: finds the ring, checks its `limit` and that it owes no gap, and stamps and stores a
 *     narrow record without counters. It gives up if the stamp is past *due.
 * tt_rseq_append_record(area, cpu, head_word, head, slot, record, record_bytes, due)
 *     Any record, if the thread is on `cpu` and *head_word is still `head`. If its `ticks` is 0, stamps it, and gives
 *     up if that is past `due`.
 *
 * Both return the record's ticks, or 0 when nothing was committed.
 *
 * tt_rseq_count(area, cpu, word, count)
 *     Adds to a word that only `cpu` writes. False if the thread is not on it, or was interrupted.
 *
 * tt_swap_own(word, old, new)
 *     Compare and exchange, for a word that only this thread and its signal handlers use.
 */
#ifndef TT_TRACE_RSEQ_H
#define TT_TRACE_RSEQ_H

#include "shm/ring.h"

#include <stdatomic.h>

/* Only a glibc that has this header registers its threads. */
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#else
#include <linux/rseq.h>
#endif

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

typedef uint64_t tt_pair_t __attribute__((vector_size(16)));

#define TT_RECORD_PAIRS (sizeof(tt_record_t) / sizeof(tt_pair_t))

typedef struct {
    uint32_t fast_cpus;    /* CPUs whose events need nothing but tt_rseq_append(): all or none */
    uint32_t counted_cpus; /* the same, for events that need only their counters besides */
    tt_ring_t *rings;
    char *slots;
    uint64_t ring_bytes, ring_mask;
} tt_lanes_t;

/* The slots ahead were last in the collector's cache, if in any. */
#define TT_RSEQ_OFFSETS                                                                                                \
    [ahead] "i"(1024), [fast_cpus] "i"(offsetof(tt_lanes_t, fast_cpus)), [rings] "i"(offsetof(tt_lanes_t, rings)),     \
        [slots] "i"(offsetof(tt_lanes_t, slots)), [ring_bytes] "i"(offsetof(tt_lanes_t, ring_bytes)),                  \
        [ring_mask] "i"(offsetof(tt_lanes_t, ring_mask)), [limit] "i"(offsetof(tt_ring_t, limit)),                     \
        [dropped] "i"(offsetof(tt_ring_t, dropped)), [noted] "i"(offsetof(tt_ring_t, noted))

_Static_assert(offsetof(tt_ring_t, head) == 0 && sizeof(tt_ring_t) == 1 << 8, "used by the assembly");
_Static_assert(offsetof(struct rseq, cpu_id) == 4 && offsetof(struct rseq, rseq_cs) == 8, "used by the assembly");

/* The sequence runs from label 1 to label 2, and the kernel restarts it at 4. Label 3 describes that. */
#define TT_RSEQ_DESCRIPTOR                                                                                             \
    ".pushsection .data.rel.ro.ticktrail_rseq, \"aw\"\n"                                                               \
    ".balign 32\n"                                                                                                     \
    "3: .long 0, 0\n"                                                                                                  \
    ".quad 1f, 2f - 1f, 4f\n"                                                                                          \
    ".popsection\n"

#if defined(__x86_64__)
#include "runtime/trace/rseq_x86_64.h"
#else
#include "runtime/trace/rseq_arm64.h"
#endif

/* A number above every CPU's when the thread is not registered. */
static inline uint32_t tt_rseq_cpu(const struct rseq *area)
{
    return __atomic_load_n(&area->cpu_id, __ATOMIC_RELAXED);
}

/* The calling thread's area, or NULL. TSan cannot see that sequences exclude each other, so it gets none. */
static inline struct rseq *tt_rseq_area(void)
{
#if defined(__SANITIZE_THREAD__) || !defined(RSEQ_SIG)
    return NULL;
#else
    struct rseq *const area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    return __rseq_size > 0 && (int32_t)tt_rseq_cpu(area) >= 0 ? area : NULL;
#endif
}

#endif
