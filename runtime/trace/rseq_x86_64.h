#define TT_RSEQ_ENTER                                                                                                  \
    TT_RSEQ_DESCRIPTOR                                                                                                 \
    "leaq 3b(%%rip), %%rax\n"                                                                                          \
    "movq %%rax, 8(%[area])\n"                                                                                         \
    "1:\n"

#define TT_RSEQ_STAMP                                                                                                  \
    "rdtsc\n"                                                                                                          \
    "shlq $32, %%rdx\n"                                                                                                \
    "orq %%rdx, %%rax\n"

/* Stores keep their order here, so the collector sees the record before the head. */
#define TT_RSEQ_COMMIT(next_head)                                                                                      \
    "movq %%rax, (%[slot])\n"                                                                                          \
    "leaq " next_head ", %%rdx\n"                                                                                      \
    "movq %%rdx, (%[ring])\n" TT_RSEQ_LEAVE

/* The bytes before label 4 are the signature that glibc registered, inside an undefined instruction. */
#define TT_RSEQ_LEAVE                                                                                                  \
    "2:\n"                                                                                                             \
    ".pushsection .text.ticktrail_rseq, \"ax\"\n"                                                                      \
    ".byte 0x0f, 0xb9, 0x3d\n"                                                                                         \
    ".long 0x53053053\n"                                                                                               \
    "4: xorl %%eax, %%eax\n"                                                                                           \
    "jmp 2b\n"                                                                                                         \
    ".popsection\n"

static inline __attribute__((always_inline)) uint64_t tt_rseq_append(struct rseq *area, const tt_lanes_t *lanes,
                                                                     uint32_t kind, uint32_t tid, tt_pair_t ids,
                                                                     tt_pair_t payload, const uint64_t *due)
{
    uint64_t ticks, ring, slot, head;
    // clang-format off
    __asm__ __volatile__(TT_RSEQ_ENTER
                         "movl 4(%[area]), %k[ring]\n"
                         "cmpl %c[fast_cpus](%[lanes]), %k[ring]\n"
                         "jae 4f\n"
                         "movq %c[ring_bytes](%[lanes]), %%rdx\n"
                         "imulq %[ring], %%rdx\n"
                         "shlq $8, %[ring]\n"
                         "addq %c[rings](%[lanes]), %[ring]\n"
                         "movq (%[ring]), %[head]\n"
                         "cmpq %c[limit](%[ring]), %[head]\n"
                         "jae 4f\n"
                         "movq %c[dropped](%[ring]), %%rax\n"
                         "cmpq %c[noted](%[ring]), %%rax\n"
                         "jne 4f\n"
                         "movq %c[ring_mask](%[lanes]), %[slot]\n"
                         "andq %[head], %[slot]\n"
                         "addq %c[slots](%[lanes]), %%rdx\n"
                         "addq %%rdx, %[slot]\n"
                         "prefetchw %c[ahead](%[slot])\n"
                         "movl (%[slot]), %%eax\n" /* a read fault maps the ready pages around it too */
                         "movd %[tid], 8(%[slot])\n"
                         "movl %[kind], 12(%[slot])\n"
                         "movups %[ids], 16(%[slot])\n"
                         "movups %[payload], 32(%[slot])\n"
                         TT_RSEQ_STAMP
                         "cmpq %[due], %%rax\n"
                         "ja 4f\n"
                         TT_RSEQ_COMMIT("64(%[head])")
                         : "=&a"(ticks), [ring] "=&r"(ring), [slot] "=&r"(slot), [head] "=&r"(head)
                         : [area] "r"(area), [lanes] "r"(lanes), [tid] "x"(tid), [kind] "r"(kind), [ids] "x"(ids),
                           [payload] "x"(payload), [due] "m"(*due), TT_RSEQ_OFFSETS
                         : "rdx", "cc", "memory");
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
                         "cmpl %[cpu], 4(%[area])\n"
                         "jne 4f\n"
                         "cmpq %[head], (%[ring])\n"
                         "jne 4f\n"
                         "prefetchw %c[ahead](%[slot])\n"
                         "movl (%[slot]), %%eax\n"
                         "movups %[first], (%[slot])\n"
                         "movups %[ids], 16(%[slot])\n"
                         "movups %[payload], 32(%[slot])\n"
                         "movups %[counters], 48(%[slot])\n"
                         "cmpq $64, %[bytes]\n"
                         "je 5f\n"
                         "movups %[more], 64(%[slot])\n"
                         "5: movq %[first], %%rax\n"
                         "testq %%rax, %%rax\n"
                         "jnz 6f\n"
                         TT_RSEQ_STAMP
                         "cmpq %[due], %%rax\n"
                         "ja 4f\n"
                         "6:\n"
                         TT_RSEQ_COMMIT("(%[head], %[bytes])")
                         : "=&a"(ticks)
                         : [area] "r"(area), [cpu] "r"(cpu), [head] "r"(head), [slot] "r"(slot), [first] "x"(record[0]),
                           [ids] "x"(record[1]), [payload] "x"(record[2]), [counters] "x"(record[3]),
                           [more] "x"(record[4]), [bytes] "r"(record_bytes), [ring] "r"(head_word), [due] "r"(due),
                           TT_RSEQ_OFFSETS
                         : "rdx", "cc", "memory");
    // clang-format on
    return ticks;
}

static inline bool tt_rseq_count(struct rseq *area, uint32_t cpu, _Atomic uint64_t *word, uint64_t count)
{
    uint64_t counted;
    // clang-format off
    __asm__ __volatile__(TT_RSEQ_ENTER
                         "cmpl %[cpu], 4(%[area])\n"
                         "jne 4f\n"
                         "addq %[count], (%[word])\n"
                         TT_RSEQ_LEAVE
                         : "=&a"(counted)
                         : [area] "r"(area), [cpu] "r"(cpu), [word] "r"(word), [count] "er"(count)
                         : "cc", "memory");
    // clang-format on
    return counted != 0;
}

/* One instruction cannot be interrupted, so it needs no lock. */
static inline bool tt_swap_own(_Atomic uint64_t *word, uint64_t old, uint64_t new)
{
    bool swapped;
    __asm__ __volatile__("cmpxchgq %3, %1" : "=@ccz"(swapped), "+m"(*(uint64_t *)word), "+a"(old) : "r"(new));
    return swapped;
}
