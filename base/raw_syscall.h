/* A system call that no preloaded library can see, and that leaves errno alone. Returns -errno on failure. */
#ifndef TT_BASE_RAW_SYSCALL_H
#define TT_BASE_RAW_SYSCALL_H

static inline long tt_raw_syscall(long number, long first, long second, long third, long fourth)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = fourth;
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(first), "S"(second), "d"(third), "r"(r10)
                         : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ __volatile__("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

#endif
