#include "runtime/adapters/pthread/queue.h"

struct wait_bucket wait_buckets[1 << WAIT_BUCKET_BITS];

void queue_arrive(struct waiter *waiter)
{
    struct wait_bucket *const bucket = wait_bucket_of(waiter->object);
    atomic_fetch_add(&bucket->waiters, 1);
    waiter->older = atomic_load_explicit(&bucket->arrivals, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&bucket->arrivals, &waiter->older, waiter))
        continue;
}

static struct wait_queue **link_to(const void *object)
{
    struct wait_queue **link = &wait_bucket_of(object)->queues;
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    return link;
}

static void insert(struct wait_queue *queue, struct waiter *waiter, bool is_first)
{
    __auto_type list = &queue->lists[waiter->standing];
    waiter->older = is_first ? NULL : list->newest;
    waiter->newer = is_first ? list->oldest : NULL;
    *(waiter->older ? &waiter->older->newer : &list->oldest) = waiter;
    *(waiter->newer ? &waiter->newer->older : &list->newest) = waiter;
    list->count++;
}

static void take_out(struct wait_queue *queue, const struct waiter *waiter)
{
    __auto_type list = &queue->lists[waiter->standing];
    *(waiter->older ? &waiter->older->newer : &list->oldest) = waiter->newer;
    *(waiter->newer ? &waiter->newer->older : &list->newest) = waiter->older;
    list->count--;
}

static void admit(struct waiter *newest)
{
    struct waiter *oldest = NULL;
    for (; newest; oldest = newest, newest = newest->older)
        newest->newer = oldest;
    for (struct waiter *waiter = oldest, *next; waiter; waiter = next) {
        struct wait_queue **const link = link_to(waiter->object);
        if (!*link) {
            waiter->hosted.object = waiter->object;
            *link = &waiter->hosted;
        }
        next = waiter->newer;
        waiter->is_queued = true;
        waiter->offers = (*link)->offers;
        insert(*link, waiter, false);
    }
}

struct wait_queue *queue_lock(const void *object)
{
    struct wait_bucket *const bucket = wait_bucket_of(object);
    latch_take(&bucket->latch);
    /* First: whoever finds no arrivals must not find it settled as well. */
    atomic_store_explicit(&bucket->settled, NULL, memory_order_relaxed);
    if (atomic_load(&bucket->arrivals))
        admit(atomic_exchange(&bucket->arrivals, NULL));
    return *link_to(object);
}

void queue_unlock(const void *object)
{
    latch_drop(&wait_bucket_of(object)->latch);
}

void queue_move(struct wait_queue *queue, struct waiter *waiter, enum standing standing, bool is_first)
{
    take_out(queue, waiter);
    waiter->standing = standing;
    insert(queue, waiter, is_first);
}

void queue_leave(struct wait_queue *queue, struct waiter *waiter)
{
    take_out(queue, waiter);
    atomic_fetch_sub_explicit(&wait_bucket_of(waiter->object)->waiters, 1, memory_order_relaxed);
    if (queue != &waiter->hosted)
        return;
    struct waiter *heir = NULL;
    for (enum standing standing = 0; standing < STANDINGS && !heir; standing++)
        heir = queue->lists[standing].newest;
    if (heir)
        heir->hosted = *queue;
    *link_to(waiter->object) = heir ? &heir->hosted : queue->next;
}

void queue_settle(const void *object, uint64_t waker)
{
    struct wait_bucket *const bucket = wait_bucket_of(object);
    atomic_store_explicit(&bucket->settled_by, waker, memory_order_relaxed);
    atomic_store_explicit(&bucket->settled, object, memory_order_release);
}

bool queue_is_settled(const void *object, uint64_t waker)
{
    const struct wait_bucket *const bucket = wait_bucket_of(object);
    return !bucket->arrivals && bucket->settled == object && bucket->settled_by == waker;
}
