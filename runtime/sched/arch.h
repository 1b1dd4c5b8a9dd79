/* What differs between architectures. Each file defines:
 *
 *   arch_switch(from, to)                saves this context and continues that one
 *   arch_float_mode()                    the floating-point rounding mode, masks and so on, but not the flags
 *   arch_set_float_mode(mode)
 *   arch_pause()                         one step of a busy wait
 *
 * The switch is inline, and declares every register clobbered. So the compiler saves only what is live, and no call
 * is left without its return, which would make the processor mispredict each return that follows.
 */
#ifndef TT_SCHED_ARCH_H
#define TT_SCHED_ARCH_H

#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))

typedef struct {
    void *sp, *fp;
    void (*pc)(void);
} registers_t;

/* In start_ARCH.S: the outermost frame of a VP, where unwinders stop. It goes on to the function on top of the stack.
 */
void tt_context_start(void);

#if defined(__x86_64__)
#include "runtime/sched/arch_x86_64.h"
#elif defined(__aarch64__)
#include "runtime/sched/arch_arm64.h"
#endif

#endif
