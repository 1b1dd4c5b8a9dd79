/* Locks, critical sections and ordered regions. OMPT does not say whether a thread will wait, so holders are tracked
 * here. Two locks that share a slot can make a wait go unseen, or a short one appear. */
#include "runtime/adapters/common/holds.h"
#include "runtime/adapters/openmp/callbacks.h"

enum { SLOT_BITS = 10 };

static struct slot {
    _Alignas(64) _Atomic ompt_wait_id_t lock;
    _Atomic uint64_t holder, last_holder;
    _Atomic uint32_t waiters;
} slots[1 << SLOT_BITS];

static PER_THREAD struct task *waiter;
static PER_THREAD bool is_testing;

static struct slot *slot_of(ompt_wait_id_t lock)
{
    return &slots[host_hash(lock, SLOT_BITS)];
}

static struct request *request_of(ompt_mutex_t kind)
{
    switch (kind) {
    case ompt_mutex_critical:
        return REQUEST("omp.critical");
    case ompt_mutex_atomic:
        return REQUEST("omp.atomic");
    case ompt_mutex_ordered:
        return REQUEST("omp.ordered");
    default:
        return REQUEST("omp.lock");
    }
}

static bool will_wait(ompt_mutex_t kind, ompt_wait_id_t lock, uint64_t vp)
{
    if (is_testing || kind == ompt_mutex_test_lock || kind == ompt_mutex_test_nest_lock)
        return false;
    /* An iteration waits for its turn even while nobody is inside. */
    if (kind == ompt_mutex_ordered)
        return true;
    const struct slot *slot = slot_of(lock);
    const uint64_t holder = slot->holder;
    return slot->lock == lock && holder != vp && (holder || slot->waiters);
}

void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t lock,
                      const void *address)
{
    (void)hint, (void)implementation;
    const uint64_t vp = vp_running_id();
    if (!vp || !will_wait(kind, lock, vp) || !(waiter = task_current()))
        return;
    slot_of(lock)->waiters++;
    if (kind != ompt_mutex_ordered)
        hold_awaited((const void *)lock);
    task_wait(waiter, request_of(kind), site_or_enclosing(address, waiter), (const void *)lock);
}

static void note_holder(ompt_wait_id_t lock)
{
    struct slot *slot = slot_of(lock);
    const uint64_t previous = slot->lock == lock ? slot->last_holder : 0;
    const uint64_t vp = waiter ? waiter->vp->id : vp_running_id();
    atomic_store_explicit(&slot->lock, lock, memory_order_relaxed);
    atomic_store_explicit(&slot->last_holder, vp, memory_order_relaxed);
    atomic_store_explicit(&slot->holder, vp, memory_order_relaxed);
    if (waiter) {
        slot->waiters--;
        task_wake(waiter, previous);
        waiter = NULL;
    }
}

static const void *site_of(const void *address)
{
    const struct task *const task = vp_running_id() ? task_current() : NULL;
    return task ? site_or_enclosing(address, task) : NULL;
}

void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *address)
{
    note_holder(lock);
    if (kind != ompt_mutex_ordered)
        hold_begin((const void *)lock, site_of(address), false);
}

void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void *address)
{
    (void)address;
    if (endpoint == ompt_scope_begin)
        note_holder(lock);
}

/* This comes after the release, when the next holder may already have written its name. */
void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void *address)
{
    (void)kind;
    if (hold_may_be_recorded((const void *)lock))
        hold_record_release((const void *)lock, site_of(address));
    uint64_t vp = vp_running_id();
    atomic_compare_exchange_strong(&slot_of(lock)->holder, &vp, 0);
}

/* libomp 14 announces a test as if it would wait, and says nothing when the test fails. */
#define TEST_LOCK(function)                                                                                            \
    EXPORT int function(void *lock);                                                                                   \
    int function(void *lock)                                                                                           \
    {                                                                                                                  \
        is_testing = true;                                                                                             \
        const int result = NEXT(function)(lock);                                                                       \
        is_testing = false;                                                                                            \
        return result;                                                                                                 \
    }

TEST_LOCK(omp_test_lock)
TEST_LOCK(omp_test_lock_)
TEST_LOCK(omp_test_nest_lock)
TEST_LOCK(omp_test_nest_lock_)
