/* The threads that wait for each object. No operation's cost depends on how many they are.
 *
 * Objects hash to buckets. A waiter pushes itself onto its bucket's `arrivals`, with no lock, and whoever next takes
 * the bucket's latch moves those into their objects' queues. A queue lives in one of its waiters, and moves to another
 * when that one leaves, so nothing is allocated. */
#ifndef TT_ADAPTERS_PTHREAD_QUEUE_H
#define TT_ADAPTERS_PTHREAD_QUEUE_H

#include "runtime/adapters/common/latch.h"
#include "runtime/adapters/common/vp.h"

#include <pthread.h>

enum { WAIT_BUCKET_BITS = 10 };

enum standing {
    WAITING,
    SIGNALLED, /* a signal of a condition variable is taken to be for this waiter */
    UNBLOCKED, /* `unblock` is recorded, or owed */
    STANDINGS
};

struct wait_queue {
    const void *object;
    struct wait_queue *next;
    struct {
        struct waiter *oldest, *newest;
        unsigned count;
    } lists[STANDINGS];
    uint64_t offers, offerer; /* how often the object has been released or posted, and by which VP last */
};

/* In the thread's storage, not on its stack, which a signal handler can abandon with longjmp. While it is listed, the
 * bucket's latch guards it. */
struct waiter {
    const void *object; /* NULL when not listed */
    const pthread_mutex_t *mutex;
    struct vp *vp;
    pid_t tid;
    _Atomic bool blocked; /* `block` is recorded; set without the latch */
    bool is_queued;
    enum standing standing;
    struct waiter *older, *newer;
    uint64_t waker, offers; /* the first holds until its queue's count passes the second */
    struct wait_queue hosted;
};

struct wait_bucket {
    _Alignas(64) _Atomic unsigned waiters;
    latch_t latch;
    struct waiter *_Atomic arrivals; /* the newest, linked by `older` */
    struct wait_queue *queues;
    /* Until the latch is next taken or a waiter arrives, the same offer or signal again would change nothing. */
    const void *_Atomic settled;
    _Atomic uint64_t settled_by;
};

extern struct wait_bucket wait_buckets[1 << WAIT_BUCKET_BITS];

static inline struct wait_bucket *wait_bucket_of(const void *object)
{
    return &wait_buckets[host_hash((uintptr_t)object, WAIT_BUCKET_BITS)];
}

/* `waiter` is zeros, but for its first four members. */
void queue_arrive(struct waiter *waiter);

/* Takes the latch, and returns the object's queue, or NULL if nobody waits. The caller shields the thread. */
struct wait_queue *queue_lock(const void *object);
void queue_unlock(const void *object);

/* Puts it last among those of that standing, or first. */
void queue_move(struct wait_queue *queue, struct waiter *waiter, enum standing standing, bool is_first);

/* The queue may be gone or elsewhere afterwards. */
void queue_leave(struct wait_queue *queue, struct waiter *waiter);

static inline uint64_t queue_waker(const struct wait_queue *queue, const struct waiter *waiter)
{
    return waiter->offers == queue->offers ? waiter->waker : queue->offerer;
}

static inline void queue_set_waker(const struct wait_queue *queue, struct waiter *waiter, uint64_t waker)
{
    waiter->waker = waker;
    waiter->offers = queue->offers;
}

/* With the latch. */
void queue_settle(const void *object, uint64_t waker);

/* Without it. */
bool queue_is_settled(const void *object, uint64_t waker);

#endif
