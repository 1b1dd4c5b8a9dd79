#include "runtime/adapters/pthread/wait.h"

#include "runtime/adapters/common/thread.h"

#include <string.h>

enum { MOST_OWED = 16 };

PER_THREAD const pthread_mutex_t *wait_owed_mutex;
bool wait_ignores_process;

static PER_THREAD struct waiter self;
static PER_THREAD struct vp *owed[MOST_OWED];
static PER_THREAD unsigned owed_count;
static PER_THREAD bool was_busy_before_fork;
static PER_THREAD pid_t forking_pid;
static PER_THREAD _Atomic unsigned fork_depth; /* a signal handler may fork in any wait, and the child return into it */
static _Atomic bool are_buckets_used;

static void use_buckets(void)
{
    if (!are_buckets_used)
        are_buckets_used = true;
}

static void clear_buckets(void)
{
    memset(wait_buckets, 0, sizeof wait_buckets);
    are_buckets_used = false;
}

static struct wait_queue *enter(const void *object)
{
    thread_shield();
    use_buckets();
    return queue_lock(object);
}

/* Enters the queue of this thread's wait. False, and nothing is entered, if a fork has ended the wait. */
static bool enter_own(struct wait_queue **queue)
{
    thread_shield();
    if (!self.object) {
        thread_unshield();
        return false;
    }
    *queue = queue_lock(self.object);
    return true;
}

static void leave(const void *object)
{
    queue_unlock(object);
    thread_unshield();
}

static struct waiter *oldest_waiting(const struct wait_queue *queue)
{
    return queue ? queue->lists[WAITING].oldest : NULL;
}

/* Oldest first. The body may move `each` to another list. */
#define FOR_EACH_WAITING(each, queue)                                                                                  \
    for (struct waiter * (each) = oldest_waiting(queue), *next_; (each) && (next_ = (each)->newer, true);              \
         (each) = next_)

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
    const unsigned depth = fork_depth;
    struct vp *vp = self.object || !object ? NULL : wait_current_vp();
    if (!vp)
        return false;
    use_buckets();
    const pid_t tid = own_tid();
    tt_adapter_thread_.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    self = (struct waiter){.mutex = mutex, .vp = vp, .tid = tid};
    atomic_signal_fence(memory_order_seq_cst); /* a handler that jumps out must not leave half of the last wait */
    self.object = object;
    queue_arrive(&self);
    const bool is_listed = depth == fork_depth;
    if (!is_listed) { /* half was done in the parent; this is the child's only thread */
        clear_buckets();
        self = (struct waiter){0};
    }
    tt_adapter_thread_.busy = false;
    return is_listed;
}

void wait_expect(uint64_t waker)
{
    struct wait_queue *queue;
    if (!enter_own(&queue))
        return;
    if (!queue_waker(queue, &self))
        queue_set_waker(queue, &self, waker);
    leave(self.object);
}

/* Read once, since a fork can clear it. */
static const struct vp *waiting_vp(void)
{
    return self.object ? __atomic_load_n(&self.vp, __ATOMIC_RELAXED) : NULL;
}

void wait_block(struct request *request, const void *caller)
{
    const struct vp *const vp = waiting_vp();
    if (!vp)
        return;
    tt_adapter_thread_.busy = true;
    vp_suspend(request, tt_adapter_call_site_(caller));
    vp_block(vp, self.object);
    self.blocked = true;
    tt_adapter_thread_.busy = false;
}

/* A waiter that has not got as far as `block` records its own `unblock`. */
static void unblock(struct wait_queue *queue, struct waiter *waiter, uint64_t waker)
{
    queue_set_waker(queue, waiter, waker);
    if (!waiter->blocked)
        return;
    queue_move(queue, waiter, UNBLOCKED, false);
    const bool needs_our_mutex = waiter->mutex && wait_owns(waiter->mutex);
    if (needs_our_mutex && owed_count < MOST_OWED && (!wait_owed_mutex || wait_owed_mutex == waiter->mutex)) {
        wait_owed_mutex = waiter->mutex;
        owed[owed_count++] = waiter->vp;
    } else {
        vp_unblock(waiter->vp, waker);
    }
}

static void release_all(struct wait_queue *queue, uint64_t waker)
{
    FOR_EACH_WAITING(waiter, queue)
    {
        unblock(queue, waiter, waker);
    }
}

/* libc woke this thread, so a signal that was credited to another waiter was really ours. */
static void claim_signal(struct wait_queue *queue)
{
    struct waiter *const other = queue->lists[SIGNALLED].newest;
    if (!other)
        return;
    queue_set_waker(queue, &self, queue_waker(queue, other));
    queue_set_waker(queue, other, 0);
    queue_move(queue, other, WAITING, true);
}

/* Leaves what enter_own() entered. A signal handler may have jumped out of wait_list() before it had listed us. */
static void finish(struct wait_queue *queue, bool was_woken)
{
    const void *const object = self.object;
    uint64_t waker = 0;
    if (self.is_queued) {
        if (was_woken && self.mutex && self.standing == WAITING)
            claim_signal(queue);
        waker = was_woken ? queue_waker(queue, &self) : 0;
        queue_leave(queue, &self);
    }
    self.object = NULL;
    queue_unlock(object);
    if (self.blocked && self.standing != UNBLOCKED)
        vp_unblock(self.vp, waker);
    if (self.blocked)
        vp_resume(self.vp);
    thread_unshield();
}

void wait_end(bool was_woken)
{
    struct wait_queue *queue;
    if (self.object && enter_own(&queue))
        finish(queue, was_woken);
}

void wait_end_barrier(void)
{
    struct wait_queue *queue;
    if (!enter_own(&queue))
        return;
    if (self.standing == WAITING)
        release_all(queue, queue->lists[WAITING].newest->vp->id);
    finish(queue, true);
}

void wait_cancelled(void *unused)
{
    (void)unused;
    wait_end(false);
}

/* A thread that waits for a condition variable releases its mutex after its unit has ended. */
static uint64_t own_vp(void)
{
    const struct vp *const vp = waiting_vp();
    return vp ? vp->id : vp_running_id();
}

/* Returns the number of waiters that it may be for. */
static unsigned offer(const void *object, uint64_t waker)
{
    struct wait_queue *const queue = enter(object);
    const unsigned count = queue ? queue->lists[WAITING].count : 0;
    if (queue) {
        queue->offers++;
        queue->offerer = waker;
    }
    queue_settle(object, waker);
    leave(object);
    return count;
}

void wait_offer(const void *object)
{
    if (!tt_adapter_thread_.busy && !queue_is_settled(object, own_vp()))
        offer(object, own_vp());
}

unsigned wait_offer_counted(const void *object)
{
    return tt_adapter_thread_.busy ? 0 : offer(object, own_vp());
}

/* One that has been listed since the offer has no waker. */
void wait_offer_taken(const void *object)
{
    const uint64_t waker = own_vp();
    struct wait_queue *const queue = enter(object);
    FOR_EACH_WAITING(waiter, queue)
    {
        if (waker && queue_waker(queue, waiter) == waker)
            unblock(queue, waiter, waker);
    }
    leave(object);
}

void wait_pay_owed(void)
{
    for (unsigned i = 0; i < owed_count; i++)
        vp_unblock(owed[i], own_vp());
    owed_count = 0;
    wait_owed_mutex = NULL;
}

/* From `waiter` on. One that still holds its mutex is not yet in libc's queue, and will miss the signal. */
static struct waiter *first_to_hear(struct waiter *waiter)
{
    while (waiter && (!waiter->mutex || owner_of(waiter->mutex) == waiter->tid))
        waiter = waiter->newer;
    return waiter;
}

void wait_signal(const void *condition, bool to_all)
{
    if (tt_adapter_thread_.busy || queue_is_settled(condition, 0))
        return;
    struct wait_queue *const queue = enter(condition);
    for (struct waiter *waiter = first_to_hear(oldest_waiting(queue)); waiter;) {
        struct waiter *const next = first_to_hear(waiter->newer);
        queue_move(queue, waiter, SIGNALLED, false);
        queue_set_waker(queue, waiter, vp_running_id());
        if (to_all || !next)
            unblock(queue, waiter, vp_running_id());
        waiter = to_all ? next : NULL;
    }
    if (!oldest_waiting(queue))
        queue_settle(condition, 0);
    leave(condition);
}

void wait_release_all(const void *object, uint64_t waker)
{
    release_all(enter(object), waker);
    leave(object);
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
    if (are_buckets_used)
        clear_buckets();
    fork_depth++;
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
