/* See arch.h. */
#ifndef TT_KERNEL_ARCH_ARM64_H
#define TT_KERNEL_ARCH_ARM64_H

enum { REG_SYSCALL = 8, REG_FP = 29, REG_RETURN = 30, REG_SP = 31, REG_PC = 32, REG_COUNT };

#define ARCH_PERF_REGS ((UINT64_C(1) << REG_COUNT) - 1)
#define ARCH_SIGRETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#define ARCH_RECORD_ENDS_FRAME false
#define ARCH_HIDES_SYSCALL false

static inline uint32_t arch_perf_order(uint32_t index)
{
    return index;
}

/* After the siginfo, the start of the ucontext and the fault address. */
static inline int32_t arch_signal_slot(uint32_t number)
{
    return 128 + 176 + 8 + 8 * (int32_t)number;
}

static inline uint64_t arch_code_address(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}

static inline uint32_t arch_last_instruction(const uint8_t *code)
{
    uint32_t instruction;
    memcpy(&instruction, code + ARCH_CODE_BYTES - sizeof instruction, sizeof instruction);
    return instruction;
}

static inline uint64_t arch_call_target(const uint8_t *code, uint64_t address)
{
    const uint32_t instruction = arch_last_instruction(code);
    const int64_t distance = (int32_t)(instruction << 6) >> 4;
    return instruction >> 26 == 0x25 ? address - 4 + (uint64_t)distance : 0; /* bl */
}

static inline int64_t arch_syscall(const uint64_t *registers, const uint8_t *code)
{
    const uint32_t instruction = arch_last_instruction(code);
    if (instruction == 0xd4000001) /* svc */
        return (uint32_t)registers[REG_SYSCALL];
    return instruction ? SYSCALL_NONE : SYSCALL_UNKNOWN;
}

#endif
