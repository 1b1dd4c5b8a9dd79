/* See unwind_arch.h. */
#ifndef TT_TRACE_UNWIND_X86_64_H
#define TT_TRACE_UNWIND_X86_64_H

enum { TT_DWARF_FP = 6, TT_DWARF_SP = 7 };

static inline __attribute__((always_inline)) void tt_capture_frame(tt_frame_t *frame)
{
    __asm__ __volatile__("mov %%rbp, %2\n"
                         "mov %%rsp, %1\n"
                         "lea 0(%%rip), %0"
                         : "=a"(frame->pc), "=c"(frame->sp), "=d"(frame->fp)
                         :
                         : "memory");
}

static inline uintptr_t tt_plain_address(uintptr_t address)
{
    return address;
}

/* E8 with four bytes of distance, or FF /2 with an operand of one to six bytes. */
static inline bool tt_follows_call(const uint8_t *address, uintptr_t room)
{
    for (uintptr_t length = 2; length <= 7 && length <= room; length++) {
        const uint8_t *const start = address - length;
        if ((length == 5 && start[0] == 0xe8) || (start[0] == 0xff && (start[1] & 0x38) == 0x10))
            return true;
    }
    return false;
}

#endif
