/* See arch.h. The entry function never returns, so it is entered by a jump, with a return address made by hand. */
    .text
    .p2align 2
    .globl tt_context_start
    .hidden tt_context_start
    .type tt_context_start, %function
tt_context_start:
    .cfi_startproc
    .cfi_undefined x30
    hint 36 /* bti j */
    ldr x16, [sp]
    adr x30, 1f
    br x16
1:  brk 0
    .cfi_endproc
    .size tt_context_start, . - tt_context_start

    .section .note.GNU-stack, "", %progbits
