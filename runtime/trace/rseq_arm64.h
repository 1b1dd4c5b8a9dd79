#define TT_RSEQ_ENTER                                                                                                  \
    TT_RSEQ_DESCRIPTOR                                                                                                 \
    "adrp x15, 3b\n"                                                                                                   \
    "add x15, x15, :lo12:3b\n"                                                                                         \
    "str x15, [%[area], 8]\n"                                                                                          \
    "1:\n"

#define TT_RSEQ_STAMP                                                                                                  \
    "isb\n"                                                                                                            \
    "mrs %[ticks], cntvct_el0\n"

/* Release: the collector must see the record before the head. */
#define TT_RSEQ_COMMIT(size)                                                                                           \
    "str %[ticks], [%[slot]]\n"                                                                                        \
    "add x15, %[head], " size "\n"                                                                                     \
    "stlr x15, [%[ring]]\n" TT_RSEQ_LEAVE

/* The word before label 4 is the signature that glibc registered. */
#define TT_RSEQ_LEAVE                                                                                                  \
    "2: b 9f\n"                                                                                                        \
    ".inst 0xd428bc00\n"                                                                                               \
    "4: mov %[ticks], 0\n"                                                                                             \
    "9:\n"

/* Acquire, twice: we must see the run that `fast_cpus` announces, and the room that `limit` does. */
static inline __attribute__((always_inline)) uint64_t tt_rseq_append(struct rseq *area, const tt_lanes_t *lanes,
                                                                     uint32_t kind, uint32_t tid, tt_pair_t ids,
                                                                     tt_pair_t payload, const uint64_t *due)
{
    uint64_t ticks, ring, slot, head;
    // clang-format off
    __asm__ __volatile__(TT_RSEQ_ENTER
                         "ldr w14, [%[area], 4]\n"
                         "add x15, %[lanes], %[fast_cpus]\n"
                         "ldar w15, [x15]\n"
                         "cmp w14, w15\n"
                         "b.hs 4f\n"
                         "ldr %[ring], [%[lanes], %[rings]]\n"
                         "add %[ring], %[ring], x14, lsl 8\n"
                         "ldr %[head], [%[ring]]\n"
                         "add x15, %[ring], %[limit]\n"
                         "ldar x15, [x15]\n"
                         "cmp %[head], x15\n"
                         "b.hs 4f\n"
                         "ldr x15, [%[ring], %[dropped]]\n"
                         "ldr %[slot], [%[ring], %[noted]]\n"
                         "cmp x15, %[slot]\n"
                         "b.ne 4f\n"
                         "ldr x15, [%[lanes], %[ring_bytes]]\n"
                         "ldr %[slot], [%[lanes], %[slots]]\n"
                         "madd %[slot], x14, x15, %[slot]\n"
                         "ldr x15, [%[lanes], %[ring_mask]]\n"
                         "and x15, x15, %[head]\n"
                         "add %[slot], %[slot], x15\n"
                         "prfm pstl1keep, [%[slot], %[ahead]]\n"
                         "ldr w15, [%[slot]]\n" /* a read fault maps the ready pages around it too */
                         "stp %w[tid], %w[kind], [%[slot], 8]\n"
                         "stp %q[ids], %q[payload], [%[slot], 16]\n"
                         TT_RSEQ_STAMP
                         "cmp %[ticks], %[due]\n"
                         "b.hi 4f\n"
                         TT_RSEQ_COMMIT("64")
                         : [ticks] "=&r"(ticks), [ring] "=&r"(ring), [slot] "=&r"(slot), [head] "=&r"(head)
                         : [area] "r"(area), [lanes] "r"(lanes), [kind] "r"(kind), [tid] "r"(tid), [ids] "w"(ids),
                           [payload] "w"(payload), [due] "r"(*due), TT_RSEQ_OFFSETS
                         : "x14", "x15", "cc", "memory");
    // clang-format on
    return ticks;
}

static inline __attribute__((always_inline)) uint64_t
tt_rseq_append_record(struct rseq *area, uint32_t cpu, _Atomic uint64_t *head_word, uint64_t head, void *slot,
                      const tt_pair_t record[TT_RECORD_PAIRS], uint64_t record_bytes, uint64_t due)
{
    uint64_t ticks;
    // clang-format off
    __asm__ __volatile__(TT_RSEQ_ENTER
                         "ldr w15, [%[area], 4]\n"
                         "cmp w15, %w[cpu]\n"
                         "b.ne 4f\n"
                         "ldr x15, [%[ring]]\n"
                         "cmp x15, %[head]\n"
                         "b.ne 4f\n"
                         "prfm pstl1keep, [%[slot], %[ahead]]\n"
                         "ldr w15, [%[slot]]\n"
                         "stp %q[first], %q[ids], [%[slot]]\n"
                         "stp %q[payload], %q[counters], [%[slot], 32]\n"
                         "cmp %[bytes], 64\n"
                         "b.eq 5f\n"
                         "str %q[more], [%[slot], 64]\n"
                         "5: fmov %[ticks], %d[first]\n"
                         "cbnz %[ticks], 6f\n"
                         TT_RSEQ_STAMP
                         "cmp %[ticks], %[due]\n"
                         "b.hi 4f\n"
                         "6:\n"
                         TT_RSEQ_COMMIT("%[bytes]")
                         : [ticks] "=&r"(ticks)
                         : [area] "r"(area), [cpu] "r"(cpu), [ring] "r"(head_word), [head] "r"(head),
                           [slot] "r"(slot), [first] "w"(record[0]), [ids] "w"(record[1]), [payload] "w"(record[2]),
                           [counters] "w"(record[3]), [more] "w"(record[4]), [bytes] "r"(record_bytes), [due] "r"(due),
                           TT_RSEQ_OFFSETS
                         : "x15", "cc", "memory");
    // clang-format on
    return ticks;
}

static inline bool tt_rseq_count(struct rseq *area, uint32_t cpu, _Atomic uint64_t *word, uint64_t count)
{
    uint64_t total;
    // clang-format off
    __asm__ __volatile__(TT_RSEQ_ENTER
                         "ldr w15, [%[area], 4]\n"
                         "cmp w15, %w[cpu]\n"
                         "b.ne 4f\n"
                         "ldr %[ticks], [%[word]]\n"
                         "add %[ticks], %[ticks], %[count]\n"
                         "stlr %[ticks], [%[word]]\n"
                         TT_RSEQ_LEAVE
                         : [ticks] "=&r"(total)
                         : [area] "r"(area), [cpu] "r"(cpu), [word] "r"(word), [count] "r"(count)
                         : "x15", "cc", "memory");
    // clang-format on
    return total != 0;
}

static inline bool tt_swap_own(_Atomic uint64_t *word, uint64_t old, uint64_t new)
{
    return atomic_compare_exchange_strong_explicit(word, &old, new, memory_order_relaxed, memory_order_relaxed);
}
