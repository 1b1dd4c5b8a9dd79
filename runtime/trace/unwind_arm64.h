/* See unwind_arch.h. */
#ifndef TT_TRACE_UNWIND_ARM64_H
#define TT_TRACE_UNWIND_ARM64_H

enum { TT_DWARF_FP = 29, TT_DWARF_SP = 31 };

/* Clobbering x30 makes the function save its return address first. */
static inline __attribute__((always_inline)) void tt_capture_frame(tt_frame_t *frame)
{
    __asm__ __volatile__("mov %2, x29\n"
                         "mov %1, sp\n"
                         "adr %0, . + 4"
                         : "=r"(frame->pc), "=r"(frame->sp), "=r"(frame->fp)
                         :
                         : "x30", "memory");
}

static inline uintptr_t tt_plain_address(uintptr_t address)
{
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri, which older cores ignore */
    return link;
}

/* bl, or blr and its authenticating forms. */
static inline bool tt_follows_call(const uint8_t *address, uintptr_t room)
{
    uint32_t instruction = 0;
    if (room >= sizeof instruction)
        __builtin_memcpy(&instruction, address - sizeof instruction, sizeof instruction);
    return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

#endif
