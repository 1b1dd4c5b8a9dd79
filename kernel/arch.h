/* What differs between the architectures. Registers go by their DWARF numbers.
 *
 *   REG_SP, REG_FP, REG_PC, REG_COUNT
 *   ARCH_PERF_REGS, arch_perf_order   the registers that a sample holds, and the number of each
 *   ARCH_SIGRETURN, arch_signal_slot  the code that a handler returns to, and where it finds each register, from sp
 *   ARCH_RECORD_ENDS_FRAME            whether the caller's sp is just above the saved frame pointer and return address
 *   ARCH_HIDES_SYSCALL                whether the registers lack the system call's number
 *   arch_code_address                 a return address without its signature
 *   arch_call_target                  where the direct call that ends at `address` goes, or 0
 *   arch_syscall                      the system call that a thread is in
 *
 * `code` is the ARCH_CODE_BYTES before an address.
 */
#ifndef TT_KERNEL_ARCH_H
#define TT_KERNEL_ARCH_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ARCH_CODE_BYTES 8

enum { SYSCALL_NONE = -1, SYSCALL_UNKNOWN = -2 };

#if defined(__x86_64__)
#include "kernel/arch_x86_64.h"
#else
#include "kernel/arch_arm64.h"
#endif

typedef struct {
    uint64_t value[REG_COUNT];
    uint64_t known; /* a bit for each */
} registers_t;

static inline bool register_is_known(const registers_t *registers, uint64_t number)
{
    return number < REG_COUNT && registers->known >> number & 1;
}

static inline void register_set(registers_t *registers, uint32_t number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

/* A thread's registers, and a copy of its stack from the stack pointer up. */
typedef struct {
    registers_t registers;
    const uint8_t *stack;
    uint64_t stack_bytes;
} snapshot_t;

#endif
