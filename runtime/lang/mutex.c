/* A mutex's state is 0, or its owner's id shifted left, with CONTENDED set once a VP may be waiting. Without that bit,
 * locking and unlocking are one compare-and-swap each. With it, the state changes only under the guard, and an unlock
 * hands the mutex straight to the first waiter. Only the owner touches `relocks_`. */
#include "runtime/lang/mutex.h"

#include "runtime/lang/deadline.h"
#include "runtime/locks/watch.h"

#include <errno.h>
#include <limits.h>
#include <ticktrail/trace.h>

#define CONTENDED UINT64_C(1)

/* In a mutex's reserved words. Holds are recorded only at the detail `full`, since they would slow a hand-off. */
typedef struct __attribute__((may_alias)) {
    watch_t watch;
    const void *site; /* that took it; the owner's */
} record_t;

_Static_assert(sizeof(record_t) <= sizeof(((tt_mutex_t *)0)->reserved_), "a mutex's size is fixed");

#define RECORDED (UINT64_C(1) << 61) /* in `site`, which no address has: so was the acquire */

static record_t *record_of(tt_mutex_t *mutex)
{
    return (record_t *)mutex->reserved_;
}

static bool records_holds(void)
{
    return tt_wanted(TT_APP_RESPONDER_START);
}

static bool is_watched(tt_mutex_t *mutex)
{
    return __builtin_expect(atomic_load_explicit(&record_of(mutex)->watch.batch_began_ns, memory_order_relaxed) != 0,
                            0);
}

static __attribute__((noinline)) void record_acquire(tt_mutex_t *mutex)
{
    record_t *const record = record_of(mutex);
    if (!records_holds() || !watch_wants_hold(&record->watch))
        return;
    tt_event(TT_LOCK_ACQUIRE, tt_vp_id(tt_vp_self()), TT_NO_UNIT, 0, record->site, (uintptr_t)mutex);
    record->site = (const void *)((uintptr_t)record->site | RECORDED);
    if (!watch_spend(&record->watch))
        tt_event(TT_MARK, 0, TT_NO_UNIT, tt_name(WATCH_GAP_MARK), NULL, (uintptr_t)mutex);
}

/* Gives back `error`. */
static int note_hold(tt_mutex_t *mutex, const void *site, int error)
{
    if (error || mutex->relocks_ > 0)
        return error;
    record_of(mutex)->site = site;
    if (is_watched(mutex))
        record_acquire(mutex);
    return 0;
}

static uint64_t state_of(const tt_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->state_, __ATOMIC_RELAXED);
}

static bool change_state(tt_mutex_t *mutex, uint64_t from, uint64_t to)
{
    return __atomic_compare_exchange_n(&mutex->state_, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static bool is_held_by(const tt_mutex_t *mutex, uint64_t id)
{
    return state_of(mutex) >> 1 == id;
}

static __attribute__((noinline)) void record_release(tt_mutex_t *mutex, bool ends_relocks)
{
    record_t *const record = record_of(mutex);
    const tt_vp_t *const vp = tt_vp_self();
    if (!vp || !is_held_by(mutex, tt_vp_id(vp)) || (mutex->relocks_ > 0 && !ends_relocks))
        return;
    const uintptr_t site = (uintptr_t)record->site;
    if ((watch_take_wait(&record->watch) && records_holds()) || site & RECORDED)
        tt_event(TT_LOCK_RELEASE, tt_vp_id(vp), TT_NO_UNIT, 0, (const void *)(site & ~RECORDED), (uintptr_t)mutex);
}

void tt_mutex_end_hold(tt_mutex_t *mutex)
{
    if (is_watched(mutex))
        record_release(mutex, true);
}

static bool take_if_free(tt_mutex_t *mutex, uint64_t id)
{
    return change_state(mutex, 0, id << 1);
}

/* Not a moment to yield: the VP would go to the back of the queue with the mutex in its hand. */
static bool take_quickly(tt_mutex_t *mutex)
{
    const uint64_t id = tt_fast_path(false);
    return id && take_if_free(mutex, id);
}

static int relock(tt_mutex_t *mutex)
{
    if (mutex->relocks_ == UINT_MAX)
        return EAGAIN;
    mutex->relocks_++;
    return 0;
}

/* `data` is the deadline, or NULL for one that is not valid, which matters only if the VP has to wait. Marking the
 * mutex CONTENDED twice does no harm, so the handler can run twice. */
static int handle_lock(const tt_request_t *request)
{
    tt_mutex_t *const mutex = request->object;
    const uint64_t id = tt_vp_id(request->vp), *const deadline = request->data;
    if (mutex->type_ != TT_MUTEX_NORMAL && is_held_by(mutex, id))
        return mutex->type_ == TT_MUTEX_RECURSIVE ? relock(mutex) : EDEADLK;
    while (!take_if_free(mutex, id)) {
        const uint64_t state = state_of(mutex);
        if (!deadline)
            return EINVAL;
        if (!state || !change_state(mutex, state, state | CONTENDED))
            continue;
        if (records_holds())
            watch_note_wait(&record_of(mutex)->watch);
        return tt_wait_until(request, &mutex->waiters_, *deadline);
    }
    return 0;
}

static int lock(tt_mutex_t *mutex, const void *site)
{
    static tt_request_type_t type = {.name = "thread.mutex_lock", .handler = handle_lock};
    static uint64_t no_deadline = NO_DEADLINE;
    return note_hold(mutex, site, take_quickly(mutex) ? 0 : tt_request(&type, mutex, NULL, &no_deadline, site));
}

int(tt_mutex_lock)(tt_mutex_t *mutex)
{
    return lock(mutex, TT_CALLER);
}

int(tt_mutex_timedlock)(tt_mutex_t *mutex, const struct timespec *time)
{
    static tt_request_type_t type = {.name = "thread.mutex_timedlock", .handler = handle_lock};
    if (take_quickly(mutex))
        return note_hold(mutex, TT_CALLER, 0);
    uint64_t deadline = 0;
    uint64_t *const valid = tt_deadline_at(CLOCK_REALTIME, time, &deadline) ? &deadline : NULL;
    return note_hold(mutex, TT_CALLER, tt_request(&type, mutex, NULL, valid, TT_CALLER));
}

static int handle_trylock(const tt_request_t *request)
{
    tt_mutex_t *const mutex = request->object;
    const uint64_t id = tt_vp_id(request->vp);
    if (mutex->type_ == TT_MUTEX_RECURSIVE && is_held_by(mutex, id))
        return relock(mutex);
    return take_if_free(mutex, id) ? 0 : EBUSY;
}

/* It suspends unless the mutex is free, since the owner may be waiting for this very core. */
int(tt_mutex_trylock)(tt_mutex_t *mutex)
{
    static tt_request_type_t type = {
        .name = "thread.mutex_trylock", .handler = handle_trylock, .flags = TT_REQUEST_SUSPENDS};
    return note_hold(mutex, TT_CALLER, take_quickly(mutex) ? 0 : tt_request(&type, mutex, NULL, NULL, TT_CALLER));
}

static void pass_on(const tt_request_t *request, tt_mutex_t *mutex)
{
    const tt_request_t *const next = mutex->waiters_.length > 0 ? tt_wake(request, &mutex->waiters_, 0) : NULL;
    const uint64_t state = next ? tt_vp_id(next->vp) << 1 | (mutex->waiters_.length > 0 ? CONTENDED : 0) : 0;
    __atomic_store_n(&mutex->state_, state, __ATOMIC_RELEASE);
}

static int handle_unlock(const tt_request_t *request)
{
    tt_mutex_t *const mutex = request->object;
    if (!is_held_by(mutex, tt_vp_id(request->vp)))
        return EPERM;
    if (mutex->relocks_ > 0)
        mutex->relocks_--;
    else
        pass_on(request, mutex);
    return 0;
}

int(tt_mutex_unlock)(tt_mutex_t *mutex)
{
    static tt_request_type_t type = {.name = "thread.mutex_unlock", .handler = handle_unlock};
    if (is_watched(mutex))
        record_release(mutex, false);
    const uint64_t id = tt_fast_path(true);
    if (id && mutex->type_ != TT_MUTEX_RECURSIVE && change_state(mutex, id << 1, 0))
        return 0;
    return tt_request(&type, mutex, NULL, NULL, TT_CALLER);
}

bool tt_mutex_give_up(const tt_request_t *request, tt_mutex_t *mutex, unsigned *relocks)
{
    if (!is_held_by(mutex, tt_vp_id(request->vp)))
        return false;
    *relocks = mutex->relocks_;
    mutex->relocks_ = 0;
    pass_on(request, mutex);
    return true;
}

void tt_mutex_take_back(tt_mutex_t *mutex, unsigned relocks, const void *site)
{
    lock(mutex, site);
    mutex->relocks_ = relocks;
}

int tt_mutex_init(tt_mutex_t *mutex, const tt_mutexattr_t *attr)
{
    *mutex = (tt_mutex_t){.type_ = attr ? attr->type_ : TT_MUTEX_DEFAULT};
    return 0;
}

int tt_mutex_destroy(tt_mutex_t *mutex)
{
    return state_of(mutex) ? EBUSY : 0;
}

int tt_mutexattr_init(tt_mutexattr_t *attr)
{
    *attr = (tt_mutexattr_t){.type_ = TT_MUTEX_DEFAULT};
    return 0;
}

int tt_mutexattr_destroy(tt_mutexattr_t *attr)
{
    (void)attr;
    return 0;
}

int tt_mutexattr_settype(tt_mutexattr_t *attr, int type)
{
    if (type != TT_MUTEX_NORMAL && type != TT_MUTEX_RECURSIVE && type != TT_MUTEX_ERRORCHECK)
        return EINVAL;
    attr->type_ = type;
    return 0;
}

int tt_mutexattr_gettype(const tt_mutexattr_t *attr, int *type)
{
    *type = attr->type_;
    return 0;
}
