/* Events on their way to the rings. They wait here for a moment, since what comes later can complete them: a blocked
 * thread's stack, a program's whole name, a wake-up that came just before the block. */
#ifndef TT_KERNEL_QUEUE_H
#define TT_KERNEL_QUEUE_H

#include "base/map.h"
#include "base/vector.h"
#include "kernel/producer.h"

/* Sites, innermost first. */
typedef struct {
    uint32_t depth;
    bool is_cut;
    uint64_t sites[];
} call_stack_t;

typedef struct {
    uint64_t ns, arg;
    call_stack_t *stack; /* the queue frees it */
    uint32_t tid;
    tt_name_t name;
    uint32_t cpu;
    uint32_t type; /* 0: withdrawn */
} queued_t;

typedef struct {
    producer_t *producer;
    VECTOR(queued_t) events;
    uint64_t flushed;
    map_t frames; /* site and caller to number */
    uint64_t frame_count;
    tt_name_t cut;
} queue_t;

void queue_init(queue_t *queue, producer_t *producer);
void queue_free(queue_t *queue);

/* Returns a ticket, which is never 0. */
static inline uint64_t queue_add(queue_t *queue, queued_t event)
{
    VECTOR_PUSH(&queue->events, event);
    return queue->flushed + queue->events.count;
}

/* NULL once it has been written. */
static inline queued_t *queue_find(const queue_t *queue, uint64_t ticket)
{
    return ticket > queue->flushed ? &queue->events.items[ticket - queue->flushed - 1] : NULL;
}

/* Writes the events from before that time, each after the `frame` records that it needs. */
void queue_flush(queue_t *queue, uint64_t before_ns);

#endif
