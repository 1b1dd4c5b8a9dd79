/* Switching stacks, and telling the sanitizers about it.
 *
 * ASan is found at run time, so that a sanitized program works with an ordinary build of this library. TSan has to
 * see the library's own atomics too, so it needs a sanitized build.
 */
#ifndef TT_SCHED_CONTEXT_H
#define TT_SCHED_CONTEXT_H

#include "runtime/sched/arch.h"

#include <stdbool.h>
#include <stddef.h>

#if defined(__SANITIZE_THREAD__)
#define WITH_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WITH_TSAN
#endif
#endif

#ifdef WITH_TSAN
#include <sanitizer/tsan_interface.h>
#define IF_TSAN(statement) statement
#else
#define IF_TSAN(statement) (void)0
#endif

#define WEAK __attribute__((weak, cold, visibility("default")))
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_size);
WEAK void __asan_unpoison_memory_region(const volatile void *address, size_t size);

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef struct {
    registers_t registers;
    const void *stack; /* its lowest address */
    size_t stack_size;
    void *asan_fake_stack;
    void *tsan_fiber;
} context_t;

ALWAYS_INLINE bool with_asan(void)
{
    return UNLIKELY(__sanitizer_start_switch_fiber != NULL);
}

/* Makes `context` stand for the calling thread. ASan tells of its stack in context_arrive(). */
ALWAYS_INLINE void context_adopt_thread(context_t *context)
{
    *context = (context_t){.stack = NULL};
    IF_TSAN(context->tsan_fiber = __tsan_get_current_fiber());
}

/* `entry` must never return. */
ALWAYS_INLINE void context_prepare(context_t *context, void (*entry)(void))
{
    void (**const top)(void) = (void (**)(void))((const char *)context->stack + context->stack_size) - 2;
    *top = entry;
    context->registers = (registers_t){.sp = top, .pc = tt_context_start};
    context->asan_fake_stack = NULL;
    IF_TSAN(context->tsan_fiber = __tsan_create_fiber(0));
}

/* Forgets a context that will not run again, and the frames that it left on its stack. */
ALWAYS_INLINE void context_discard(context_t *context)
{
    if (with_asan()) {
        const char *const sp = context->registers.sp;
        __asan_unpoison_memory_region(sp, (size_t)((const char *)context->stack + context->stack_size - sp));
    }
    IF_TSAN(__tsan_destroy_fiber(context->tsan_fiber));
}

/* Under ASan, these go before and after context_switch(). If `from` is given, it learns where its stack is. */
ALWAYS_INLINE void context_leave(context_t *self, const context_t *to, bool for_good)
{
    if (with_asan())
        __sanitizer_start_switch_fiber(for_good ? NULL : &self->asan_fake_stack, to->stack, to->stack_size);
}

ALWAYS_INLINE void context_arrive(context_t *self, context_t *from)
{
    if (with_asan())
        __sanitizer_finish_switch_fiber(self->asan_fake_stack, from ? &from->stack : NULL,
                                        from ? &from->stack_size : NULL);
}

ALWAYS_INLINE void context_switch(context_t *self, const context_t *to)
{
    IF_TSAN(__tsan_switch_to_fiber(to->tsan_fiber, 0));
    arch_switch(&self->registers, &to->registers);
}

#endif
