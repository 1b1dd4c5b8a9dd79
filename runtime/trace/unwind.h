/* Walks the calling thread's stack by the .eh_frame tables that compilers emit by default. Safe in a signal handler:
 * no allocation, lock or system call. A walk ends at a signal's frame and wherever it would have to guess. */
#ifndef TT_TRACE_UNWIND_H
#define TT_TRACE_UNWIND_H

#include <stdbool.h>
#include <stdint.h>

/* Stores `site`, then the return addresses outside it, and returns how many: 1 if `site` is not on this stack. */
uint32_t tt_unwind_from(uintptr_t site, uintptr_t *frames, uint32_t limit);

/* Whether a walk ends at a signal's frame. */
bool tt_unwind_in_signal_handler(void);

#endif
