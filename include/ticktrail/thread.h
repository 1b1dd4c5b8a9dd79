/* Threads as VPs. Each call has the signature and the return values of its pthread namesake.
 *
 * The init, destroy and attribute calls work anywhere; the rest return EPERM outside a VP. VPs are cooperative and
 * move between threads: errno and thread-locals do not last across a call, and a blocking system call holds its core.
 */
#ifndef TICKTRAIL_THREAD_H
#define TICKTRAIL_THREAD_H

#include <sys/types.h>
#include <ticktrail/runtime.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef tt_vp_t *tt_thread_t;

/* The fields of these types are private. */
typedef struct tt_thread_attr {
    size_t stack_size_;
    int detach_state_;
    uint64_t reserved_[6];
} tt_thread_attr_t;

typedef struct tt_mutexattr {
    int type_;
    int reserved_[3];
} tt_mutexattr_t;

typedef struct tt_condattr {
    int clock_;
    int reserved_[3];
} tt_condattr_t;

typedef struct tt_barrierattr {
    int reserved_[4];
} tt_barrierattr_t;

typedef struct tt_mutex {
    uint64_t state_;
    tt_queue_t waiters_;
    int type_;
    unsigned relocks_;
    uint64_t reserved_[3];
} tt_mutex_t;

typedef struct tt_cond {
    tt_queue_t waiters_;
    int clock_;
    uint64_t reserved_[4];
} tt_cond_t;

typedef struct tt_barrier {
    tt_queue_t waiters_;
    unsigned count_;
    uint64_t reserved_[4];
} tt_barrier_t;

/* clang-format off */
#define TT_MUTEX_INITIALIZER {0, {NULL, NULL, 0}, 0, 0, {0, 0, 0}}
#define TT_COND_INITIALIZER {{NULL, NULL, 0}, 0, {0, 0, 0, 0}}
/* clang-format on */

#define TT_THREAD_CREATE_JOINABLE 0
#define TT_THREAD_CREATE_DETACHED 1
#define TT_THREAD_STACK_MIN 16384
#define TT_MUTEX_NORMAL 0
#define TT_MUTEX_RECURSIVE 1
#define TT_MUTEX_ERRORCHECK 2
#define TT_MUTEX_DEFAULT TT_MUTEX_NORMAL
#define TT_BARRIER_SERIAL_THREAD (-1)

#pragma GCC visibility push(default)

int tt_thread_create(tt_thread_t *thread, const tt_thread_attr_t *attr, void *(*function)(void *), void *arg);
/* The first VP and the VPs of other languages count as detached. */
int tt_thread_join(tt_thread_t thread, void **result);
int tt_thread_detach(tt_thread_t thread);
/* Runs no C++ destructors. Outside a VP it is pthread_exit(). */
__attribute__((noreturn)) void tt_thread_exit(void *result);
/* NULL outside a VP. */
tt_thread_t tt_thread_self(void);
int tt_thread_equal(tt_thread_t a, tt_thread_t b);

/* As sched_yield() and nanosleep(), which they are outside a VP. No signal interrupts a VP's sleep. */
int tt_yield(void);
int tt_nanosleep(const struct timespec *duration, struct timespec *remaining);

int tt_thread_attr_init(tt_thread_attr_t *attr);
int tt_thread_attr_destroy(tt_thread_attr_t *attr);
int tt_thread_attr_setdetachstate(tt_thread_attr_t *attr, int state);
int tt_thread_attr_getdetachstate(const tt_thread_attr_t *attr, int *state);
int tt_thread_attr_setstacksize(tt_thread_attr_t *attr, size_t size);
/* Gives 0 until a size is set: the thread then gets tt_config_t's. */
int tt_thread_attr_getstacksize(const tt_thread_attr_t *attr, size_t *size);

/* Waiters get a mutex in the order in which they came. Unlocking one that the caller does not hold is EPERM. */
int tt_mutex_init(tt_mutex_t *mutex, const tt_mutexattr_t *attr);
int tt_mutex_destroy(tt_mutex_t *mutex);
int tt_mutex_lock(tt_mutex_t *mutex);
/* Lets other VPs run before it returns EBUSY. */
int tt_mutex_trylock(tt_mutex_t *mutex);
int tt_mutex_timedlock(tt_mutex_t *mutex, const struct timespec *deadline);
int tt_mutex_unlock(tt_mutex_t *mutex);

int tt_mutexattr_init(tt_mutexattr_t *attr);
int tt_mutexattr_destroy(tt_mutexattr_t *attr);
int tt_mutexattr_settype(tt_mutexattr_t *attr, int type);
int tt_mutexattr_gettype(const tt_mutexattr_t *attr, int *type);

int tt_cond_init(tt_cond_t *cond, const tt_condattr_t *attr);
int tt_cond_destroy(tt_cond_t *cond);
int tt_cond_wait(tt_cond_t *cond, tt_mutex_t *mutex);
int tt_cond_timedwait(tt_cond_t *cond, tt_mutex_t *mutex, const struct timespec *deadline);
int tt_cond_signal(tt_cond_t *cond);
int tt_cond_broadcast(tt_cond_t *cond);

int tt_condattr_init(tt_condattr_t *attr);
int tt_condattr_destroy(tt_condattr_t *attr);
/* CLOCK_REALTIME or CLOCK_MONOTONIC. */
int tt_condattr_setclock(tt_condattr_t *attr, clockid_t clock);
int tt_condattr_getclock(const tt_condattr_t *attr, clockid_t *clock);

int tt_barrier_init(tt_barrier_t *barrier, const tt_barrierattr_t *attr, unsigned count);
int tt_barrier_destroy(tt_barrier_t *barrier);
int tt_barrier_wait(tt_barrier_t *barrier);

int tt_barrierattr_init(tt_barrierattr_t *attr);
int tt_barrierattr_destroy(tt_barrierattr_t *attr);

#pragma GCC visibility pop

#define tt_thread_create(...) TT_CALL(tt_thread_create(__VA_ARGS__))
#define tt_thread_join(...) TT_CALL(tt_thread_join(__VA_ARGS__))
#define tt_thread_detach(...) TT_CALL(tt_thread_detach(__VA_ARGS__))
#define tt_yield() TT_CALL(tt_yield())
#define tt_nanosleep(...) TT_CALL(tt_nanosleep(__VA_ARGS__))
#define tt_mutex_lock(...) TT_CALL(tt_mutex_lock(__VA_ARGS__))
#define tt_mutex_trylock(...) TT_CALL(tt_mutex_trylock(__VA_ARGS__))
#define tt_mutex_timedlock(...) TT_CALL(tt_mutex_timedlock(__VA_ARGS__))
#define tt_mutex_unlock(...) TT_CALL(tt_mutex_unlock(__VA_ARGS__))
#define tt_cond_wait(...) TT_CALL(tt_cond_wait(__VA_ARGS__))
#define tt_cond_timedwait(...) TT_CALL(tt_cond_timedwait(__VA_ARGS__))
#define tt_cond_signal(...) TT_CALL(tt_cond_signal(__VA_ARGS__))
#define tt_cond_broadcast(...) TT_CALL(tt_cond_broadcast(__VA_ARGS__))
#define tt_barrier_wait(...) TT_CALL(tt_barrier_wait(__VA_ARGS__))

#ifdef __cplusplus
}
#endif

#endif
