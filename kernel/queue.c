#include "kernel/queue.h"

#include <string.h>

/* About 20 MB. Then we start afresh, and frames that are used again are defined again, under new numbers. */
#define MOST_FRAMES 250000

void queue_init(queue_t *queue, producer_t *producer)
{
    *queue = (queue_t){.producer = producer, .frames = MAP_OF(uint64_t), .cut = producer_name(producer, "cut")};
}

void queue_free(queue_t *queue)
{
    for (size_t i = 0; i < queue->events.count; i++)
        free(queue->events.items[i].stack);
    VECTOR_FREE(&queue->events);
    map_free(&queue->frames);
}

/* No site makes the `cut` frame. */
static uint64_t frame_number(queue_t *queue, const queued_t *user, uint64_t site, uint64_t caller)
{
    uint64_t *const number = map_get(&queue->frames, site, caller);
    if (!*number) {
        tt_record_t *const record = producer_append(queue->producer, user->cpu, user->ns);
        record->kind = tt_kind(TT_FRAME, site ? 0 : queue->cut);
        record->unit = *number = ++queue->frame_count;
        record->arg = caller;
        record->site = site;
    }
    return *number;
}

static uint64_t define_callers(queue_t *queue, const queued_t *event)
{
    if (queue->frames.count >= MOST_FRAMES)
        map_free(&queue->frames);
    uint64_t caller = event->stack->is_cut ? frame_number(queue, event, 0, 0) : 0;
    for (uint32_t i = event->stack->depth; i > 1; i--)
        caller = frame_number(queue, event, event->stack->sites[i - 1], caller);
    return caller;
}

static void write_event(queue_t *queue, const queued_t *event)
{
    const call_stack_t *const stack = event->stack;
    /* Room for all at once, so that no frame that we remember can have been dropped. */
    if (event->type == TT_LOST || !producer_reserve(queue->producer, event->cpu, stack ? stack->depth + 2 : 1)) {
        producer_lose(queue->producer, event->cpu, event->ns, event->type == TT_LOST ? event->arg : 1);
        return;
    }
    const uint64_t arg = stack ? define_callers(queue, event) : event->arg;
    tt_record_t *const record = producer_append(queue->producer, event->cpu, event->ns);
    record->kind = tt_kind(event->type, event->name);
    record->tid = event->tid;
    record->arg = arg;
    record->site = stack && stack->depth ? stack->sites[0] : 0;
}

void queue_flush(queue_t *queue, uint64_t before_ns)
{
    size_t done = 0;
    for (; done < queue->events.count && queue->events.items[done].ns < before_ns; done++) {
        const queued_t *const event = &queue->events.items[done];
        if (event->type)
            write_event(queue, event);
        if (event->stack)
            free(event->stack);
    }
    if (!done)
        return;
    queue->flushed += done;
    queue->events.count -= done;
    memmove(queue->events.items, queue->events.items + done, queue->events.count * sizeof(queued_t));
}
