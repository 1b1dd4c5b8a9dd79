/* What unwinding needs from each architecture:
 *
 *   TT_DWARF_SP, TT_DWARF_FP  the numbers of the stack and frame pointers
 *   tt_capture_frame()        the registers at this point of the calling function
 *   tt_plain_address()        a saved return address without its signature
 *   tt_follows_call()         whether the code before an address, of which `room` bytes may be read, is a call
 */
#ifndef TT_TRACE_UNWIND_ARCH_H
#define TT_TRACE_UNWIND_ARCH_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t pc, sp, fp;
} tt_frame_t;

#if defined(__x86_64__)
#include "runtime/trace/unwind_x86_64.h"
#else
#include "runtime/trace/unwind_arm64.h"
#endif

#endif
