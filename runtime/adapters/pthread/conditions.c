/* Condition variables and barriers. */
#include "runtime/adapters/pthread/wait.h"

#include <threads.h>

/* x86-64 has an older condition variable with another layout. The version script exports ours as the current one only,
 * so a program that was linked to the old one reaches libc directly. */
#define NEXT_CONDITION(function) NEXT_VERSION(function, TT_CONDITION_VERSION)

#define AWAIT(call)                                                                                                    \
    do {                                                                                                               \
        const bool is_listed = wait_list(condition, (const pthread_mutex_t *)mutex);                                   \
        wait_end_hold((const pthread_mutex_t *)mutex, CALLER);                                                         \
        if (is_listed)                                                                                                 \
            wait_block(REQUEST("pthread.cond_wait"), CALLER);                                                          \
        wait_before_unlock((const pthread_mutex_t *)mutex);                                                            \
        if (!is_listed)                                                                                                \
            return (call);                                                                                             \
        const int error = WAIT_CANCELLABLY(call);                                                                      \
        wait_end(!error);                                                                                              \
        if (wait_owns((const pthread_mutex_t *)mutex))                                                                 \
            wait_after_lock((const pthread_mutex_t *)mutex, CALLER);                                                   \
        return error;                                                                                                  \
    } while (0)

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    AWAIT(NEXT_CONDITION(pthread_cond_wait)(condition, mutex));
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)
{
    AWAIT(NEXT_CONDITION(pthread_cond_timedwait)(condition, mutex, deadline));
}

#if __GLIBC_PREREQ(2, 30)
EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                  const struct timespec *deadline)
{
    AWAIT(NEXT(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}
#endif

static inline void note_signal(const void *condition, bool to_all)
{
    if (wait_may_have_waiters(condition))
        wait_signal(condition, to_all);
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
    note_signal(condition, false);
    return NEXT_CONDITION(pthread_cond_signal)(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
    note_signal(condition, true);
    return NEXT_CONDITION(pthread_cond_broadcast)(condition);
}

EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    AWAIT(NEXT(cnd_wait)(condition, mutex));
}

EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    AWAIT(NEXT(cnd_timedwait)(condition, mutex, deadline));
}

EXPORT int cnd_signal(cnd_t *condition)
{
    note_signal(condition, false);
    return NEXT(cnd_signal)(condition);
}

EXPORT int cnd_broadcast(cnd_t *condition)
{
    note_signal(condition, true);
    return NEXT(cnd_broadcast)(condition);
}

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!wait_list(barrier, NULL))
        return NEXT(pthread_barrier_wait)(barrier);
    wait_block(REQUEST("pthread.barrier_wait"), CALLER);
    const int result = NEXT(pthread_barrier_wait)(barrier);
    wait_end_barrier();
    return result;
}
