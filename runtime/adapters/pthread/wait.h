/* Who waits for which object, so that a wait can name its waker.
 *
 * A waiter lists itself before it calls libc, and a waker writes its VP into the listed waiters before it calls libc.
 * Where the waker knows who will wake, it records the `unblock`, so that the time until the waiter runs shows as
 * scheduling delay. Where libc or a race decides, as for a lock, the waiter records it once it has won.
 */
#ifndef TT_ADAPTERS_PTHREAD_WAIT_H
#define TT_ADAPTERS_PTHREAD_WAIT_H

#include "runtime/adapters/common/holds.h"
#include "runtime/adapters/pthread/queue.h"

/* The mutex whose release this thread's signalled waiters still need, or NULL. */
extern PER_THREAD const pthread_mutex_t *wait_owed_mutex;

/* Set before main() in a process that is not to be traced. */
extern bool wait_ignores_process;

/* One load, for the uncontended paths. */
static inline bool wait_may_have_waiters(const void *object)
{
    return atomic_load_explicit(&wait_bucket_of(object)->waiters, memory_order_relaxed) != 0;
}

/* The VP that this thread is running, which adopts a thread that was not seen to start. NULL: record nothing. */
struct vp *wait_current_vp(void);

/* Another library's fork handler can run in the child before ours, while the parent's threads still hold the latches.
 * Call this before starting a thread, or taking a latch whether busy or not. */
void wait_notice_fork(void);

/* Lists this thread as a waiter; `mutex` is a condition variable's. If false, call none of the next four. */
bool wait_list(const void *object, const pthread_mutex_t *mutex);

/* Names the waker, unless one names itself. */
void wait_expect(uint64_t waker);

/* Ends the unit, in the call that returns to `caller`. */
void wait_block(struct request *request, const void *caller);

/* Unlists, and starts the next unit if wait_block() was called. */
void wait_end(bool was_woken);

/* wait_end() as a cancellation handler. */
void wait_cancelled(void *unused);

/* glibc's older clean-up chain, which longjmp unwinds too. pthread_cleanup_push would be left dangling by a signal
 * handler that jumps out of the wait. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*handler)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

#define WAIT_CANCELLABLY(call) WAIT_WITH_HANDLER(call, wait_cancelled, NULL)
#define WAIT_WITH_HANDLER(call, handler, argument)                                                                     \
    __extension__({                                                                                                    \
        struct _pthread_cleanup_buffer buffer_;                                                                        \
        _pthread_cleanup_push(&buffer_, handler, argument);                                                            \
        const __auto_type result_ = (call);                                                                            \
        _pthread_cleanup_pop(&buffer_, 0);                                                                             \
        result_;                                                                                                       \
    })

/* This thread is about to release a lock or post a semaphore. */
void wait_offer(const void *object);

/* Around a futex's wake-up. The first gives the number of waiters; call the second if the kernel woke that many. */
unsigned wait_offer_counted(const void *object);
void wait_offer_taken(const void *object);

/* This thread is about to signal a condition variable. */
void wait_signal(const void *condition, bool to_all);

/* This thread is about to release wait_owed_mutex. */
void wait_pay_owed(void);

bool wait_owns(const pthread_mutex_t *mutex);

/* Whether this thread, which holds the mutex, has locked it more than once. */
static inline bool wait_is_relocked(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__count, __ATOMIC_RELAXED) > 1;
}

static inline void wait_after_lock(const pthread_mutex_t *mutex, const void *caller)
{
    if (!wait_is_relocked(mutex))
        hold_begin(mutex, caller, false);
}

static inline void wait_end_hold(const pthread_mutex_t *mutex, const void *caller)
{
    if (hold_may_be_recorded(mutex) && !wait_is_relocked(mutex))
        hold_record_release(mutex, caller);
}

static inline void wait_before_unlock(const pthread_mutex_t *mutex)
{
    if (wait_owed_mutex == mutex)
        wait_pay_owed();
    if (wait_may_have_waiters(mutex))
        wait_offer(mutex);
}

/* Every waiter for `object` may go on, thanks to `waker`. */
void wait_release_all(const void *object, uint64_t waker);

/* wait_end() for a barrier. The first thread to pass it releases the whole round. */
void wait_end_barrier(void);

#endif
