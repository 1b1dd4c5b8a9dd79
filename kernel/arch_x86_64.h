/* See arch.h. */
#ifndef TT_KERNEL_ARCH_X86_64_H
#define TT_KERNEL_ARCH_X86_64_H

#include <errno.h>

enum { REG_AX = 0, REG_CX = 2, REG_FP = 6, REG_SP = 7, REG_PC = 16, REG_RETURN = REG_PC, REG_COUNT };

#define ARCH_PERF_REGS UINT64_C(0xff01ff)
#define ARCH_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define ARCH_RECORD_ENDS_FRAME true
#define ARCH_HIDES_SYSCALL true

static inline uint32_t arch_perf_order(uint32_t index)
{
    static const uint8_t numbers[REG_COUNT] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[index];
}

static inline int32_t arch_signal_slot(uint32_t number)
{
    static const uint8_t gregs[REG_COUNT] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    return 40 + 8 * gregs[number];
}

static inline uint64_t arch_code_address(uint64_t address)
{
    return address;
}

static inline uint64_t arch_call_target(const uint8_t *code, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, code + 4, sizeof distance);
    return code[3] == 0xe8 ? address + (uint64_t)(int64_t)distance : 0;
}

/* The kernel has overwritten the number, but most callers load a constant right before the instruction. */
static inline int64_t arch_syscall(const uint64_t *registers, const uint8_t *code)
{
    if (registers[REG_CX] != registers[REG_PC])
        return SYSCALL_NONE;
    if (registers[REG_AX] != (uint64_t)-ENOSYS || code[6] != 0x0f || code[7] != 0x05)
        return SYSCALL_UNKNOWN;
    if (code[4] == 0x31 && code[5] == 0xc0) /* xor %eax, %eax */
        return 0;
    const bool has_other_target = (code[0] & 0xf1) == 0x41;           /* a prefix that would make it %r8d */
    if (code[1] == 0xb8 && !code[4] && !code[5] && !has_other_target) /* mov $N, %eax */
        return code[2] | code[3] << 8;
    return SYSCALL_UNKNOWN;
}

#endif
