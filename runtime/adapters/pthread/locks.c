/* Mutexes, spin locks, read-write locks and semaphores: try first, and record nothing until there is a wait. */
#include "runtime/adapters/pthread/wait.h"

#include <semaphore.h>
#include <threads.h>

#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#else
#define __libc_single_threaded false
#endif

/* With any other deadline, libc may fail where a try succeeds, so it alone must answer. */
static bool is_valid(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline && deadline->tv_nsec >= 0 &&
           deadline->tv_nsec < 1000000000;
}

/* Each gives back `error`, and notes the hold if there is one. */
static inline int took_mutex(const void *mutex, const void *caller, int error)
{
    if (!error || error == EOWNERDEAD)
        wait_after_lock(mutex, caller);
    return error;
}

static inline int took_wrlock(const void *lock, const void *caller, int error)
{
    if (!error)
        hold_begin(lock, caller, false);
    return error;
}

static inline int took_rdlock(const void *lock, const void *caller, int error)
{
    if (!error)
        hold_begin(lock, caller, true);
    return error;
}

/* A try returns 0 when it has the lock, EBUSY when there will be a wait, and anything else to leave it to libc.
 * The second try closes the gap in which the holder could have left without seeing this thread listed. */
#define ACQUIRE(request, took, object, try, acquire)                                                                   \
    do {                                                                                                               \
        int error = (try);                                                                                             \
        if (error == EBUSY && wait_list(object, NULL)) {                                                               \
            if ((error = (try)) != 0) {                                                                                \
                hold_awaited(object);                                                                                  \
                wait_block(REQUEST(request), CALLER);                                                                  \
                error = (acquire);                                                                                     \
            }                                                                                                          \
            wait_end(!error);                                                                                          \
        } else if (error) {                                                                                            \
            error = (acquire);                                                                                         \
        }                                                                                                              \
        return took(object, CALLER, error);                                                                            \
    } while (0)

static inline int try_mutex(pthread_mutex_t *mutex)
{
    /* Robust and priority-protocol mutexes are only looked at: a try changes their state even when it fails. */
    enum { GLIBC_ROBUST = 16, GLIBC_PRIO_INHERIT = 32, GLIBC_PRIO_PROTECT = 64 };
    if (__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) &
        (GLIBC_ROBUST | GLIBC_PRIO_INHERIT | GLIBC_PRIO_PROTECT)) {
        const pid_t owner = __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
        return owner && owner != gettid() ? EBUSY : EAGAIN;
    }
    return NEXT(pthread_mutex_trylock)(mutex);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    /* libc skips its atomic instructions while there is one thread; a try does not. */
    if (__libc_single_threaded)
        return took_mutex(mutex, CALLER, NEXT(pthread_mutex_lock)(mutex));
    ACQUIRE("pthread.mutex_lock", took_mutex, mutex, try_mutex(mutex), NEXT(pthread_mutex_lock)(mutex));
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    ACQUIRE("pthread.mutex_lock", took_mutex, mutex, is_valid(CLOCK_REALTIME, deadline) ? try_mutex(mutex) : EINVAL,
            NEXT(pthread_mutex_timedlock)(mutex, deadline));
}

#if __GLIBC_PREREQ(2, 30)
EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
    ACQUIRE("pthread.mutex_lock", took_mutex, mutex, is_valid(clock, deadline) ? try_mutex(mutex) : EINVAL,
            NEXT(pthread_mutex_clocklock)(mutex, clock, deadline));
}
#endif

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return took_mutex(mutex, CALLER, NEXT(pthread_mutex_trylock)(mutex));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    wait_end_hold(mutex, CALLER);
    wait_before_unlock(mutex);
    return NEXT(pthread_mutex_unlock)(mutex);
}

/* C11's calls are pthreads inside libc, where they cannot be interposed. thrd_success is 0. */
EXPORT int mtx_lock(mtx_t *mutex)
{
    ACQUIRE("pthread.mutex_lock", took_mutex, mutex, NEXT(mtx_trylock)(mutex) ? EBUSY : 0, NEXT(mtx_lock)(mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    ACQUIRE("pthread.mutex_lock", took_mutex, mutex, NEXT(mtx_trylock)(mutex) ? EBUSY : 0,
            NEXT(mtx_timedlock)(mutex, deadline));
}

EXPORT int mtx_trylock(mtx_t *mutex)
{
    return took_mutex(mutex, CALLER, NEXT(mtx_trylock)(mutex));
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
    wait_end_hold((const pthread_mutex_t *)mutex, CALLER);
    wait_before_unlock((const pthread_mutex_t *)mutex);
    return NEXT(mtx_unlock)(mutex);
}

#define RWLOCK(kind)                                                                                                   \
    EXPORT int pthread_rwlock_##kind(pthread_rwlock_t *lock)                                                           \
    {                                                                                                                  \
        ACQUIRE("pthread.rwlock_" #kind, took_##kind, lock, NEXT(pthread_rwlock_try##kind)(lock),                      \
                NEXT(pthread_rwlock_##kind)(lock));                                                                    \
    }                                                                                                                  \
    EXPORT int pthread_rwlock_try##kind(pthread_rwlock_t *lock)                                                        \
    {                                                                                                                  \
        return took_##kind(lock, CALLER, NEXT(pthread_rwlock_try##kind)(lock));                                        \
    }                                                                                                                  \
    EXPORT int pthread_rwlock_timed##kind(pthread_rwlock_t *lock, const struct timespec *deadline)                     \
    {                                                                                                                  \
        ACQUIRE("pthread.rwlock_" #kind, took_##kind, lock,                                                            \
                is_valid(CLOCK_REALTIME, deadline) ? NEXT(pthread_rwlock_try##kind)(lock) : EINVAL,                    \
                NEXT(pthread_rwlock_timed##kind)(lock, deadline));                                                     \
    }

#define RWLOCK_BY_CLOCK(kind)                                                                                          \
    EXPORT int pthread_rwlock_clock##kind(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline)    \
    {                                                                                                                  \
        ACQUIRE("pthread.rwlock_" #kind, took_##kind, lock,                                                            \
                is_valid(clock, deadline) ? NEXT(pthread_rwlock_try##kind)(lock) : EINVAL,                             \
                NEXT(pthread_rwlock_clock##kind)(lock, clock, deadline));                                              \
    }

RWLOCK(rdlock)
RWLOCK(wrlock)
#if __GLIBC_PREREQ(2, 30)
RWLOCK_BY_CLOCK(rdlock)
RWLOCK_BY_CLOCK(wrlock)
#endif

static inline void before_release(const void *lock, const void *caller)
{
    hold_end(lock, caller);
    if (wait_may_have_waiters(lock))
        wait_offer(lock);
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    before_release(lock, CALLER);
    return NEXT(pthread_rwlock_unlock)(lock);
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    ACQUIRE("pthread.spin_lock", took_wrlock, (const void *)lock, NEXT(pthread_spin_trylock)(lock),
            NEXT(pthread_spin_lock)(lock));
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    return took_wrlock((const void *)lock, CALLER, NEXT(pthread_spin_trylock)(lock));
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    before_release((const void *)lock, CALLER);
    return NEXT(pthread_spin_unlock)(lock);
}

static bool has_token(sem_t *semaphore)
{
    int value;
    return sem_getvalue(semaphore, &value) != 0 || value > 0;
}

/* A semaphore is only looked at, which leaves errno and the cancellation point to libc. */
#define TAKE_TOKEN(function, ...)                                                                                      \
    do {                                                                                                               \
        if (has_token(semaphore) || !wait_list(semaphore, NULL))                                                       \
            return NEXT(function)(__VA_ARGS__);                                                                        \
        if (!has_token(semaphore))                                                                                     \
            wait_block(REQUEST("pthread.sem_wait"), CALLER);                                                           \
        const int result = WAIT_CANCELLABLY(NEXT(function)(__VA_ARGS__));                                              \
        wait_end(result == 0);                                                                                         \
        return result;                                                                                                 \
    } while (0)

EXPORT int sem_wait(sem_t *semaphore)
{
    TAKE_TOKEN(sem_wait, semaphore);
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    TAKE_TOKEN(sem_timedwait, semaphore, deadline);
}

#if __GLIBC_PREREQ(2, 30)
EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    TAKE_TOKEN(sem_clockwait, semaphore, clock, deadline);
}
#endif

EXPORT int sem_post(sem_t *semaphore)
{
    if (wait_may_have_waiters(semaphore))
        wait_offer(semaphore);
    return NEXT(sem_post)(semaphore);
}
