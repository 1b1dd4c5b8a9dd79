#include "runtime/adapters/pthread/wait.h"

#include "runtime/adapters/common/thread.h"

#include <string.h>

enum { MOST_OWED = 16 };

/* In the thread's storage, not on its stack, which a signal handler can abandon with longjmp. While it is listed, the
 * bucket's latch guards it. */
struct waiter {
    const void *object; /* NULL when not listed */
    const pthread_mutex_t *mutex;
    struct vp *vp;
    struct waiter *older;
    uint64_t waker;
    pid_t tid;
    _Atomic bool blocked; /* `block` is recorded; set without the latch */
    bool signalled;       /* a signal of a condition variable is taken to be for this waiter */
    bool unblocked;       /* `unblock` is recorded, or owed */
};

struct wait_bucket wait_buckets[1 << WAIT_BUCKET_BITS];
PER_THREAD const pthread_mutex_t *wait_owed_mutex;
bool wait_ignores_process;

static PER_THREAD struct waiter self;
static PER_THREAD struct vp *owed[MOST_OWED];
static PER_THREAD unsigned owed_count;
static PER_THREAD bool was_busy_before_fork;
static PER_THREAD pid_t forking_pid;
static _Atomic bool has_listed;

static struct wait_bucket *enter(const void *object)
{
    struct wait_bucket *bucket = wait_bucket_of(object);
    thread_shield();
    latch_take(&bucket->latch);
    atomic_store_explicit(&bucket->settled, NULL, memory_order_relaxed);
    return bucket;
}

static void leave(struct wait_bucket *bucket)
{
    latch_drop(&bucket->latch);
    thread_unshield();
}

static void settle(struct wait_bucket *bucket, const void *object, uint64_t waker)
{
    atomic_store_explicit(&bucket->settled_by, waker, memory_order_relaxed);
    atomic_store_explicit(&bucket->settled, object, memory_order_release);
}

static bool is_settled(const void *object, uint64_t waker)
{
    return wait_bucket_of(object)->settled == object && wait_bucket_of(object)->settled_by == waker;
}

static struct waiter *first_for(struct waiter *waiter, const void *object)
{
    while (waiter && waiter->object != object)
        waiter = waiter->older;
    return waiter;
}

/* Newest first. */
#define FOR_EACH_WAITER(each, bucket, object)                                                                          \
    for (struct waiter * (each) = first_for((bucket)->newest, object); (each);                                         \
         (each) = first_for((each)->older, object))

static pid_t own_tid(void)
{
    if (!self.tid)
        self.tid = gettid();
    return self.tid;
}

static pid_t owner_of(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

bool wait_owns(const pthread_mutex_t *mutex)
{
    return owner_of(mutex) == own_tid();
}

struct vp *wait_current_vp(void)
{
    if (tt_adapter_thread_.busy || wait_ignores_process)
        return NULL;
    tt_adapter_thread_.busy = true;
    thread_adopt();
    tt_adapter_thread_.busy = false;
    return tt_adapter_thread_.running;
}

bool wait_list(const void *object, const pthread_mutex_t *mutex)
{
    struct vp *vp = self.object || !object ? NULL : wait_current_vp();
    if (!vp)
        return false;
    if (!has_listed)
        has_listed = true;
    const pid_t tid = own_tid();
    struct wait_bucket *bucket = enter(object);
    self = (struct waiter){.object = object, .mutex = mutex, .vp = vp, .older = bucket->newest, .tid = tid};
    bucket->newest = &self;
    leave(bucket);
    return true;
}

void wait_expect(uint64_t waker)
{
    struct wait_bucket *bucket = enter(self.object);
    if (!self.waker)
        self.waker = waker;
    leave(bucket);
}

void wait_block(struct request *request, const void *caller)
{
    tt_adapter_thread_.busy = true;
    vp_suspend(request, tt_adapter_call_site_(caller));
    vp_block(self.vp, self.object);
    self.blocked = true;
    tt_adapter_thread_.busy = false;
}

static void unlist(struct wait_bucket *bucket)
{
    if (bucket->newest == &self) {
        bucket->newest = self.older;
        return;
    }
    for (struct waiter *newer = bucket->newest; newer; newer = newer->older)
        if (newer->older == &self)
            newer->older = self.older;
}

/* libc woke this thread, so a signal that was credited to another waiter was really ours. */
static void claim_signal(struct wait_bucket *bucket)
{
    FOR_EACH_WAITER(other, bucket, self.object)
    {
        if (other->signalled && !other->unblocked) {
            self.waker = other->waker;
            other->signalled = false;
            other->waker = 0;
            return;
        }
    }
}

void wait_end(bool was_woken)
{
    if (!self.object)
        return;
    struct wait_bucket *bucket = enter(self.object);
    unlist(bucket);
    if (was_woken && self.mutex && !self.signalled)
        claim_signal(bucket);
    self.object = NULL;
    latch_drop(&bucket->latch);
    if (self.blocked && !self.unblocked)
        vp_unblock(self.vp, was_woken ? self.waker : 0);
    if (self.blocked)
        vp_resume(self.vp);
    thread_unshield();
}

void wait_cancelled(void *unused)
{
    (void)unused;
    wait_end(false);
}

/* A thread that waits for a condition variable releases its mutex after its unit has ended. */
static uint64_t own_vp(void)
{
    return self.object ? self.vp->id : vp_running_id();
}

void wait_offer(const void *object)
{
    const uint64_t waker = own_vp();
    if (tt_adapter_thread_.busy || is_settled(object, waker))
        return;
    struct wait_bucket *bucket = enter(object);
    FOR_EACH_WAITER(waiter, bucket, object)
    waiter->waker = waker;
    settle(bucket, object, waker);
    leave(bucket);
}

/* A waiter that has not got as far as `block` records its own `unblock`. */
static void unblock(struct waiter *waiter)
{
    if (!waiter->blocked || waiter->unblocked)
        return;
    waiter->unblocked = true;
    const bool needs_our_mutex = waiter->mutex && wait_owns(waiter->mutex);
    if (needs_our_mutex && owed_count < MOST_OWED && (!wait_owed_mutex || wait_owed_mutex == waiter->mutex)) {
        wait_owed_mutex = waiter->mutex;
        owed[owed_count++] = waiter->vp;
    } else {
        vp_unblock(waiter->vp, waiter->waker);
    }
}

unsigned wait_offer_counted(const void *object)
{
    if (tt_adapter_thread_.busy)
        return 0;
    unsigned count = 0;
    struct wait_bucket *bucket = enter(object);
    FOR_EACH_WAITER(waiter, bucket, object)
    {
        if (!waiter->unblocked) {
            waiter->waker = own_vp();
            count++;
        }
    }
    leave(bucket);
    return count;
}

/* One that has been listed since the offer has no waker. */
void wait_offer_taken(const void *object)
{
    struct wait_bucket *bucket = enter(object);
    FOR_EACH_WAITER(waiter, bucket, object)
    {
        if (waiter->waker && waiter->waker == own_vp())
            unblock(waiter);
    }
    leave(bucket);
}

void wait_pay_owed(void)
{
    for (unsigned i = 0; i < owed_count; i++)
        vp_unblock(owed[i], own_vp());
    owed_count = 0;
    wait_owed_mutex = NULL;
}

/* One that still holds its mutex is not yet in libc's queue, and will miss the signal. */
static bool awaits_signal(const struct waiter *waiter)
{
    return !waiter->signalled && waiter->mutex && owner_of(waiter->mutex) != waiter->tid;
}

static bool all_are_signalled(struct wait_bucket *bucket, const void *condition)
{
    FOR_EACH_WAITER(waiter, bucket, condition)
    {
        if (!waiter->signalled)
            return false;
    }
    return true;
}

void wait_signal(const void *condition, bool to_all)
{
    if (tt_adapter_thread_.busy || is_settled(condition, 0))
        return;
    struct wait_bucket *bucket = enter(condition);
    struct waiter *oldest = NULL;
    unsigned candidates = 0;
    FOR_EACH_WAITER(waiter, bucket, condition)
    {
        if (!awaits_signal(waiter))
            continue;
        oldest = waiter;
        candidates++;
        if (to_all) {
            waiter->signalled = true;
            waiter->waker = vp_running_id();
            unblock(waiter);
        }
    }
    if (oldest && !to_all) {
        oldest->signalled = true;
        oldest->waker = vp_running_id();
        if (candidates == 1)
            unblock(oldest);
    }
    if (all_are_signalled(bucket, condition))
        settle(bucket, condition, 0);
    leave(bucket);
}

static void release_all(struct wait_bucket *bucket, const void *object, uint64_t waker)
{
    FOR_EACH_WAITER(waiter, bucket, object)
    {
        waiter->waker = waker;
        unblock(waiter);
    }
}

void wait_release_all(const void *object, uint64_t waker)
{
    struct wait_bucket *bucket = enter(object);
    release_all(bucket, object, waker);
    leave(bucket);
}

void wait_barrier_passed(void)
{
    struct wait_bucket *bucket = enter(self.object);
    if (!self.unblocked)
        release_all(bucket, self.object, first_for(bucket->newest, self.object)->vp->id);
    leave(bucket);
}

/* Other libraries' fork handlers unlock mutexes in the child, perhaps before ours has cleared the latches. */
static void before_fork(void)
{
    forking_pid = getpid();
    was_busy_before_fork = tt_adapter_thread_.busy;
    tt_adapter_thread_.busy = true;
}

static void after_fork(void)
{
    tt_adapter_thread_.busy = was_busy_before_fork;
    forking_pid = 0;
}

static void forget_parent(void)
{
    if (!forking_pid)
        return;
    thread_forget_parent();
    if (has_listed)
        memset(wait_buckets, 0, sizeof wait_buckets);
    has_listed = false;
    self = (struct waiter){0};
    owed_count = 0;
    wait_owed_mutex = NULL;
    after_fork();
}

void wait_notice_fork(void)
{
    if (forking_pid && forking_pid != getpid())
        forget_parent();
}

__attribute__((constructor)) static void set_up(void)
{
    pthread_atfork(before_fork, after_fork, forget_parent);
}
