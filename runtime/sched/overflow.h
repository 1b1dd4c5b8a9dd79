/* Naming the VP whose stack overflowed. */
#ifndef TT_SCHED_OVERFLOW_H
#define TT_SCHED_OVERFLOW_H

#include <stddef.h>

/* The program's own SIGSEGV handler runs on it too. */
#define SIGNAL_STACK_SIZE ((size_t)256 << 10)

/* Put a SIGSEGV handler in front of the program's, and take it away again. */
void tt_overflow_watch(void);
void tt_overflow_unwatch(void);

/* Gives the calling thread a stack for the handler, unless a sanitizer has given it one. */
void tt_overflow_prepare_thread(void *signal_stack);

#endif
