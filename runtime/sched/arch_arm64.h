/* See arch.h. */
#ifndef TT_SCHED_ARCH_ARM64_H
#define TT_SCHED_ARCH_ARM64_H

#include "runtime/sched/arch.h"

ALWAYS_INLINE void arch_switch(registers_t *from, const registers_t *to)
{
    register registers_t *x0 __asm__("x0") = from;
    register const registers_t *x1 __asm__("x1") = to;
    /* hint 36 is `bti j`, in a spelling that every assembler takes. */
    __asm__ __volatile__("mov x2, sp\n\t"
                         "adr x3, 1f\n\t"
                         "stp x2, x29, [%0]\n\t"
                         "str x3, [%0, 16]\n\t"
                         "ldp x2, x29, [%1]\n\t"
                         "ldr x3, [%1, 16]\n\t"
                         "mov sp, x2\n\t"
                         "br x3\n"
                         "1: hint 36"
                         : "+r"(x0), "+r"(x1)
                         :
                         : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                           "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
                           "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12",
                           "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25",
                           "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
}

ALWAYS_INLINE uint32_t arch_float_mode(void)
{
    uint64_t mode;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}

ALWAYS_INLINE void arch_set_float_mode(uint32_t mode)
{
    __asm__ __volatile__("msr fpcr, %0" : : "r"((uint64_t)mode));
}

ALWAYS_INLINE void arch_pause(void)
{
    __asm__ __volatile__("yield");
}

#endif
