/* See arch.h. */
#ifndef TT_SCHED_ARCH_X86_64_H
#define TT_SCHED_ARCH_X86_64_H

#include "runtime/sched/arch.h"

#ifdef __AVX512F__
#define AVX512_REGISTERS                                                                                               \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27",        \
        "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#else
#define AVX512_REGISTERS
#endif

ALWAYS_INLINE void arch_switch(registers_t *from, const registers_t *to)
{
    __asm__ __volatile__("leaq 1f(%%rip), %%rax\n\t"
                         "movq %%rsp, 0(%0)\n\t"
                         "movq %%rbp, 8(%0)\n\t"
                         "movq %%rax, 16(%0)\n\t"
                         "movq 0(%1), %%rsp\n\t"
                         "movq 8(%1), %%rbp\n\t"
                         "jmpq *16(%1)\n"
                         "1:"
                         : "+D"(from), "+S"(to)
                         :
                         : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
                           "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                           "xmm12", "xmm13", "xmm14", "xmm15", AVX512_REGISTERS "cc", "memory");
}

#define MXCSR_FLAGS 0x3fu

/* SSE's in the low half, and the x87's in the high. */
ALWAYS_INLINE uint32_t arch_float_mode(void)
{
    uint16_t x87;
    __asm__ __volatile__("fnstcw %0" : "=m"(x87));
    return (__builtin_ia32_stmxcsr() & ~MXCSR_FLAGS) | (uint32_t)x87 << 16;
}

/* An x87 flag that another VP left would trap as soon as it is unmasked. */
ALWAYS_INLINE void arch_set_float_mode(uint32_t mode)
{
    const uint16_t x87 = (uint16_t)(mode >> 16);
    __asm__ __volatile__("fnclex; fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & MXCSR_FLAGS) | (mode & UINT16_MAX));
}

ALWAYS_INLINE void arch_pause(void)
{
    __builtin_ia32_pause();
}

#endif
