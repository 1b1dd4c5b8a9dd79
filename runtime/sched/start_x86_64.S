/* See arch.h. The entry function never returns, so it is entered by a jump, with a return address made by hand. */
    .text
    .globl tt_context_start
    .hidden tt_context_start
    .type tt_context_start, @function
tt_context_start:
    .cfi_startproc
    .cfi_undefined rip
    movq (%rsp), %rax
    leaq 1f(%rip), %rcx
    pushq %rcx
    jmpq *%rax
1:  ud2
    .cfi_endproc
    .size tt_context_start, . - tt_context_start

/* There is no note about CET, which keeps shadow stacks off: they cannot follow a switch. */
    .section .note.GNU-stack, "", @progbits
